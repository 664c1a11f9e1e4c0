/* A later copy of a recording counts all that an earlier one lost, so only the latest is heard. */
#include "trace/shared_losses.h"

#include "trace/lineage.h"
#include "trace/pikes/stream.h"
#include "trace/repeats.h"

#include <errno.h>
#include <fcntl.h>

struct held_part {
    struct trace_part part;
    struct trace_stream *stream;
    bool is_alone; /* in its stream */
};

typedef ARRAY(struct held_part) held_parts;

/* The summary's losses must be the arena's copy. */
static void take_from_entry(struct trace_summary *trace, size_t index, uint64_t count)
{
    struct trace_loss *losses = (struct trace_loss *)trace->losses;
    trace->lost -= MIN(trace->lost, count);
    losses[index].count -= count;
    if (!losses[index].count)
        memmove(&losses[index], &losses[index + 1], (--trace->loss_count - index) * sizeof *losses);
}

static void deduct(struct trace_summary *trace, uint64_t count, bool of_overwritten)
{
    for (size_t i = trace->loss_count; i-- > 0;) {
        if ((trace->losses[i].cause == LOSS_OVERWRITTEN) != of_overwritten)
            continue;
        uint64_t taken = MIN(count, trace->losses[i].count);
        take_from_entry(trace, i, taken);
        count -= taken;
    }
    /* Other formats give a count without a list. */
    if (!of_overwritten && !trace->loss_count)
        trace->lost -= MIN(trace->lost, count);
}

/* By recording, and then the copy that knows the most first. */
static int compare_held(const void *first, const void *second)
{
    const struct held_part *a = first, *b = second;
    const struct trace_summary *one = &a->stream->summary, *other = &b->stream->summary;
    int order = COMPARE(a->part.recording, b->part.recording);
    order = order ? order
                  : COMPARE(b->part.overwritten + b->part.other_lost,
                            a->part.overwritten + a->part.other_lost);
    order = order ? order : COMPARE(other->lost, one->lost);
    return order ? order : COMPARE(other->end, one->end);
}

static void silence_earlier_copies(const held_parts *parts)
{
    for (size_t i = 0, first = 0; i < parts->count; i++) {
        const struct held_part *held = &parts->items[i];
        struct trace_summary *trace = &held->stream->summary;
        first = held->part.recording == parts->items[first].part.recording ? first : i;
        for (size_t k = first; k < i && (trace->lost || trace->lost_stacks); k++) {
            if (parts->items[k].stream == held->stream ||
                !parts_are_same(&parts->items[k].part, &held->part))
                continue;
            deduct(trace, held->part.overwritten, true);
            deduct(trace, held->part.other_lost, false);
            trace->lost_stacks = held->is_alone ? 0 : trace->lost_stacks;
            break;
        }
    }
}

static bool is_same_loss(const struct trace_loss *a, const struct trace_loss *b)
{
    return a->count == b->count && a->first_time == b->first_time && a->last_time == b->last_time &&
           a->pid == b->pid && a->tid == b->tid && a->cause == b->cause;
}

/* For a trace that does not say what it was made from. */
static void drop_equal_losses(struct trace_summary *trace, const struct trace_summary *other)
{
    for (size_t k = 0; k < other->loss_count; k++) {
        for (size_t i = trace->loss_count; i-- > 0;) {
            if (is_same_loss(&trace->losses[i], &other->losses[k]))
                take_from_entry(trace, i, trace->losses[i].count);
        }
    }
}

/* A second reading of some streams, which leaves the first at its start. */
struct recount {
    struct read_context context;
    ARRAY(struct trace_stream *) streams;
    ARRAY(const struct trace_summary *) traces;
    struct merge merge;
    struct repeats repeats;
};

static void recount_deinit(struct recount *recount)
{
    for (size_t i = 0; i < recount->streams.count; i++)
        recount->streams.items[i]->destroy(recount->streams.items[i]);
    ARRAY_DEINIT(&recount->streams);
    ARRAY_DEINIT(&recount->traces);
    merge_deinit(&recount->merge);
    repeats_deinit(&recount->repeats);
    catalog_deinit(&recount->context.catalog);
    stack_table_deinit(&recount->context.stacks);
}

