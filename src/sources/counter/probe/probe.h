/* Samples by the perf events that the user names. */
#pragma once

#include "record/probe.h"

enum {
    MOST_COUNTERS = 16
};

/* With a period of 0, each event has one that suits it. The names must outlive the probe. */
pk_error *counter_probe_create(const char *const *names, size_t count, uint64_t period,
                               struct probe **out);
