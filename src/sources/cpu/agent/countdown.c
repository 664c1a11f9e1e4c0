/*
 * A high-resolution timer on the wall clock counts down the thread's time between system calls. It
 * is stopped before each call, so its signal cannot interrupt one.
 */
#include "sources/cpu/agent/countdown.h"

#include "base/macros.h"
#include "sources/cpu/agent/signal.h"
#include "wire/atomic.h"
#include "wire/hash.h"
#include "wire/syscall.h"

#include <time.h>

enum {
    NO_TIMER = -1,
    /* A thread counts as a reader of its clock for this many calls after it has read it. */
    CALLS_PER_READING = 16,
    NS_PER_SECOND = 1000 * 1000 * 1000,
};

static int64_t interval; /* that ticks keep between samples, if they find the thread */
static bool has_stopped;

static __thread volatile struct {
    bool is_on;
    bool takes_signals;
    bool is_arming; /* a handler's call may come between any two steps of that */
    bool is_armed;
    uint8_t calls_left;
    int timer;
    int64_t left;     /* until the next sample */
    int64_t last_end; /* of a call */
    int64_t longest;  /* of the latest stretches between calls */
    uint64_t random;
} thread;

/* At random, so that samples keep no step with a loop. */
static int64_t about(int64_t length)
{
    thread.random = pk_hash_word(thread.random, 1);
    return length * 3 / 4 + (int64_t)((thread.random >> 16) % (uint64_t)(length / 2));
}

void pk_countdown_start(long tick, long period)
{
    interval = MAX(tick, period);
}

void pk_countdown_stop(void)
{
    STORE(&has_stopped, true);
}

void pk_countdown_enter_thread(void)
{
    thread.is_armed = false;
    thread.calls_left = 0;
    thread.timer = NO_TIMER;
    thread.random = (uint64_t)pk_boot_time();
    thread.left = about(2 * interval);
    thread.is_on = true;
}

void pk_countdown_leave_thread(void)
{
    if (thread.is_on && thread.timer != NO_TIMER)
        PK_SYSCALL(SYS_timer_delete, thread.timer);
    thread.is_on = thread.is_armed = false;
}

void pk_countdown_allow(bool takes_signals)
{
    thread.takes_signals = takes_signals;
}

void pk_countdown_sampled(bool is_own_signal)
{
    thread.left = about(is_own_signal ? interval : 2 * interval);
}

static NOINLINE void disarm(void)
{
    /* A signal that is due comes as this returns. */
    PK_SYSCALL(SYS_timer_settime, thread.timer, 0, &(struct itimerspec){0}, NULL);
    thread.is_armed = false;
}

void pk_countdown_before_call(void)
{
    if (thread.is_armed || thread.is_arming)
        disarm();
}

static bool create_timer(void)
{
    struct sigevent delivery = {.sigev_value.sival_int = PK_COUNTDOWN_VALUE,
                                .sigev_signo = PK_SAMPLE_SIGNAL,
                                .sigev_notify = SIGEV_THREAD_ID};
    delivery._sigev_un._tid = (pid_t)PK_SYSCALL(SYS_gettid);
    int timer = NO_TIMER;
    thread.is_on = PK_SYSCALL(SYS_timer_create, CLOCK_MONOTONIC, &delivery, &timer) == 0;
    thread.timer = timer;
    return thread.is_on;
}

static NOINLINE void arm(int64_t left)
{
    if (LOAD(&has_stopped) || !pk_calls_are_all_seen() || !thread.takes_signals ||
        (thread.timer == NO_TIMER && !create_timer()))
        return;
    struct itimerspec times = {.it_value = {left / NS_PER_SECOND, left % NS_PER_SECOND}};
    thread.is_arming = true;
    PK_SYSCALL(SYS_timer_settime, thread.timer, 0, &times, NULL);
    thread.is_armed = true;
    thread.is_arming = false;
    thread.last_end = pk_boot_time();
}

/* Only a CPU clock needs the kernel, where the vDSO works. */
static bool reads_own_time(long number)
{
    return number == SYS_clock_gettime || number == SYS_getrusage || number == SYS_times;
}

void pk_countdown_after_call(const struct pk_timed_call *call, int64_t end)
{
    /* The new stack may be too small for a signal. */
    if (!thread.is_on || call->number == SYS_sigaltstack)
        return;
    int64_t stretch = thread.calls_left ? MIN(call->start - thread.last_end, interval) : 0;
    if (reads_own_time(call->number))
        thread.calls_left = CALLS_PER_READING;
    else if (!thread.calls_left || !--thread.calls_left)
        return;
    thread.last_end = end;
    thread.longest = MAX(stretch, thread.longest - thread.longest / 64);
    /* If the moment has passed with no sample, taking one now would favour the start of a stretch.
     */
    int64_t left = thread.left - stretch;
    thread.left = left = left > 0 ? left : about(interval);
    /* Setting a timer costs microseconds, so it is left alone until it may expire. */
    if (left <= 2 * thread.longest)
        arm(left);
}
