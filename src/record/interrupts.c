/* The handler only sets a flag and rings. */
#include "record/interrupts.h"

#include "wire/atomic.h"

#include <errno.h>
#include <signal.h>

static const struct pool *ringing;
static bool wants_end, has_news;

static const int numbers[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGIO};
static struct sigaction saved[COUNT_OF(numbers)];
static bool has_saved;

static void on_signal(int number)
{
    int saved_errno = errno;
    STORE(number == SIGIO ? &has_news : &wants_end, true);
    const struct pool *pool = LOAD(&ringing);
    if (pool)
        pool_ring(pool);
    errno = saved_errno;
}

void interrupts_init(const struct pool *pool)
{
    for (size_t i = 0; i < COUNT_OF(numbers) && !has_saved; i++)
        sigaction(numbers[i], NULL, &saved[i]);
    has_saved = true;
    STORE(&ringing, pool);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGHUP, NULL, &hangup);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        sigaddset(&action.sa_mask, numbers[i]);
        /* nohup keeps its meaning. */
        if (numbers[i] != SIGHUP || hangup.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
    sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
    /* A write that fails is then an error, not the end of us. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void interrupts_deinit(void)
{
    STORE(&ringing, NULL);
}

void interrupts_restore(void)
{
    for (size_t i = 0; i < COUNT_OF(numbers) && has_saved; i++)
        sigaction(numbers[i], &saved[i], NULL);
}

bool interrupts_want_end(void)
{
    return LOAD(&wants_end);
}

bool interrupts_take_news(void)
{
    return EXCHANGE(&has_news, false);
}
