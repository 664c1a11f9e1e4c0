/* pikes' own format: cuts, merges or converts traces. */
#include "output/formats/export.h"
#include "query/table/columns.h"
#include "sources/processes/events.h"
#include "trace/lineage.h"
#include "trace/pikes/copier.h"
#include "trace/pikes/output.h"

struct copy {
    struct row_consumer consumer;
    struct scan scan;
    struct output output;
    struct writer writer;
    struct copier copier;
    ARRAY(struct trace_property) properties;
    bool has_rows;
    bool has_taken; /* the last event that is not a background one */
    struct time_range range;
    /* The programs that began before the range. One that ended before it too has no type. */
    ARRAY(struct event) earlier;
    struct pair_map earlier_by_pid; /* 1 more than the index */
    struct arena arena;
};

static void copy_deinit(struct copy *copy)
{
    scan_deinit(&copy->scan);
    copier_deinit(&copy->copier);
    writer_deinit(&copy->writer);
    output_deinit(&copy->output);
    ARRAY_DEINIT(&copy->properties);
    ARRAY_DEINIT(&copy->earlier);
    pair_map_deinit(&copy->earlier_by_pid);
    arena_deinit(&copy->arena);
}

static pk_error *take(struct row_consumer *consumer, const union cell *row,
                      const struct event *event)
{
    (void)row;
    struct copy *copy = CONTAINER_OF(consumer, struct copy, consumer);
    copy->has_rows = copy->has_taken = true;
    return copier_add(&copy->copier, event);
}

static pk_error *add_earlier_programs(struct copy *copy)
{
    for (size_t i = 0; i < copy->earlier.count; i++) {
        struct event *event = &copy->earlier.items[i];
        uint8_t *flags = (uint8_t *)event->payload.data + offsetof(struct pk_program_start, flags);
        *flags |= PK_PROGRAM_WAS_RUNNING;
        event->time = copy->range.from;
        TRY(event->type ? copier_add(&copy->copier, event) : NULL);
    }
    copy->earlier.count = 0;
    return NULL;
}

/*
 * A cut keeps the programs that ran during it, whatever its filters are. A derived event goes with
 * the one that it was made from, which comes here before it may be taken.
 */
static pk_error *add_background(void *state, const struct event *event, struct row_sink *sink)
{
    (void)state;
    struct copy *copy = CONTAINER_OF(sink, struct scanned_table, sink)->context;
    if (event->type->is_derived)
        return copy->has_taken ? copier_add(&copy->copier, event) : NULL;
    if (!event->type->is_background) {
        copy->has_taken = false;
        return NULL;
    }
    if (event->time >= copy->range.from) {
        TRY(add_earlier_programs(copy));
        return event->time <= copy->range.to ? copier_add(&copy->copier, event) : NULL;
    }
    size_t last = pair_map_get(&copy->earlier_by_pid, event->pid, 1);
    if (last && event->type->descriptor.id != PK_PROGRAM_COMMAND)
        copy->earlier.items[last - 1].type = NULL;
    if (event->type->descriptor.id != PK_PROGRAM_START ||
        event->payload.size < sizeof(struct pk_program_start))
        return NULL;
    struct event kept;
    TRY_ALLOC(event_copy(&copy->arena, event, &kept) && ARRAY_PUSH(&copy->earlier, kept));
    TRY_ALLOC(pair_map_put(&copy->earlier_by_pid, event->pid, 1, copy->earlier.count));
    return NULL;
}

static bool is_any(const struct event_type *type)
{
    (void)type;
    return true;
}

static const struct table background = {.wants = is_any, .add = add_background};

