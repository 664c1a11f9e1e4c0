/*
 * Samples a thread that the kernel's ticks miss. A thread that reads its own CPU clock has its turn
 * ended by that call, so on a busy machine no tick may ever find it running.
 */
#pragma once

#include "sources/cpu/agent/calls.h"

#include <signal.h>

/* `tick` is the kernel's, and `period` the least time between samples, in nanoseconds. */
void pk_countdown_start(long tick, long period);
/* No thread sets its timer again. */
void pk_countdown_stop(void);

/* All of these are about the calling thread. */
void pk_countdown_enter_thread(void);
void pk_countdown_leave_thread(void);
/* Whether its alternate stack has room for the signal. */
void pk_countdown_allow(bool takes_signals);
void pk_countdown_before_call(void);
void pk_countdown_after_call(const struct pk_timed_call *call, int64_t end);
/* From the handler of the sampling signal, whichever timer sent it. */
void pk_countdown_sampled(bool is_own_signal);

/* The value that its signals carry. */
enum {
    PK_COUNTDOWN_VALUE = 1
};
