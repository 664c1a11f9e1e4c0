/* Notices threads that really wait for each other, so that the run ends and its report is seen. */
#include "sources/verifier/agent/sync/locks.h"

#include "runtime/side_call.h"

#include <string.h>

enum {
    WAITERS = 4096
};

/* Only a thread that holds a lock and finds another one taken is listed. */
struct waiter {
    uint32_t tid; /* 0 if it is free */
    uint16_t number;
    struct lock_use wanted;
    uint32_t held_count;
    struct lock_use held[USUALLY_HELD]; /* the first of them */
};

#define WAITER_TABLE ((struct pk_table_shape){sizeof(struct waiter), 4})

static struct table waiters;
static uint32_t waiter_count; /* that have ever been in use at once */
static struct latch latch;
static bool is_in_doubt, is_expected;
static __thread struct waiter *own;

void deadlock_start(void)
{
    waiter_count = latch.state = 0;
    own = NULL;
}

void deadlock_doubt(void)
{
    STORE(&is_in_doubt, true);
}

void deadlock_expect(void)
{
    STORE(&is_expected, true);
}

static struct waiter *waiter_numbered(uint32_t number)
{
    return table_find(&waiters, WAITER_TABLE, number);
}

static bool blocks(const struct waiter *holder, const struct lock_use *wanted)
{
    for (uint32_t i = 0; LOAD(&holder->tid) && i < holder->held_count; i++) {
        if (lock_uses_conflict(&holder->held[i], wanted))
            return true;
    }
    return false;
}

static bool waits_for_itself(void)
{
    bool is_reached[WAITERS];
    uint16_t queue[WAITERS + 1];
    memset(is_reached, 0, waiter_count);
    queue[0] = own->number;
    for (size_t done = 0, queued = 1; done < queued; done++) {
        for (uint32_t i = 0; i < waiter_count; i++) {
            if (!is_reached[i] &&
                blocks(waiter_numbered(i), &waiter_numbered(queue[done])->wanted)) {
                is_reached[i] = true;
                queue[queued++] = (uint16_t)i;
            }
        }
    }
    return is_reached[own->number];
}

struct wait {
    const struct held_locks *held; /* NULL if it is listed already */
    const struct lock_use *wanted;
    bool is_stuck;
};

static void list(const struct wait *wait)
{
    uint32_t index = 0;
    while (index < waiter_count && LOAD(&waiter_numbered(index)->tid))
        index++;
    if (index == WAITERS || !(own = table_reach(&waiters, WAITER_TABLE, index)))
        return;
    waiter_count = MAX(waiter_count, index + 1);
    own->number = (uint16_t)index;
    own->wanted = *wait->wanted;
    own->held_count = MIN(wait->held->count, USUALLY_HELD);
    memcpy(own->held, wait->held->locks, own->held_count * sizeof *own->held);
    STORE(&own->tid, verifier_thread.tid);
}

static void examine(void *argument)
{
    struct wait *wait = argument;
    latch_enter(&latch);
    if (wait->held)
        list(wait);
    wait->is_stuck = own && waits_for_itself();
    latch_exit(&latch);
}

bool deadlock_begin_wait(const struct held_locks *held, const struct lock_use *wanted)
{
    deadlock_end_wait();
    struct wait wait = {held, wanted};
    pk_side_call(examine, &wait);
    return wait.is_stuck;
}

void deadlock_end_wait(void)
{
    if (own)
        STORE(&own->tid, 0);
    own = NULL;
}

void deadlock_stop(void)
{
    struct wait wait = {0};
    pk_side_call(examine, &wait);
    if (!wait.is_stuck || !LOAD(&is_expected) || LOAD(&is_in_doubt))
        return;
    verifier_mark_fatal(PK_FINDING_LOCK_ORDER);
    uint64_t signal = BIT(SIGABRT - 1);
    PK_NEXT(sigaction)(SIGABRT, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &signal, NULL, sizeof signal);
    raise(SIGABRT);
}