static pk_error *recount_add(struct recount *recount, const struct trace_stream *original)
{
    TRY_ALLOC(ARRAY_RESERVE(&recount->streams, recount->streams.count + 1));
    struct trace_file file = *original->file;
    if ((file.fd = fcntl(file.fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return error_errno(errno, "%s", file.path);
    struct trace_stream *stream;
    TRY(pikes_format.create(&file, &recount->context, &stream));
    recount->streams.items[recount->streams.count++] = stream;
    TRY_ALLOC(ARRAY_PUSH(&recount->traces, &stream->summary));
    return merge_add(&recount->merge, &stream->events, INT64_MIN);
}

/* What was overwritten in this copy is not lost if an earlier one still has it. */
static pk_error *deduct_what_others_hold(const struct held_part *own, const held_parts *parts)
{
    struct trace_summary *trace = &own->stream->summary;
    CLEANUP(recount_deinit)
    struct recount recount = {.context = {.from = INT64_MIN, .without_stacks = true}};
    int64_t *until = &recount.context.to;
    for (size_t i = 0; i < trace->loss_count; i++) {
        if (trace->losses[i].cause == LOSS_OVERWRITTEN)
            *until = MAX(*until, trace->losses[i].last_time);
    }
    if (!*until || !own->stream->file)
        return NULL;
    /* It comes first, so an event that another stream gives is one that it lacks. */
    TRY(recount_add(&recount, own->stream));
    for (size_t i = 0; i < parts->count; i++) {
        const struct trace_stream *other = parts->items[i].stream;
        if (parts->items[i].part.recording == own->part.recording && other != own->stream &&
            other->file && other->summary.first_event <= *until)
            TRY(recount_add(&recount, other));
    }
    TRY(repeats_init(&recount.repeats, recount.traces.items, recount.traces.count));
    uint64_t held = 0;
    while (recount.traces.count > 1) {
        const struct event *event;
        TRY(repeats_next(&recount.repeats, &recount.merge, &event));
        if (!event || event->time > *until)
            break;
        held += merge_last_stream(&recount.merge) != 0;
    }
    deduct(trace, MIN(held, own->part.overwritten), true);
    return NULL;
}

static pk_error *add_parts(held_parts *parts, struct trace_stream *stream, struct arena *arena)
{
    struct trace_summary *trace = &stream->summary;
    CLEANUP(lineage_deinit) lineage own = {0};
    TRY(lineage_add_trace(&own, trace));
    for (size_t i = 0; i < own.count; i++)
        TRY_ALLOC(ARRAY_PUSH(parts, (struct held_part){own.items[i], stream, own.count == 1}));
    if (trace->loss_count)
        TRY_ALLOC(trace->losses =
                      arena_copy(arena, trace->losses, trace->loss_count * sizeof *trace->losses));
    return NULL;
}

static bool is_latest_copy(const held_parts *parts, size_t index)
{
    return !index || parts->items[index - 1].part.recording != parts->items[index].part.recording;
}

pk_error *shared_losses_settle(struct trace_stream *const *streams, size_t count,
                               const uint32_t *groups, struct arena *arena)
{
    AUTO_ARRAY held_parts parts = {0};
    for (size_t i = 0; i < count; i++) {
        if (groups[i])
            TRY(add_parts(&parts, streams[i], arena));
    }
    ARRAY_SORT(&parts, compare_held);
    silence_earlier_copies(&parts);
    for (size_t i = 0; i < count; i++) {
        struct trace_summary *trace = &streams[i]->summary;
        for (size_t k = 0; groups[i] && trace->lost && lineage_is_unknown(trace) && k < count;
             k++) {
            if (k != i && groups[k] == groups[i])
                drop_equal_losses(trace, &streams[k]->summary);
        }
    }
    for (size_t i = 0; i < parts.count; i++) {
        if (parts.items[i].part.overwritten && is_latest_copy(&parts, i))
            TRY(deduct_what_others_hold(&parts.items[i], &parts));
    }
    return NULL;
}
