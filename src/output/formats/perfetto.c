/* Perfetto's trace: samples with their stacks, regions and waits as slices, events as instants. */
#include "base/glob.h"
#include "base/staged_file.h"
#include "output/event_text.h"
#include "output/formats/export.h"
#include "output/formats/perfetto_levels.h"
#include "output/formats/perfetto_samples.h"
#include "output/stack_keys.h"
#include "query/table/columns.h"
#include "schema/decode.h"
#include "trace/samples.h"

/* Fields of DebugAnnotation. */
enum {
    NOTE_UNSIGNED = 3,
    NOTE_SIGNED = 4,
    NOTE_DOUBLE = 5,
    NOTE_STRING = 6,
    NOTE_POINTER = 7,
    NOTE_NAME = 10,
};

enum {
    LANE_MEMORY = 64,
    MOST_LANES = 1024
};

/* A track of slices, which must nest. Slices come in the order of their ends. */
struct lane {
    uint64_t track;
    struct lane *next;
    size_t count;
    struct {
        int64_t start, end;
    } outermost[LANE_MEMORY];
};

struct part {
    struct row_consumer consumer;
    struct document *document;
    const struct table *table;
    const struct table_column *label;  /* a slice's name, or a sample's context; or NULL */
    const struct table_column *weight; /* of a sample, or the amount that a row holds */
    const struct table_column *count;  /* of the things that a row stands for; or NULL */
    struct levels levels;
    struct part *next;
};

static const char *label_of(const struct part *part, const union cell *row)
{
    const char *label = part->label ? column_read(part->label, row).text : NULL;
    return label ? label : part->table->row_name;
}

struct document {
    const struct export_job *job;
    struct scan scan;
    struct staged_file file;
    struct packets packets;
    struct held_samples samples;
    struct event_text text;
    struct decoded decoded;
    struct stack_keys keys;
    struct buffer scratch;
    struct part *parts;
    struct pair_map lanes; /* the first, by thread's track and table */
    struct arena arena;
};

static void document_deinit(struct document *document)
{
    for (struct part *part = document->parts; part; part = part->next)
        levels_deinit(&part->levels);
    scan_deinit(&document->scan);
    staged_file_deinit(&document->file);
    packets_deinit(&document->packets);
    held_samples_deinit(&document->samples);
    event_text_deinit(&document->text);
    decoded_deinit(&document->decoded);
    stack_keys_deinit(&document->keys);
    buffer_deinit(&document->scratch);
    pair_map_deinit(&document->lanes);
    arena_deinit(&document->arena);
}

static void append_text_note(struct buffer *out, const char *name, struct bytes text)
{
    size_t start = protobuf_begin(out, EVENT_ANNOTATION);
    protobuf_string(out, NOTE_NAME, name);
    protobuf_text(out, NOTE_STRING, text);
    protobuf_end(out, start);
}

static void append_field(struct document *document, const struct value *value)
{
    struct buffer *out = &document->packets.out;
    size_t start = protobuf_begin(out, EVENT_ANNOTATION);
    protobuf_string(out, NOTE_NAME, value->field->name);
    if (value->kind == VALUE_DECIMAL && !value->field->map) {
        protobuf_number(out, field_is_signed(value->field) ? NOTE_SIGNED : NOTE_UNSIGNED,
                        (uint64_t)value_number(value));
    } else if (value->kind == VALUE_POINTER) {
        protobuf_number(out, NOTE_POINTER, value_bits(value));
    } else if (value->kind == VALUE_REAL) {
        protobuf_double(out, NOTE_DOUBLE, value_real(value));
    } else {
        buffer_clear(&document->scratch);
        value_append_display(&document->scratch, value);
        protobuf_text(out, NOTE_STRING, buffer_bytes(&document->scratch));
    }
    protobuf_end(out, start);
}

