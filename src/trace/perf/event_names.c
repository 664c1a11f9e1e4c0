/* Those of caches are made from a cache, an operation and a result. */
#include "trace/perf/event_names.h"

#include "base/macros.h"

#include <stdio.h>

#define HARDWARE(name, config)                           \
    {                                                    \
        name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config \
    }
#define SOFTWARE(name, config)                           \
    {                                                    \
        name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config \
    }

static const struct generic_event events[] = {
    HARDWARE("cycles", CPU_CYCLES),
    HARDWARE("cpu-cycles", CPU_CYCLES),
    HARDWARE("instructions", INSTRUCTIONS),
    HARDWARE("cache-references", CACHE_REFERENCES),
    HARDWARE("cache-misses", CACHE_MISSES),
    HARDWARE("branches", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-misses", BRANCH_MISSES),
    HARDWARE("bus-cycles", BUS_CYCLES),
    HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
    HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
    HARDWARE("ref-cycles", REF_CPU_CYCLES),
    SOFTWARE("cpu-clock", CPU_CLOCK),
    SOFTWARE("task-clock", TASK_CLOCK),
    SOFTWARE("page-faults", PAGE_FAULTS),
    SOFTWARE("faults", PAGE_FAULTS),
    SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
    SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
    SOFTWARE("context-switches", CONTEXT_SWITCHES),
    SOFTWARE("cs", CONTEXT_SWITCHES),
    SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
    SOFTWARE("migrations", CPU_MIGRATIONS),
    SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
    SOFTWARE("emulation-faults", EMULATION_FAULTS),
};

/* Both are in the order of the kernel's numbers. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const uses[] = {"loads",        "load-misses", "stores",
                                   "store-misses", "prefetches",  "prefetch-misses"};

bool perf_generic_event(size_t index, struct generic_event *out)
{
    if (index < COUNT_OF(events)) {
        *out = events[index];
        return true;
    }
    index -= COUNT_OF(events);
    size_t cache = index / COUNT_OF(uses), use = index % COUNT_OF(uses);
    if (cache >= COUNT_OF(caches))
        return false;
    *out = (struct generic_event){.type = PERF_TYPE_HW_CACHE,
                                  .config = cache | use / 2 << 8 | use % 2 << 16};
    snprintf(out->name, sizeof out->name, "%s-%s", caches[cache], uses[use]);
    return true;
}

struct generic_event perf_event_named(const struct perf_event_attr *attributes)
{
    struct generic_event event;
    for (size_t i = 0; perf_generic_event(i, &event); i++) {
        if (event.type == attributes->type && event.config == attributes->config)
            return event;
    }
    event = (struct generic_event){.type = attributes->type, .config = attributes->config};
    snprintf(event.name, sizeof event.name, "%u:0x%llx", event.type, event.config);
    return event;
}
