/* The user's parts of call chains, which a perf.data file has after the samples that need them. */
#pragma once

#include "base/map.h"
#include "trace/perf/record.h"

/* A zeroed one is ready to use. */
struct perf_deferred {
    struct map by_cookie, by_content;
    struct arena arena;
    size_t size;
};

void perf_deferred_deinit(struct perf_deferred *deferred);

/* Keeps the chain of a PERF_DEFERRED_CHAIN. */
pk_error *perf_deferred_add(struct perf_deferred *deferred, const struct perf_record *record);
/* Empty if it is not there. */
struct bytes perf_deferred_find(const struct perf_deferred *deferred, uint32_t tid,
                                uint64_t cookie);
