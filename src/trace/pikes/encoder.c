/* Keeps a chunk's tables of types, origins and lanes, and gathers its events in batches. */
#include "trace/pikes/encoder.h"

enum {
    LANE_SLOT_BITS = 15,
    LANE_SLOTS = 1 << LANE_SLOT_BITS,
    /* About what an event takes beside its payload. */
    EVENT_OVERHEAD = 4,
    /* Beyond this, columns give their memory back after each chunk. */
    KEPT_COLUMN_BYTES = 8 << 20,
};

_Static_assert(LANE_SLOTS >= 2 * MAX_LANES, "probing must end quickly");

static void free_columns(struct chunk_columns *columns)
{
    for (size_t i = 0; i < columns->list.capacity; i++)
        buffer_deinit(&columns->list.items[i]);
}

void encoder_deinit(struct encoder *encoder)
{
    struct chunk_columns *columns = &encoder->columns;
    free_columns(columns);
    ARRAY_DEINIT(&columns->list);
    ARRAY_DEINIT(&columns->types);
    ARRAY_DEINIT(&columns->previous);
    buffer_deinit(&columns->stacks);
    free(columns->pieces.entries);
    ARRAY_DEINIT(&encoder->lanes);
    free(encoder->lane_slots);
    free(encoder->batch);
    map_deinit(&encoder->origins);
    buffer_deinit(&encoder->type_table);
    buffer_deinit(&encoder->origin_table);
    buffer_deinit(&encoder->lane_table);
    buffer_deinit(&encoder->log_records);
}

static NOINLINE pk_error *start_chunk(struct encoder *encoder, int64_t time)
{
    struct chunk_columns *columns = &encoder->columns;
    TRY_ALLOC(encoder->batch || (encoder->batch = calloc(1, sizeof *encoder->batch)));
    TRY_ALLOC(encoder->lane_slots || (encoder->lane_slots = malloc(LANE_SLOTS * sizeof(uint16_t))));
    size_t pieces_size = sizeof(struct known_piece) << PIECE_TABLE_BITS;
    TRY_ALLOC(columns->pieces.entries || (columns->pieces.entries = malloc(pieces_size)));
    TRY_ALLOC(ARRAY_RESERVE(&columns->list, SHARED_COLUMNS));
    memset(columns->pieces.entries, 0, pieces_size);
    columns->pieces.count = 0;
    memset(encoder->lane_slots, 0, LANE_SLOTS * sizeof(uint16_t));
    columns->list.count = SHARED_COLUMNS;
    encoder->chunk++;
    encoder->first_time = columns->last_time = time;
    return NULL;
}

static NOINLINE pk_error *enter_type(struct encoder *encoder, struct encoder_type *type)
{
    struct chunk_columns *columns = &encoder->columns;
    const struct layout *layout = &type->layout;
    size_t column_count = columns->list.count + layout->count + EXTRA_COLUMNS;
    TRY_ALLOC(ARRAY_RESERVE(&columns->list, column_count) && ARRAY_PUSH(&columns->types, type));
    type->place = (struct chunk_place){encoder->chunk, (uint32_t)columns->types.count - 1};
    type->first_column = (uint32_t)columns->list.count;
    columns->list.count = column_count;
    type->fixed_steps = type->fixed_size = 0;
    while (type->fixed_steps < layout->count && layout->steps[type->fixed_steps] < STEP_TERMINATED)
        type->fixed_size += step_width(layout->steps[type->fixed_steps++]);
    buffer_append_sized(&encoder->type_table, type->description);
    buffer_append_sized(&encoder->type_table, bytes_of(layout->steps, layout->count));
    encoder->size += type->description.size + 2 * LAYOUT_MAX_STEPS;
    return NULL;
}