static pk_error *append_details(struct document *document, const union cell *row,
                                const struct event *event)
{
    struct buffer *out = &document->packets.out;
    if (row[ROW_STACK].stack) {
        buffer_clear(&document->scratch);
        TRY(append_folded_stack(&document->keys, row[ROW_STACK].stack, &document->scratch));
        TRY(buffer_check(&document->scratch));
        append_text_note(out, "stack",
                         bytes_of(document->scratch.data + 1, document->scratch.size - 1));
    }
    if (!event)
        return NULL;
    const struct type_names *names;
    struct bytes message;
    TRY(event_text_names(&document->text, event, &names));
    protobuf_string(out, EVENT_CATEGORY, names->provider);
    TRY(event_text_message(&document->text, event, &message));
    if (message.data)
        append_text_note(out, "message", message);
    TRY(decode_event(event, &document->decoded));
    for (size_t i = 0; i < document->decoded.field_count; i++)
        append_field(document, &document->decoded.values.items[i]);
    return buffer_check(&document->scratch);
}

static void append_column(struct buffer *out, const struct table_column *column,
                          const union cell *row)
{
    union cell cell = column_read(column, row);
    if (column->type == CELL_TEXT && cell.text) {
        append_text_note(out, column->name, bytes_of_string(cell.text));
    } else if (column->type <= CELL_TIME && cell.number != NO_NUMBER) {
        size_t start = protobuf_begin(out, EVENT_ANNOTATION);
        protobuf_string(out, NOTE_NAME, column->name);
        protobuf_number(out, column->type == CELL_ADDRESS ? NOTE_POINTER : NOTE_SIGNED, cell.bits);
        protobuf_end(out, start);
    }
}

/* As notes: of a wait, its call and its waker; of other rows, all that the name and times omit. */
static void append_columns(const struct part *part, unsigned type, const union cell *row)
{
    struct buffer *out = &part->document->packets.out;
    const struct table *table = part->table;
    const struct track_wakers *wakers = table->tracks->wakers;
    if (wakers) {
        const char *names[] = {wakers->call, wakers->waker, wakers->waker_tid,
                               wakers->waker_function, wakers->ready};
        for (size_t i = 0; i < COUNT_OF(names); i++)
            append_column(out, columns_find(table->columns, names[i]), row);
        return;
    }
    for (const struct table_column *column = table->columns; column && column->name; column++) {
        if (column != part->label)
            append_column(out, column, row);
    }
    static const struct table_column duration = {
        .name = "duration", .type = CELL_DURATION, .cell = ROW_DURATION};
    if (type == INSTANT && table->span != SPAN_INSTANT)
        append_column(out, &duration, row);
}

/* The end of a slice has no name and no details. */
static pk_error *append_event(const struct part *part, uint64_t track, unsigned type,
                              const char *name, const union cell *row, const struct event *event)
{
    struct document *document = part->document;
    struct buffer *out = &document->packets.out;
    uint64_t time = row[ROW_TIME].bits + (type == SLICE_END ? row[ROW_DURATION].bits : 0);
    size_t packet = packets_begin(&document->packets, (int64_t)time);
    size_t start = protobuf_begin(out, PACKET_TRACK_EVENT);
    protobuf_number(out, EVENT_TYPE, type);
    protobuf_number(out, EVENT_TRACK, track);
    if (type != SLICE_END) {
        protobuf_string(out, EVENT_NAME, name);
        TRY(append_details(document, row, event));
        append_columns(part, type, row);
    }
    protobuf_end(out, start);
    protobuf_end(out, packet);
    return staged_file_drain_if_full(&document->file, out);
}

/* One that starts or ends with another may not hold it: they would be paired the wrong way. */
static bool lane_takes(struct lane *lane, int64_t start, int64_t end)
{
    size_t kept = lane->count;
    while (kept && lane->outermost[kept - 1].start > start && lane->outermost[kept - 1].end <= end)
        kept--;
    if (kept && lane->outermost[kept - 1].end > start)
        return false;
    if (kept == LANE_MEMORY) {
        lane->outermost[1].start = lane->outermost[0].start;
        memmove(lane->outermost, lane->outermost + 1, --kept * sizeof *lane->outermost);
    }
    lane->outermost[kept].start = start;
    lane->outermost[kept].end = end;
    lane->count = kept + 1;
    return true;
}

