/* Remembers what the last type of event was, for the tables of samples and of waits. */
#pragma once

#include "base/macros.h"
#include "trace/samples.h"

struct cpu_source_cache {
    const struct event_type *type;
    enum cpu_source source;
};

static inline enum cpu_source cpu_source_cached(struct cpu_source_cache *cache,
                                                const struct event_type *type)
{
    if (UNLIKELY(cache->type != type))
        *cache = (struct cpu_source_cache){type, cpu_source_of(type)};
    return cache->source;
}
