/* Copies give an event the same time, so only the events of one instant need to be remembered. */
#include "trace/repeats.h"

#include "base/cleanup.h"
#include "trace/lineage.h"
#include "trace/samples.h"

#include <xxhash.h>

enum {
    SMALL_MAP = 16
};

/* Each trace leads to an earlier one of its group, or to itself. */
static uint32_t leader_of(uint32_t *links, uint32_t trace)
{
    while (links[trace] != trace)
        trace = links[trace] = links[links[trace]];
    return trace;
}

static void join(uint32_t *links, uint32_t a, uint32_t b)
{
    a = leader_of(links, a);
    b = leader_of(links, b);
    links[MAX(a, b)] = MIN(a, b);
}

static pk_error *join_copies(uint32_t *links, const struct trace_summary *const *traces,
                             uint32_t count)
{
    CLEANUP(pair_map_deinit) struct pair_map holders = {0}; /* from 1, by recording */
    CLEANUP(lineage_deinit) lineage parts = {0};
    for (uint32_t i = 0; i < count; i++) {
        links[i] = i;
        parts.count = 0;
        TRY(lineage_add_trace(&parts, traces[i]));
        for (size_t k = 0; k < parts.count; k++) {
            uint64_t holder = pair_map_get(&holders, parts.items[k].recording, 0);
            if (holder)
                join(links, i, (uint32_t)holder - 1);
            else
                TRY_ALLOC(pair_map_put(&holders, parts.items[k].recording, 0, i + 1));
        }
    }
    for (uint32_t i = 0; i < count && holders.count > 1; i++) {
        if (!lineage_is_unknown(traces[i]))
            continue;
        for (uint32_t k = 0; k < count; k++) {
            if (leader_of(links, i) != leader_of(links, k) &&
                lineage_may_include(traces[i], traces[k]))
                join(links, i, k);
        }
    }
    return NULL;
}

struct extent {
    uint32_t group;
    int64_t first;
    int64_t last;
};

static int compare_extents(const void *first, const void *second)
{
    const struct extent *a = first, *b = second;
    return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->first, b->first);
}

static pk_error *find_overlap(struct repeats *repeats, const struct trace_summary *const *traces,
                              size_t count)
{
    AUTO_FREE struct extent *extents = calloc(count, sizeof *extents);
    TRY_ALLOC(extents);
    for (size_t i = 0; i < count; i++) {
        /* Only a .pikes file gives the times of its events. */
        const struct trace_summary *trace = traces[i];
        extents[i] = (struct extent){.group = repeats->groups[i],
                                     .first = trace->events ? trace->first_event : INT64_MIN,
                                     .last = trace->events ? trace->last_event : INT64_MAX};
    }
    qsort(extents, count, sizeof *extents, compare_extents);
    for (const struct extent *at = extents + 1; at < extents + count; at++)
        repeats->are_possible |= at->group && at->group == at[-1].group && at->first <= at[-1].last;
    return NULL;
}

pk_error *repeats_init(struct repeats *repeats, const struct trace_summary *const *traces,
                       size_t count)
{
    if (count < 2)
        return NULL;
    AUTO_FREE uint32_t *links = calloc(count, sizeof *links);
    TRY_ALLOC(links);
    TRY(join_copies(links, traces, (uint32_t)count));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t leader = leader_of(links, i);
        if (leader == i)
            continue;
        TRY_ALLOC(repeats->groups || (repeats->groups = calloc(count, sizeof *repeats->groups)));
        repeats->groups[i] = repeats->groups[leader] = leader + 1;
    }
    return repeats->groups ? find_overlap(repeats, traces, count) : NULL;
}

void repeats_deinit(struct repeats *repeats)
{
    free(TAKE_POINTER(repeats->groups));
    pair_map_deinit(&repeats->counts);
}

/* Not the names or the stack, which one copy may know better than another. */
static uint64_t hash_of(const struct event *event)
{
    const struct event_type *type = event->type;
    const uint32_t ids[] = {event->pid, event->tid, event->cpu};
    uint64_t hash = XXH3_64bits(ids, sizeof ids);
    /* Converting a Windows trace gives its samples another form. */
    if (cpu_kind_has_samples(cpu_kind_of(type)))
        return hash;
    const struct bytes pieces[] = {
        bytes_of(&type->provider_guid, sizeof type->provider_guid),
        bytes_of(&type->descriptor, sizeof type->descriptor),
        type->metadata,
        event->payload,
    };
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        hash = XXH3_64bits_withSeed(pieces[i].data, pieces[i].size, hash);
    return hash;
}

static void forget(struct pair_map *counts)
{
    if (counts->capacity != SMALL_MAP) {
        pair_map_deinit(counts);
        return;
    }
    memset(counts->entries, 0, SMALL_MAP * sizeof *counts->entries);
    counts->count = 0;
}

pk_error *repeats_check(struct repeats *repeats, size_t trace, const struct event *event,
                        bool *is_repeat)
{
    *is_repeat = false;
    if (!repeats->groups[trace])
        return NULL;
    if (event->time != repeats->time)
        forget(&repeats->counts);
    repeats->time = event->time;
    uint64_t hash = hash_of(event), own = 2 * trace + 1,
             group = 2 * (uint64_t)repeats->groups[trace];
    uint64_t seen = pair_map_get(&repeats->counts, hash, own) + 1;
    *is_repeat = seen <= pair_map_get(&repeats->counts, hash, group);
    TRY_ALLOC(pair_map_put(&repeats->counts, hash, own, seen));
    TRY_ALLOC(*is_repeat || pair_map_put(&repeats->counts, hash, group, seen));
    return NULL;
}

pk_error *repeats_next(struct repeats *repeats, struct merge *merge, const struct event **out)
{
    for (bool is_repeat = true; is_repeat;) {
        TRY(merge_next(merge, out));
        /* An event that is alone at its time needs no hash. */
        if (!*out || !repeats->are_possible ||
            ((*out)->time != repeats->time && !merge_has_other_at(merge, (*out)->time)))
            return NULL;
        TRY(repeats_check(repeats, merge_last_stream(merge), *out, &is_repeat));
    }
    return NULL;
}