static pk_error *find_lane(const struct part *part, const union cell *row, uint64_t *track)
{
    struct document *document = part->document;
    uint64_t thread = packets_thread_track(&document->packets, row);
    int64_t start = row[ROW_TIME].number;
    int64_t end = (int64_t)(row[ROW_TIME].bits + row[ROW_DURATION].bits);
    struct lane *lane = (void *)pair_map_get(&document->lanes, thread, (uintptr_t)part->table);
    struct lane *last = NULL;
    for (size_t tried = 1; lane && !lane_takes(lane, start, end) && tried < MOST_LANES; tried++) {
        last = lane;
        lane = lane->next;
    }
    if (!lane) {
        TRY_ALLOC(lane = ARENA_NEW(&document->arena, struct lane, 1));
        bool is_threads_own = !last && part->table->shows_events;
        lane->track = is_threads_own
                          ? thread
                          : packets_child_track(&document->packets, thread, part->table->summary);
        lane_takes(lane, start, end);
        if (last)
            last->next = lane;
        TRY_ALLOC(last ||
                  pair_map_put(&document->lanes, thread, (uintptr_t)part->table, (uintptr_t)lane));
    }
    *track = lane->track;
    return NULL;
}

static pk_error *take_slice(struct row_consumer *consumer, const union cell *row,
                            const struct event *event)
{
    const struct part *part = CONTAINER_OF(consumer, struct part, consumer);
    uint64_t track;
    TRY(find_lane(part, row, &track));
    TRY(append_event(part, track, SLICE_BEGIN, label_of(part, row), row,
                     part->table->shows_events ? event : NULL));
    return append_event(part, track, SLICE_END, NULL, row, NULL);
}

static pk_error *take_instant(struct row_consumer *consumer, const union cell *row,
                              const struct event *event)
{
    const struct part *part = CONTAINER_OF(consumer, struct part, consumer);
    struct document *document = part->document;
    if (part->table->role != ROLE_EVENTS)
        return append_event(part, packets_thread_track(&document->packets, row), INSTANT,
                            label_of(part, row), row, part->table->shows_events ? event : NULL);
    if (!document->job->table && cpu_kind_of(event->type) != CPU_KIND_NONE)
        return NULL;
    const struct type_names *names;
    TRY(event_text_names(&document->text, event, &names));
    return append_event(part, packets_thread_track(&document->packets, row), INSTANT, names->event,
                        row, event);
}

static pk_error *take_sample(struct row_consumer *consumer, const union cell *row,
                             const struct event *event)
{
    (void)event;
    const struct part *part = CONTAINER_OF(consumer, struct part, consumer);
    struct packets *packets = &part->document->packets;
    packets_thread_track(packets, row);
    struct weighted_sample sample = {
        .time = row[ROW_TIME].number,
        .weight = part->weight ? (uint64_t)MAX(row[part->weight->cell].number, 0) : 1,
        .callstack = packets_callstack(packets, row[ROW_STACK].stack, row[ROW_TIME].number),
        .pid = (uint32_t)MAX(row[ROW_PID].number, 0),
        .tid = (uint32_t)MAX(row[ROW_TID].number, 0),
        .cpu = (uint32_t)MAX(row[ROW_CPU].number, 0),
        .is_user = !part->label || strcmp(label_of(part, row), "user") == 0};
    TRY(held_samples_add(&part->document->samples, &sample));
    return staged_file_drain_if_full(&part->document->file, &packets->out);
}

/* Each size in the row is a counter of its process. */
static pk_error *take_levels(struct row_consumer *consumer, const union cell *row,
                             const struct event *event)
{
    (void)event;
    const struct part *part = CONTAINER_OF(consumer, struct part, consumer);
    struct packets *packets = &part->document->packets;
    for (const struct table_column *column = part->table->columns; column->name; column++) {
        if (column->type != CELL_BYTES || row[column->cell].number == NO_NUMBER)
            continue;
        packets_count(packets, packets_counter_track(packets, row, column->name),
                      row[ROW_TIME].number, row[column->cell].bits);
    }
    return staged_file_drain_if_full(&part->document->file, &packets->out);
}

