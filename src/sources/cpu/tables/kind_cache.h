/* Remembers what the last type of event was, for the tables of samples and of waits. */
#pragma once

#include "base/macros.h"
#include "trace/samples.h"

struct cpu_kind_cache {
    const struct event_type *type;
    enum cpu_kind kind;
};

static inline enum cpu_kind cpu_kind_cached(struct cpu_kind_cache *cache,
                                            const struct event_type *type)
{
    if (UNLIKELY(cache->type != type))
        *cache = (struct cpu_kind_cache){type, cpu_kind_of(type)};
    return cache->kind;
}
