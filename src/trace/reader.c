/* Merges the streams that the paths give. */
#include "trace/reader.h"

#include "base/cleanup.h"
#include "base/thread.h"
#include "trace/commands.h"
#include "trace/late_names.h"
#include "trace/live/stream.h"
#include "trace/open.h"
#include "trace/repeats.h"
#include "trace/shared_losses.h"
#include "trace/wpp/search.h"
#include "wire/atomic.h"

struct reader {
    struct read_context context;
    ARRAY(struct trace_stream *) streams;
    struct merge merge;
    struct repeats repeats;
    struct late_names names;
    struct commands commands;
    const struct suppressions *suppressions;
    const struct reader_censor *censor;
    struct event censored;
    struct buffer censored_payload;
    struct trace_stream *live; /* one of the streams, or NULL */
    /* While it is true, reader_next takes the long way: for a range, copies, or a watch that is
     * due. */
    const bool *needs_care;
};

static pk_error *add_stream(struct stream_sink *sink, struct trace_stream *stream)
{
    struct reader *reader = CONTAINER_OF(sink->context, struct reader, context);
    if (!ARRAY_PUSH(&reader->streams, stream)) {
        stream->destroy(stream);
        return error_no_memory();
    }
    return merge_add(&reader->merge, &stream->events, INT64_MIN);
}

static pk_error *find_copies(struct reader *reader)
{
    size_t count = reader->streams.count;
    if (count < 2)
        return NULL;
    AUTO_FREE const struct trace_summary **traces = calloc(count, sizeof(struct trace_summary *));
    TRY_ALLOC(traces);
    for (size_t i = 0; i < count; i++)
        traces[i] = reader_trace(reader, i);
    TRY(repeats_init(&reader->repeats, traces, count));
    if (!reader->repeats.groups)
        return NULL;
    reader_set_range(reader, INT64_MIN, INT64_MAX);
    return shared_losses_settle(reader->streams.items, count, reader->repeats.groups,
                                &reader->context.catalog.arena);
}

static pk_error *open_all(struct reader *reader, const struct reader_options *options)
{
    reader->context.catalog.prefers_providers = options->prefers_providers;
    reader->context.catalog.manifests = options->manifests;
    if (options->symbols) {
        TRY(late_names_init(&reader->names, options->symbols));
        reader->context.search = symbolizer_search(reader->names.symbolizer);
        reader->context.stacks.namer = &reader->names.namer;
    }
    struct stream_sink sink = {&reader->context, add_stream};
    if (options->live.session) {
        TRY(live_stream_create(&options->live, &reader->context, &reader->live));
        return add_stream(&sink, reader->live);
    }
    for (size_t i = 0; i < options->path_count; i++)
        TRY(open_path(&sink, options->paths[i]));
    if (options->open)
        return options->open(&sink, options->request);
    return find_copies(reader);
}

static pk_error *censor_properties(struct reader *reader, struct trace_summary *trace)
{
    struct arena *arena = &reader->context.catalog.arena;
    if (!trace->property_count)
        return NULL;
    struct trace_property *all =
        arena_copy(arena, trace->properties, trace->property_count * sizeof *all);
    TRY_ALLOC(all);
    trace->properties = all;
    for (struct trace_property *one = all; one < all + trace->property_count; one++) {
        if (strcmp(one->key, "command") == 0)
            TRY_ALLOC(one->value = arena_copy(arena, one->value,
                                              reader->censor->kept_of_command(one->value)));
    }
    return NULL;
}

pk_error *reader_create(const struct reader_options *options, struct reader **out)
{
    struct reader *reader = calloc(1, sizeof *reader);
    TRY_ALLOC(reader);
    reader->context.warnings = options->warnings;
    reader->context.watch = options->watch;
    reader->context.has_spare_thread = options->reads_ahead && has_other_processors();
    reader->suppressions = options->suppressions;
    reader->censor = options->censor;
    reader_set_range(reader, INT64_MIN, INT64_MAX);
    pk_error *error = open_all(reader, options);
    for (size_t i = 0; reader->censor && i < reader->streams.count && !error; i++)
        error = censor_properties(reader, &reader->streams.items[i]->summary);
    if (error)
        reader_destroy(reader);
    else
        *out = reader;
    return error;
}

void reader_destroy(struct reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->streams.count; i++)
        reader->streams.items[i]->destroy(reader->streams.items[i]);
    ARRAY_DEINIT(&reader->streams);
    merge_deinit(&reader->merge);
    repeats_deinit(&reader->repeats);
    catalog_deinit(&reader->context.catalog);
    wpp_search_destroy(reader->context.wpp);
    stack_table_deinit(&reader->context.stacks);
    late_names_deinit(&reader->names);
    commands_deinit(&reader->commands);
    buffer_deinit(&reader->censored_payload);
    free(reader);
}