static pk_error *take_held(struct row_consumer *consumer, const union cell *row,
                           const struct event *event)
{
    (void)event;
    struct part *part = CONTAINER_OF(consumer, struct part, consumer);
    struct packets *packets = &part->document->packets;
    const struct track *track = part->table->tracks;
    struct held_amount held = {
        .amount = MAX(row[part->weight->cell].number, 0),
        .count = part->count ? MAX(column_read(part->count, row).number, 0) : 1,
        .is_released = !track->released ? row[ROW_DURATION].number != NO_NUMBER
                                        : glob_matches_any(track->released,
                                                           bytes_of_string(label_of(part, row)))};
    TRY(levels_add(&part->levels, packets, track->label, row, held));
    return staged_file_drain_if_full(&part->document->file, &packets->out);
}

/* By the kind of a table's first track. */
static const struct row_consumer consumers[] = {
    [TRACK_RUNNING] = {take_sample}, [TRACK_WAITING] = {take_slice}, [TRACK_LEVEL] = {take_levels},
    [TRACK_SLICES] = {take_slice},   [TRACK_MARKS] = {take_instant},
};

static bool can_take(const struct table *table)
{
    return table->tracks != NULL;
}

static const struct table_column *count_column(const struct table *table)
{
    for (const struct table_aggregate *one = table->aggregates; table->sums_its_count && one->name;
         one++) {
        if (strcmp(one->name, "count") == 0)
            return columns_find(table->columns, one->column);
    }
    return NULL;
}

static pk_error *refuse(const struct table *refused)
{
    AUTO_BUFFER struct buffer names = {0};
    const char *last = NULL;
    for (const struct table *const *table = all_tables; *table; table++) {
        if (can_take(*table) && last)
            buffer_printf(&names, "%s%s", names.size ? ", " : "", last);
        last = can_take(*table) ? (*table)->name : last;
    }
    return error_usage("perfetto takes the tables %s and %s, not %s", buffer_string(&names), last,
                       refused->name);
}

static pk_error *add_table(void *context, const struct table *table)
{
    struct document *document = context;
    if (!can_take(table))
        return refuse(table);
    const char *detail = table->tracks->detail, *amount = table->tracks->amount;
    struct part *part = ARENA_NEW(&document->arena, struct part, 1);
    TRY_ALLOC(part);
    *part = (struct part){.consumer = consumers[table->tracks->kind],
                          .document = document,
                          .table = table,
                          .label = detail ? columns_find(table->columns, detail) : NULL,
                          .weight = amount ? columns_find(table->columns, amount) : NULL,
                          .count = count_column(table),
                          .next = document->parts};
    document->parts = part;
    if (table->tracks->kind == TRACK_LEVEL && !table->is_per_process)
        part->consumer.take = take_held;
    return scan_add_consumer(&document->scan, table, &document->job->selection, &part->consumer);
}

static pk_error *export(const struct export_job *job)
{
    CLEANUP(document_deinit) struct document document = {job, .file = STAGED_FILE_INIT};
    TRY(export_each_table(job, add_table, &document));
    TRY(staged_file_init(&document.file, job->path));
    protobuf_end(&document.packets.out, packets_begin(&document.packets, 0));
    TRY(scan_run(&document.scan, job->reader, job->selection.range));
    TRY(held_samples_write(&document.samples, &document.packets, &document.file));
    for (struct part *part = document.parts; part; part = part->next)
        TRY(levels_write(&part->levels, &document.packets, part->table->name, &document.file));
    if (!document.packets.track_count)
        export_warn_of_no_rows(job, job->table);
    TRY(staged_file_drain(&document.file, &document.packets.out));
    return staged_file_commit(&document.file);
}

const struct export_format export_perfetto = {"perfetto", export};
