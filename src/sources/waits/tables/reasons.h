/* Tells the waits that hold a program up from those of threads that have nothing to do. */
#pragma once

#include "query/summary/summary.h"

/* What the rows say of one blocked activity. */
struct blocking {
    bool is_lock;
    double sleep_time; /* in the waits that only time could end */
    double woken_time; /* in the waits that a recorded thread ended */
    uint64_t waker;    /* the one that ended most of it, as its pid << 32 | its tid; or 0 */
    double waker_time;
};

typedef ARRAY(struct blocking) blocking_list; /* by the activity's index */

/* NULL if there is none. */
struct timed_thread *blocking_waker(const struct time_spent *times,
                                    const struct blocking *blocking);

/*
 * Sets each thread's importance and waiter, and each wait's kind and factor. `wakers_time` has the
 * bits of a double, by an activity's index and a waker.
 */
pk_error *waits_weigh(struct summary *summary, const struct blocking *blockings,
                      const struct pair_map *wakers_time);