static NOINLINE pk_error *enter_origin(struct encoder *encoder, struct origin *origin)
{
    struct bytes key =
        bytes_of(origin, offsetof(struct origin, process_name) + sizeof origin->process_name);
    uintptr_t number = (uintptr_t)map_get(&encoder->origins, key);
    if (!number) {
        number = encoder->origins.count + 1;
        TRY_ALLOC(map_put(&encoder->origins, key, (void *)number));
        struct buffer *table = &encoder->origin_table;
        size_t before = table->size;
        buffer_append_varint(table, origin->pid);
        buffer_append_varint(table, origin->tid);
        buffer_append_varint(table, origin->cpu);
        buffer_append(table, origin->process_name, strlen(origin->process_name) + 1);
        buffer_append(table, origin->thread_name, strlen(origin->thread_name) + 1);
        encoder->size += table->size - before;
    }
    origin->place = (struct chunk_place){encoder->chunk, (uint32_t)number - 1};
    return NULL;
}

static unsigned lane_flags(const struct outgoing_event *event)
{
    size_t size = event->activities.size;
    return (size ? LANE_ACTIVITY : 0) | (size > sizeof(struct pikes_guid) ? LANE_RELATED : 0);
}

static uint64_t lane_key(const struct outgoing_event *event)
{
    return (uint64_t)event->origin->place.index << 32 | event->type->place.index << 4 |
           (event->stack ? LANE_STACK : 0) | (event->log_record.size ? LANE_LOG_RECORD : 0) |
           lane_flags(event);
}

static NOINLINE pk_error *enter_lane(struct encoder *encoder, const struct outgoing_event *event,
                                     uint64_t key)
{
    struct chunk_columns *columns = &encoder->columns;
    size_t first = columns->previous.count, steps = event->type->layout.count;
    struct lane_numbers numbers = {(uint32_t)first, (uint16_t)encoder->lanes.count,
                                   (uint16_t)event->type->place.index};
    TRY_ALLOC(ARRAY_RESERVE(&columns->previous, first + steps + 1));
    TRY_ALLOC(ARRAY_PUSH(&encoder->lanes, (struct lane){key, numbers}));
    memset(&columns->previous.items[first], 0, steps * sizeof(uint64_t));
    columns->previous.count += steps;
    buffer_append_varint(&encoder->lane_table, event->type->place.index);
    buffer_append_varint(&encoder->lane_table, event->origin->place.index);
    buffer_append_varint(&encoder->lane_table, lane_flags(event));
    return NULL;
}

/* Sets last_lane. */
static pk_error *find_lane(struct encoder *encoder, const struct outgoing_event *event)
{
    if (UNLIKELY(event->type->place.chunk != encoder->chunk))
        TRY(enter_type(encoder, event->type));
    if (UNLIKELY(event->origin->place.chunk != encoder->chunk))
        TRY(enter_origin(encoder, event->origin));
    uint64_t key = lane_key(event);
    for (size_t probe = key * 0x9e3779b97f4a7c15 >> (64 - LANE_SLOT_BITS);; probe++) {
        uint16_t *slot = &encoder->lane_slots[probe % LANE_SLOTS];
        if (UNLIKELY(!*slot)) {
            TRY(enter_lane(encoder, event, key));
            *slot = (uint16_t)encoder->lanes.count;
        }
        encoder->last_lane = *slot - 1u;
        if (LIKELY(encoder->lanes.items[encoder->last_lane].key == key))
            return NULL;
    }
}

const struct lane *encoder_known_lane(const struct encoder *encoder,
                                      const struct outgoing_event *event)
{
    if (event->activities.size || encoder_is_empty(encoder) ||
        event->type->place.chunk != encoder->chunk || event->origin->place.chunk != encoder->chunk)
        return NULL;
    const struct lane *lane = &encoder->lanes.items[encoder->last_lane];
    return lane->key == lane_key(event) ? lane : NULL;
}

static size_t size_with_batch(const struct encoder *encoder)
{
    return encoder->size + EVENT_OVERHEAD * encoder->batch_count + encoder->batch_bytes;
}

static pk_error *empty_batch(struct encoder *encoder)
{
    size_t count = encoder->batch_count;
    encoder->size = size_with_batch(encoder);
    encoder->count += count;
    encoder->batch_count = encoder->batch_bytes = encoder->batch_limit = 0;
    return count ? batch_encode(encoder->batch, count, &encoder->columns) : NULL;
}