void reader_set_range(struct reader *reader, int64_t from, int64_t to)
{
    reader->context.from = from;
    reader->context.to = to;
    static const bool always = true, never = false;
    struct watch *watch = reader->context.watch;
    bool has_range = from != INT64_MIN || to != INT64_MAX;
    reader->needs_care = has_range || reader->repeats.are_possible || reader->censor ? &always
                         : watch ? &watch->is_due
                                 : &never;
}

void reader_set_watch(struct reader *reader, struct watch *watch)
{
    reader->context.watch = watch;
    reader_set_range(reader, reader->context.from, reader->context.to);
}

void reader_cancel(struct reader *reader)
{
    if (reader->live)
        live_stream_cancel(reader->live);
}

void reader_set_suppressions(struct reader *reader, const struct suppressions *suppressions)
{
    reader->suppressions = suppressions;
}

const struct suppressions *reader_suppressions(const struct reader *reader)
{
    return reader->suppressions;
}

void reader_skip_stacks(struct reader *reader)
{
    reader->context.without_stacks = true;
    reader->context.stacks.namer = NULL;
}

static NOINLINE pk_error *tell_watch(struct reader *reader, const struct event **event)
{
    struct reader_totals totals = reader_totals(reader);
    double start = (double)totals.start, end = (double)MIN(totals.end, reader->context.to);
    struct watch *watch = reader->context.watch;
    TRY(watch_tell(watch, WATCH_READING, (double)(*event)->time - start, end - start));
    if (watch->wants_end)
        *event = NULL;
    return NULL;
}

static pk_error *censor(struct reader *reader, const struct event **event)
{
    buffer_clear(&reader->censored_payload);
    if (!reader->censor->edit_payload(*event, &reader->censored_payload))
        return NULL;
    reader->censored = **event;
    reader->censored.payload = buffer_bytes(&reader->censored_payload);
    *event = &reader->censored;
    return buffer_check(&reader->censored_payload);
}

static NOINLINE pk_error *next_with_care(struct reader *reader, const struct event **out)
{
    do {
        TRY(reader->repeats.are_possible ? repeats_next(&reader->repeats, &reader->merge, out)
                                         : merge_next(&reader->merge, out));
        if (*out && watch_is_due(reader->context.watch))
            TRY(tell_watch(reader, out));
    } while (*out && ((*out)->time < reader->context.from || (*out)->time > reader->context.to));
    return *out && reader->censor ? censor(reader, out) : NULL;
}

pk_error *reader_next_of_any(struct reader *reader, const struct event **out)
{
    return LOAD_RELAXED(reader->needs_care) ? next_with_care(reader, out)
                                            : merge_next(&reader->merge, out);
}

void reader_set_demand(struct reader *reader, struct type_demand *demand)
{
    reader->context.demand = demand;
}

pk_error *reader_note_background(struct reader *reader, const struct event *event)
{
    return event->type->is_derived ? NULL : commands_add(&reader->commands, event);
}

pk_error *reader_next(struct reader *reader, const struct event **out)
{
    for (;;) {
        TRY(reader_next_of_any(reader, out));
        if (LIKELY(!*out || !(*out)->type->is_background))
            return NULL;
        TRY(reader_note_background(reader, *out));
    }
}

const struct commands *reader_commands(const struct reader *reader)
{
    return &reader->commands;
}

struct stack_table *reader_stacks(struct reader *reader)
{
    return &reader->context.stacks;
}

const struct late_names *reader_names(const struct reader *reader)
{
    return &reader->names;
}

size_t reader_trace_count(const struct reader *reader)
{
    return reader->streams.count;
}

const struct trace_summary *reader_trace(const struct reader *reader, size_t index)
{
    return &reader->streams.items[index]->summary;
}

struct reader_totals reader_totals(const struct reader *reader)
{
    struct reader_totals totals = {.damaged = reader->context.has_skipped};
    for (size_t i = 0; i < reader->streams.count; i++) {
        const struct trace_summary *trace = reader_trace(reader, i);
        /* A file that was cut before its first chunk has no times. */
        if (trace->start && (!totals.start || trace->start < totals.start))
            totals.start = trace->start;
        if (trace->end && (!totals.end || trace->end > totals.end))
            totals.end = trace->end;
        totals.lost += trace->lost;
        totals.lost_stacks += trace->lost_stacks;
        totals.unreadable += trace->unreadable;
        totals.damaged |= trace->damaged;
    }
    return totals;
}
