/* The names that perf gives to the events which the kernel offers under one number everywhere. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

struct generic_event {
    char name[32];
    __u32 type;
    __u64 config;
};

/* False past the last. An event's other names come after its usual one. */
bool perf_generic_event(size_t index, struct generic_event *out);
/* Its usual name, or else its type and number. */
struct generic_event perf_event_named(const struct perf_event_attr *attributes);