/* Those on which all the traces agree, and what the copy is made from. */
static pk_error *write_properties(struct copy *copy, const struct reader *reader, int64_t start)
{
    const struct trace_summary *first = reader_trace(reader, 0);
    for (size_t i = 0; i < first->property_count; i++) {
        struct trace_property property = first->properties[i];
        bool is_shared = strcmp(property.key, LINEAGE_PROPERTY) != 0;
        for (size_t other = 1; other < reader_trace_count(reader); other++)
            is_shared &=
                !strcmp(property.value, trace_property(reader_trace(reader, other), property.key));
        TRY_ALLOC(!is_shared || ARRAY_PUSH(&copy->properties, property));
    }
    CLEANUP(lineage_deinit) lineage parts = {0};
    for (size_t i = 0; i < reader_trace_count(reader); i++)
        TRY(lineage_add_trace(&parts, reader_trace(reader, i)));
    AUTO_BUFFER struct buffer text = {0};
    lineage_write(&parts, &text);
    struct trace_property made_from = {LINEAGE_PROPERTY, buffer_string(&text)};
    TRY(buffer_check(&text));
    TRY_ALLOC(ARRAY_PUSH(&copy->properties, made_from));
    return writer_session(&copy->writer, start, copy->properties.items, copy->properties.count);
}

static pk_error *write_losses(struct writer *writer, const struct trace_summary *trace,
                              struct time_range range)
{
    uint64_t listed = 0;
    for (size_t i = 0; i < trace->loss_count; i++) {
        const struct trace_loss *loss = &trace->losses[i];
        listed += loss->count;
        if (loss->first_time <= range.to && loss->last_time >= range.from)
            TRY(writer_loss(writer, loss));
    }
    const struct trace_loss rest[] = {
        {trace->lost - MIN(listed, trace->lost), trace->start, trace->end},
        {trace->unreadable, trace->start, trace->end, .cause = LOSS_NOT_SAVED},
    };
    for (size_t i = 0; i < COUNT_OF(rest); i++) {
        if (rest[i].count)
            TRY(writer_loss(writer, &rest[i]));
    }
    return NULL;
}

/* A cut keeps them all: they are about the whole run. */
static pk_error *write_notes(struct writer *writer, const struct trace_summary *trace)
{
    bool has_sources = false;
    for (size_t i = 0; i < trace->note_count; i++) {
        has_sources |= trace->notes[i].kind == NOTE_SOURCE;
        TRY(writer_note(writer, &trace->notes[i]));
    }
    const struct trace_note gap = {.kind = NOTE_UNOBSERVED,
                                   .reason = "this is a copy of a damaged or unfinished trace"};
    return has_sources && trace->damaged ? writer_note(writer, &gap) : NULL;
}

static pk_error *export(const struct export_job *job)
{
    const struct table *events = table_with_role(ROLE_EVENTS);
    if (job->table && job->table != events)
        return error_usage("--as pikes copies events; choose them with --where, not --table");
    CLEANUP(copy_deinit) struct copy copy = {{take}, .output = {.fd = -1}};
    struct scanned_table *programs;
    TRY(scan_add_table(&copy.scan, &background, &programs));
    programs->context = &copy;
    TRY(scan_add_consumer(&copy.scan, events, &job->selection, &copy.consumer));
    TRY(output_init(&copy.output, strcmp(job->path, "-") == 0 ? "/dev/stdout" : job->path));
    writer_init(copy.copier.writer = &copy.writer, &copy.output.sink);

    struct time_range range = copy.range = job->selection.range;
    struct reader_totals totals = reader_totals(job->reader);
    int64_t start = MIN(MAX(totals.start, range.from), totals.end);
    TRY(write_properties(&copy, job->reader, start));
    TRY(scan_run(&copy.scan, job->reader, range));
    TRY(range.from <= totals.end ? add_earlier_programs(&copy) : NULL);
    if (!copy.has_rows)
        export_warn_of_no_rows(job, job->table);
    for (size_t i = 0; i < reader_trace_count(job->reader); i++) {
        TRY(write_losses(&copy.writer, reader_trace(job->reader, i), range));
        TRY(write_notes(&copy.writer, reader_trace(job->reader, i)));
    }
    copy.writer.lost_stacks = totals.lost_stacks;
    TRY(writer_finish(&copy.writer));
    TRY(output_finish(&copy.output, MAX(MIN(totals.end, range.to), start)));
    return output_place(&copy.output);
}

const struct export_format export_pikes = {"pikes", export};
