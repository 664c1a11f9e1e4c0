/* What the probes share that sample every hit of a tracepoint. */
#pragma once

#include "record/perf/counters.h"
#include "record/perf/tracefs.h"

enum {
    TRACEPOINT_INTERVAL = 20 * 1000, /* nanoseconds, as a guess */
    TRACEPOINT_STACK_COPY = 16 << 10,
};

static inline struct sampled_event tracepoint_event(const char *option,
                                                    struct tracepoint_field field)
{
    return (struct sampled_event){option,
                                  {.type = PERF_TYPE_TRACEPOINT,
                                   .config = field.id,
                                   .sample_period = 1,
                                   .sample_type = PERF_SAMPLE_RAW,
                                   .sample_stack_user = TRACEPOINT_STACK_COPY}};
}

static inline bool tracepoint_read(struct bytes raw, struct tracepoint_field field, void *out,
                                   size_t size)
{
    return field.offset + size <= raw.size && memcpy(out, raw.data + field.offset, size);
}
