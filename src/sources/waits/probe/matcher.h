/*
 * Finds the call that woke each blocked call, among those that the agent tells of, and writes a
 * Wake event. Where several may have done so, it says only what they have in common.
 */
#pragma once

#include "base/pair_map.h"
#include "record/environment.h"
#include "record/recorder.h"
#include "sources/waits/probe/history.h"

/* A zeroed one may be given to wake_matcher_deinit. It must stay at one address. */
struct wake_matcher {
    struct drain_taker taker;
    struct recorder *recorder;
    struct encoder_type *wake_type;
    struct pair_map threads; /* by pid and tid */
    struct history history;
    bool has_stopped; /* since events were lost, among which any waker may be */
    struct arena arena;
};

/* Puts the agent in the command, and takes its events from the recorder. */
pk_error *wake_matcher_init(struct wake_matcher *matcher, struct recorder *recorder,
                            struct environment *environment);
void wake_matcher_deinit(struct wake_matcher *matcher);