pk_error *encoder_add(struct encoder *encoder, const struct outgoing_event *event,
                      size_t chunk_size, bool *is_full)
{
    if (UNLIKELY(encoder_is_empty(encoder)))
        TRY(start_chunk(encoder, event->time));
    TRY(find_lane(encoder, event));
    if (event->activities.size)
        buffer_append(&encoder->columns.list.items[COLUMN_ACTIVITIES], event->activities.data,
                      event->activities.size);
    if (UNLIKELY(event->log_record.size))
        buffer_append(&encoder->log_records, event->log_record.data, event->log_record.size);
    encoder->size += event->activities.size + event->log_record.size;

    struct encoder_type *type = event->type;
    if (event->payload.size < type->fixed_size || encoder->batch_count == BATCH_ROWS ||
        encoder->batch_bytes >= BATCH_PAYLOAD_BYTES)
        TRY(empty_batch(encoder));
    /* For the rest of the chunk, the steps that this payload lacks are taken event by event. */
    while (UNLIKELY(event->payload.size < type->fixed_size))
        type->fixed_size -= step_width(type->layout.steps[--type->fixed_steps]);
    struct batch *batch = encoder->batch;
    size_t row = encoder->batch_count++;
    batch->times[row] = event->time;
    batch->stacks[row] = event->stack;
    batch_row_set(&batch->rows[row], encoder->batch_bytes, event->payload.size,
                  &encoder->lanes.items[encoder->last_lane].numbers);
    copy_short(batch->payloads + encoder->batch_bytes, event->payload.data, event->payload.size);
    encoder->batch_bytes += event->payload.size;

    size_t taken = encoder->size + EVENT_OVERHEAD * BATCH_ROWS;
    encoder->batch_limit = MIN(chunk_size - MIN(taken, chunk_size), BATCH_PAYLOAD_BYTES);
    *is_full = size_with_batch(encoder) >= chunk_size || encoder->lanes.count == MAX_LANES;
    return NULL;
}

static void move_table(struct buffer *table, size_t count, struct buffer *out)
{
    buffer_append_varint(out, count);
    buffer_append(out, table->data, table->size);
    out->failed |= table->failed;
    buffer_clear(table);
}

static void move_extras(struct encoder *encoder, uint64_t dictionary_id, struct buffer *out)
{
    struct buffer *stacks = &encoder->columns.stacks, *records = &encoder->log_records;
    out->failed |= records->failed;
    if (!stacks->size && !records->size)
        return;
    buffer_append(out, &dictionary_id, sizeof dictionary_id);
    for (size_t i = 0; i < encoder->lanes.count; i++)
        buffer_append_byte(out, (encoder->lanes.items[i].key & (LANE_STACK | LANE_LOG_RECORD)) /
                                    LANE_STACK);
    move_table(stacks, stacks->size, out);
    if (records->size)
        move_table(records, records->size, out);
}

pk_error *encoder_finish(struct encoder *encoder, uint64_t dictionary_id, struct buffer *out,
                         struct chunk_header *header)
{
    struct chunk_columns *columns = &encoder->columns;
    TRY(empty_batch(encoder));
    header->count = (uint32_t)encoder->count;
    header->first_time = encoder->first_time;
    header->last_time = columns->last_time;

    buffer_clear(out);
    move_table(&encoder->type_table, columns->types.count, out);
    move_table(&encoder->origin_table, encoder->origins.count, out);
    move_table(&encoder->lane_table, encoder->lanes.count, out);
    size_t kept = 0;
    for (size_t i = 0; i < columns->list.capacity; i++) {
        struct buffer *column = &columns->list.items[i];
        if (i < columns->list.count)
            move_table(column, column->size, out);
        kept += column->capacity;
    }
    move_extras(encoder, dictionary_id, out);
    if (kept > KEPT_COLUMN_BYTES)
        free_columns(columns);

    map_deinit(&encoder->origins);
    columns->list.count = columns->types.count = columns->previous.count = 0;
    encoder->lanes.count = encoder->count = encoder->size = 0;
    return buffer_check(out);
}
