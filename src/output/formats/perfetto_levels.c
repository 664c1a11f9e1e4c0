/* Rows come in any order, so their changes are kept until the end, and then added up in time. */
#include "output/formats/perfetto_levels.h"

#include "query/table/table.h"

enum {
    MOST_CHANGES = 1 << 20
};

/* Fields of ProfilePacket, of its ProcessHeapSamples, and of their HeapSample. */
enum {
    PROFILE_DUMP = 5,
    PROFILE_INDEX = 7,
    DUMP_PID = 1,
    DUMP_SAMPLE = 2,
    DUMP_TIME = 9,
    DUMP_HEAP_NAME = 11,
    SAMPLE_CALLSTACK = 1,
    SAMPLE_ALLOCATED = 2,
    SAMPLE_FREED = 3,
    SAMPLE_ALLOCATIONS = 5,
    SAMPLE_FREES = 6,
};

struct level_change {
    uint64_t track;
    int64_t time;
    uint64_t amount; /* it wraps round for a fall */
};

struct level_site {
    uint64_t pid, callstack;
    uint64_t amounts[2], counts[2]; /* of all rows, and of those that were released */
};

void levels_deinit(struct levels *levels)
{
    ARRAY_DEINIT(&levels->changes);
    ARRAY_DEINIT(&levels->sites);
    pair_map_deinit(&levels->site_numbers);
}

static int compare_changes(const void *first, const void *second)
{
    const struct level_change *a = first, *b = second;
    return a->track != b->track ? COMPARE(a->track, b->track) : COMPARE(a->time, b->time);
}

static void merge_changes(struct levels *levels)
{
    struct level_change *changes = levels->changes.items;
    uint64_t step = levels->step ?: 1;
    size_t kept = 0;
    for (size_t i = 0; i < levels->changes.count; i++) {
        struct level_change *last = kept ? &changes[kept - 1] : NULL;
        if (last && last->track == changes[i].track &&
            (uint64_t)last->time / step == (uint64_t)changes[i].time / step) {
            last->amount += changes[i].amount;
            last->time = changes[i].time;
        } else {
            changes[kept++] = changes[i];
        }
    }
    levels->changes.count = kept;
}

static pk_error *add_change(struct levels *levels, struct level_change change)
{
    TRY_ALLOC(ARRAY_PUSH(&levels->changes, change));
    if (levels->changes.count % MOST_CHANGES)
        return NULL;
    ARRAY_SORT(&levels->changes, compare_changes);
    for (merge_changes(levels);
         levels->changes.count > MOST_CHANGES / 8 && levels->step < INT64_MAX / 4;
         merge_changes(levels))
        levels->step = 4 * (levels->step ?: 1);
    return NULL;
}

pk_error *levels_add(struct levels *levels, struct packets *packets, const char *label,
                     const union cell *row, struct held_amount held)
{
    bool has_ended = row[ROW_DURATION].number != NO_NUMBER;
    struct level_change change = {.track = packets_counter_track(packets, row, label),
                                  .time = row[ROW_TIME].number,
                                  .amount = (uint64_t)held.amount};
    TRY(add_change(levels, change));
    change.time = (int64_t)(row[ROW_TIME].bits + row[ROW_DURATION].bits);
    change.amount = -change.amount;
    TRY(has_ended ? add_change(levels, change) : NULL);

    /* A sample of a profile must have a stack. */
    static const struct stack_frame nowhere = {.function = "[no stack]"};
    static const struct stack none = {.frame = &nowhere, .depth = 1};
    struct level_site site = {.pid = (uint64_t)MAX(row[ROW_PID].number, 0),
                              .callstack = packets_callstack(packets, row[ROW_STACK].stack ?: &none,
                                                             row[ROW_TIME].number)};
    uint64_t number = pair_map_get(&levels->site_numbers, site.pid, site.callstack);
    if (!number)
        TRY_ALLOC(ARRAY_PUSH(&levels->sites, site) &&
                  pair_map_put(&levels->site_numbers, site.pid, site.callstack,
                               number = levels->sites.count));
    for (int i = 0; i <= held.is_released; i++) {
        levels->sites.items[number - 1].amounts[i] += (uint64_t)held.amount;
        levels->sites.items[number - 1].counts[i] += (uint64_t)held.count;
    }
    return NULL;
}

static int compare_sites(const void *first, const void *second)
{
    const struct level_site *a = first, *b = second;
    return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->callstack, b->callstack);
}

static void append_profile(struct packets *packets, const struct level_site *sites, size_t count,
                           const char *name, int64_t time)
{
    struct buffer *out = &packets->out;
    size_t packet = packets_begin(packets, time);
    size_t profile = protobuf_begin(out, PACKET_PROFILE);
    protobuf_number(out, PROFILE_INDEX, packets->profile_count++);
    size_t dump = protobuf_begin(out, PROFILE_DUMP);
    protobuf_number(out, DUMP_PID, sites->pid);
    protobuf_number(out, DUMP_TIME, (uint64_t)MAX(time, 0));
    protobuf_string(out, DUMP_HEAP_NAME, name);
    for (const struct level_site *site = sites; site < sites + count; site++) {
        size_t sample = protobuf_begin(out, DUMP_SAMPLE);
        protobuf_number(out, SAMPLE_CALLSTACK, site->callstack);
        protobuf_number(out, SAMPLE_ALLOCATED, site->amounts[0]);
        protobuf_number(out, SAMPLE_FREED, site->amounts[1]);
        protobuf_number(out, SAMPLE_ALLOCATIONS, site->counts[0]);
        protobuf_number(out, SAMPLE_FREES, site->counts[1]);
        protobuf_end(out, sample);
    }
    protobuf_end(out, dump);
    protobuf_end(out, profile);
    protobuf_end(out, packet);
}

pk_error *levels_write(struct levels *levels, struct packets *packets, const char *name,
                       struct staged_file *file)
{
    ARRAY_SORT(&levels->changes, compare_changes);
    merge_changes(levels);
    const struct level_change *changes = levels->changes.items;
    uint64_t level = 0;
    for (size_t i = 0; i < levels->changes.count; i++) {
        level = changes[i].amount + (i && changes[i - 1].track == changes[i].track ? level : 0);
        packets_count(packets, changes[i].track, changes[i].time, level);
        TRY(staged_file_drain_if_full(file, &packets->out));
    }
    if (levels->sites.count)
        packets_equate_clocks(packets);
    ARRAY_SORT(&levels->sites, compare_sites);
    const struct level_site *sites = levels->sites.items;
    for (size_t start = 0, end = 0; start < levels->sites.count; start = end) {
        while (end < levels->sites.count && sites[end].pid == sites[start].pid)
            end++;
        append_profile(packets, sites + start, end - start, name, packets->latest);
        TRY(staged_file_drain_if_full(file, &packets->out));
    }
    return NULL;
}
