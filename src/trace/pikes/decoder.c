/* Puts events back together from their columns: the mirror of encoder.c. */
#include "trace/pikes/decoder.h"

#include "base/cleanup.h"
#include "base/guid.h"
#include "trace/pikes/layout.h"

/* Only pieces are checked against the limit as they are copied. The other steps fit in the extra.
 */
enum {
    PAYLOAD_ROOM = PIKES_MAX_PAYLOAD + LAYOUT_MAX_STEPS * 16,
    /* So much is copied whatever a short piece's size, so the content needs that room after it. */
    SHORT_PIECE = 32,
    WRITTEN_AHEAD = 1 << 10,
    BATCH_BYTES = 8 << 10 /* so that a batch stays in the nearest cache */
};

/* Without it, x86 fetches a line only to read it, and the write must still wait for the reader. */
#ifdef __x86_64__
#define OWNS_PREFETCHED __attribute__((target("prfchw")))
#else
#define OWNS_PREFETCHED
#endif

struct decoder_type {
    struct type_description description;
    const struct event_type *type;
    struct bytes steps;
    size_t first_column;
};

struct decoder_origin {
    uint32_t pid, tid, cpu;
    const char *process_name, *thread_name;
    uint64_t names_id;
};

struct decoder_lane {
    const struct decoder_type *type;
    const struct decoder_origin *origin;
    uint32_t flags;
    size_t first_previous;
    /* The same as pointers, once the arrays have stopped moving. */
    struct bytes steps;
    struct cursor *columns;
    uint64_t *previous;
};

void decoder_deinit(struct decoder *decoder)
{
    buffer_deinit(&decoder->content);
    buffer_deinit(&decoder->payloads);
    error_destroy(decoder->error);
    ARRAY_DEINIT(&decoder->batch);
    ARRAY_DEINIT(&decoder->types);
    ARRAY_DEINIT(&decoder->origins);
    ARRAY_DEINIT(&decoder->lanes);
    ARRAY_DEINIT(&decoder->previous);
    ARRAY_DEINIT(&decoder->columns);
    ARRAY_DEINIT(&decoder->pieces);
    *decoder = (struct decoder){0};
}

static pk_error *read_type(struct cursor *in, struct decoder_type *out)
{
    struct cursor entry;
    TRY(chunk_take_part(in, &entry));
    TRY(type_description_read(&entry, &out->description));
    TRY(cursor_sized(in, &out->steps));
    for (size_t i = 0; i < out->steps.size; i++) {
        if (i == LAYOUT_MAX_STEPS || !step_is_valid(out->steps.data[i]))
            return cursor_error(in, "step %zu of a layout is not possible", i + 1);
    }
    return NULL;
}

static pk_error *read_types(struct decoder *decoder, struct cursor *in, size_t *column_count)
{
    uint32_t count;
    TRY(cursor_bounded(in, MAX_LANES, "the number of types", &count));
    for (decoder->types.count = 0; count; count--) {
        struct decoder_type type = {.first_column = *column_count};
        TRY(read_type(in, &type));
        TRY_ALLOC(ARRAY_PUSH(&decoder->types, type));
        *column_count += type.steps.size + EXTRA_COLUMNS;
    }
    return NULL;
}

static pk_error *read_origins(struct decoder *decoder, struct cursor *in)
{
    uint32_t count;
    TRY(cursor_bounded(in, MAX_LANES, "the number of origins", &count));
    for (decoder->origins.count = 0; count; count--) {
        struct decoder_origin origin = {0};
        TRY(cursor_bounded(in, UINT32_MAX, "a process id", &origin.pid));
        TRY(cursor_bounded(in, UINT32_MAX, "a thread id", &origin.tid));
        TRY(cursor_bounded(in, UINT32_MAX, "a processor", &origin.cpu));
        TRY(cursor_string(in, &origin.process_name));
        TRY(cursor_string(in, &origin.thread_name));
        TRY_ALLOC(ARRAY_PUSH(&decoder->origins, origin));
    }
    return NULL;
}

static inline pk_error *read_index(struct cursor *in, size_t count, const char *what, size_t *out)
{
    uint64_t index;
    TRY(cursor_varint(in, &index));
    if (UNLIKELY(index >= count))
        return cursor_error(in, "%s is used that the chunk does not define", what);
    *out = index;
    return NULL;
}

static pk_error *read_lanes(struct decoder *decoder, struct cursor *in)
{
    uint32_t count;
    size_t previous = 0;
    TRY(cursor_bounded(in, MAX_LANES, "the number of lanes", &count));
    for (decoder->lanes.count = 0; count; count--) {
        size_t type, origin;
        TRY(read_index(in, decoder->types.count, "a type", &type));
        TRY(read_index(in, decoder->origins.count, "an origin", &origin));
        struct decoder_lane lane = {&decoder->types.items[type], &decoder->origins.items[origin],
                                    .first_previous = previous};
        TRY(cursor_bounded(in, LANE_ACTIVITY | LANE_RELATED, "a lane's flags", &lane.flags));
        TRY_ALLOC(ARRAY_PUSH(&decoder->lanes, lane));
        previous += lane.type->steps.size;
    }
    TRY_ALLOC(ARRAY_RESERVE(&decoder->previous, previous + 1));
    memset(decoder->previous.items, 0, previous * sizeof(uint64_t));
    return NULL;
}

/* Finds the stacks and the records of event logs, which follow the columns. */
static pk_error *read_extras(struct decoder *decoder, struct cursor *in)
{
    uint64_t id;
    struct bytes marks;
    TRY(CURSOR_READ(in, &id));
    TRY(cursor_take(in, decoder->lanes.count, &marks));
    uint32_t wanted = LANE_LOG_RECORD | (decoder->stored ? LANE_STACK : 0), found = 0;
    for (size_t i = 0; i < marks.size; i++)
        found |= decoder->lanes.items[i].flags |= marks.data[i] * LANE_STACK & wanted;
    TRY(chunk_take_part(in, &decoder->stacks));
    TRY(found & LANE_LOG_RECORD ? chunk_take_part(in, &decoder->log_records) : NULL);
    return found & LANE_STACK ? stored_stacks_dictionary(decoder->stored, id, &decoder->dictionary)
                              : NULL;
}

pk_error *decoder_open(struct decoder *decoder, const struct chunk_header *header)
{
    error_destroy(TAKE_POINTER(decoder->error));
    decoder->left = 0;
    decoder->next = decoder->end = NULL;
    decoder->batch.count = 0;
    TRY_ALLOC(buffer_reserve(&decoder->content, SHORT_PIECE));
    struct cursor in = cursor_over(buffer_bytes(&decoder->content), "its content", 0);
    size_t column_count = SHARED_COLUMNS;
    TRY(read_types(decoder, &in, &column_count));
    TRY(read_origins(decoder, &in));
    TRY(read_lanes(decoder, &in));
    for (decoder->columns.count = 0; column_count; column_count--) {
        struct cursor column;
        TRY(chunk_take_part(&in, &column));
        TRY_ALLOC(ARRAY_PUSH(&decoder->columns, column));
    }
    for (size_t i = 0; i < decoder->lanes.count; i++) {
        struct decoder_lane *lane = &decoder->lanes.items[i];
        lane->steps = lane->type->steps;
        lane->columns = &decoder->columns.items[lane->type->first_column];
        lane->previous = &decoder->previous.items[lane->first_previous];
    }
    decoder->rest = in;
    decoder->pieces.count = 0;
    decoder->time = header->first_time;
    decoder->last_time = header->last_time;
    decoder->packed = header->count;
    return NULL;
}

pk_error *decoder_bind(struct decoder *decoder, struct catalog *catalog,
                       struct stored_stacks *stored)
{
    decoder->same_lane = MAX_LANES;
    for (size_t i = 0; i < decoder->types.count; i++) {
        struct decoder_type *type = &decoder->types.items[i];
        TRY(catalog_type(catalog, &type->description, &type->type));
    }
    for (size_t i = 0; i < decoder->origins.count; i++)
        decoder->origins.items[i].names_id = ++catalog->last_names_id;
    decoder->stored = stored;
    decoder->catalog = catalog;
    decoder->next_stack = decoder->stacks_ahead = 0;
    if (cursor_left(&decoder->rest))
        TRY(read_extras(decoder, &decoder->rest));
    decoder->left = decoder->packed + (uint32_t)decoder->batch.count;
    return NULL;
}

pk_error *decoder_start(struct decoder *decoder, const struct chunk_header *header,
                        struct catalog *catalog, struct stored_stacks *stored)
{
    TRY(decoder_open(decoder, header));
    return decoder_bind(decoder, catalog, stored);
}

static NOINLINE pk_error *add_piece(struct decoder *decoder, uint64_t size)
{
    struct bytes piece;
    TRY(cursor_take(&decoder->columns.items[COLUMN_PIECES], size, &piece));
    TRY_ALLOC(ARRAY_PUSH(&decoder->pieces, piece));
    return NULL;
}

static NOINLINE pk_error *take_any_piece(struct decoder *decoder, struct cursor *column,
                                         uint8_t *payload, size_t *size)
{
    uint64_t number;
    TRY(cursor_varint(column, &number));
    struct bytes piece = {0};
    if (number % 2) {
        if (UNLIKELY(number / 2 >= decoder->pieces.count))
            return cursor_error(column, "a piece is repeated before it is defined");
        piece = decoder->pieces.items[number / 2];
    } else if (number) {
        TRY(add_piece(decoder, number / 2));
        piece = decoder->pieces.items[decoder->pieces.count - 1];
    }
    if (UNLIKELY(*size + piece.size > PIKES_MAX_PAYLOAD))
        return cursor_error(column, "a payload is over 64 KB");
    copy_short(payload + *size, piece.data, piece.size);
    *size += piece.size;
    return NULL;
}

/* Most pieces are empty, or are short ones among the chunk's first 64. */
static ALWAYS_INLINE pk_error *take_piece(struct decoder *decoder, struct cursor *column,
                                          uint8_t *payload, size_t *size)
{
    size_t number = LIKELY(column->at < column->end) ? *column->at : 0x80;
    if (LIKELY(*size <= PIKES_MAX_PAYLOAD - SHORT_PIECE)) {
        if (!number) {
            column->at++;
            return NULL;
        }
        if (LIKELY((number & 0x81) == 1 && number / 2 < decoder->pieces.count &&
                   decoder->pieces.items[number / 2].size <= SHORT_PIECE)) {
            const struct bytes *piece = &decoder->pieces.items[number / 2];
            column->at++;
            memcpy(payload + *size, piece->data, SHORT_PIECE);
            *size += piece->size;
            return NULL;
        }
    }
    /* Through a copy, so that the caller's variable can stay in a register. */
    size_t grown = *size;
    TRY(take_any_piece(decoder, column, payload, &grown));
    *size = grown;
    return NULL;
}

static ALWAYS_INLINE bool take_if(struct cursor *column, int byte)
{
    bool found = column->at < column->end && *column->at == byte;
    if (LIKELY(found))
        column->at++;
    return found;
}

static NOINLINE pk_error *skip_steps(const struct decoder_lane *lane, const uint8_t **end)
{
    uint32_t skipped;
    TRY(cursor_bounded(lane->columns, (uint32_t)lane->steps.size, "the steps left out", &skipped));
    *end -= skipped;
    return NULL;
}

static ALWAYS_INLINE pk_error *take_payload(struct decoder *decoder,
                                            const struct decoder_lane *lane, uint8_t *payload,
                                            uint32_t *out)
{
    struct cursor *column = lane->columns;
    uint64_t *previous = lane->previous;
    const uint8_t *step = lane->steps.data, *end = step + lane->steps.size;
    size_t size = 0;
    if (!take_if(column++, 0)) {
        const uint8_t *earlier_end = end;
        TRY(skip_steps(lane, &earlier_end));
        end = earlier_end;
    }
    for (; step < end; step++, column++, previous++) {
        if (LIKELY((*step & 0xf0) == STEP_DIFFERENCE)) {
            uint64_t difference;
            TRY(cursor_varint(column, &difference));
            *previous += (uint64_t)zigzag_decode(difference);
            /* All 8 bytes, whatever the width: what follows overwrites the excess. */
            store_u64(payload + size, *previous);
            size += step_width(*step);
        } else if (*step >= STEP_TERMINATED) {
            TRY(take_piece(decoder, column, payload, &size));
        } else {
            struct bytes value = {0};
            TRY(cursor_take(column, step_width(*step), &value));
            copy_short(payload + size, value.data, value.size);
            size += value.size;
        }
    }
    TRY(take_piece(decoder, lane->columns + 1 + lane->steps.size, payload, &size));
    *out = (uint32_t)size;
    return NULL;
}

/* Moves *next past each event that is whole. */
static ALWAYS_INLINE pk_error *unpack_events(struct decoder *decoder, struct unpacked_event **next,
                                             const struct unpacked_event *end, size_t bytes)
{
    struct cursor *columns = decoder->columns.items;
    uint8_t *payload = decoder->payloads.data, *full = payload + bytes;
    struct cursor *lanes = &columns[COLUMN_LANES];
    size_t short_lanes = MIN(decoder->lanes.count, 0x80); /* their numbers take one byte */
    for (; *next < end && payload < full; ++*next) {
        size_t index;
        if (LIKELY(lanes->at < lanes->end && *lanes->at < short_lanes))
            index = *lanes->at++;
        else
            TRY(read_index(lanes, decoder->lanes.count, "a lane", &index));
        const struct decoder_lane *lane = &decoder->lanes.items[index];
        uint64_t elapsed, time = (uint64_t)decoder->time;
        TRY(cursor_varint(&columns[COLUMN_TIMES], &elapsed));
        if (UNLIKELY(elapsed > (uint64_t)decoder->last_time - time))
            return cursor_error(&columns[COLUMN_TIMES],
                                "an event is later than its chunk's last time");
        /* A large batch is not in this processor's cache. */
        __builtin_prefetch((const char *)*next + WRITTEN_AHEAD, 1);
        __builtin_prefetch(payload + WRITTEN_AHEAD, 1);
        (*next)->time = decoder->time = (int64_t)(time + elapsed);
        (*next)->lane = (uint32_t)index;
        TRY(take_payload(decoder, lane, payload, &(*next)->size));
        payload += decoder_padded((*next)->size);
    }
    return NULL;
}

OWNS_PREFETCHED pk_error *decoder_unpack(struct decoder *decoder, size_t bytes)
{
    size_t most = MIN(decoder->packed, bytes / (2 * sizeof(struct unpacked_event)));
    TRY_ALLOC(ARRAY_RESERVE(&decoder->batch, most + 1) &&
              buffer_reserve(&decoder->payloads, bytes + PAYLOAD_ROOM));
    struct unpacked_event *next = decoder->batch.items;
    decoder->error = unpack_events(decoder, &next, next + most, bytes);
    decoder->batch.count = (size_t)(next - decoder->batch.items);
    decoder->packed -= (uint32_t)decoder->batch.count;
    decoder->next = decoder->batch.items;
    decoder->end = next;
    decoder->event.payload = bytes_of(decoder->payloads.data, 0);
    return NULL;
}

pk_error *decoder_refill(struct decoder *decoder)
{
    if (!decoder->error)
        TRY(decoder_unpack(decoder, BATCH_BYTES));
    return decoder->next != decoder->end ? NULL : TAKE_POINTER(decoder->error);
}

static ALWAYS_INLINE pk_error *take_activity(struct decoder *decoder, bool present, size_t which,
                                             const struct pikes_guid **out)
{
    *out = NULL;
    if (LIKELY(!present))
        return NULL;
    struct pikes_guid *guid = &decoder->activities[which];
    TRY(CURSOR_READ(&decoder->columns.items[COLUMN_ACTIVITIES], guid));
    *out = guid_is_zero(guid) ? NULL : guid;
    return NULL;
}

/* Stacks come in no order, so their entries are fetched together and their misses overlap. */
static NOINLINE pk_error *read_stacks_ahead(struct decoder *decoder)
{
    size_t count = 0;
    do {
        TRY(cursor_varint(&decoder->stacks, &decoder->stack_numbers[count]));
        stored_stacks_prefetch(decoder->dictionary, decoder->stack_numbers[count++]);
    } while (count < DECODER_STACKS_AHEAD && cursor_left(&decoder->stacks));
    decoder->next_stack = 0;
    decoder->stacks_ahead = count;
    return NULL;
}

static NOINLINE pk_error *take_log_record(struct decoder *decoder)
{
    struct windows_entry *entry = &decoder->entry;
    TRY(cursor_varint(&decoder->log_records, &entry->record_id));
    const char **texts[] = {&entry->computer, &entry->user};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        TRY(cursor_string(&decoder->log_records, texts[i]));
        TRY_ALLOC(*texts[i] = map_intern(&decoder->catalog->texts, bytes_of_string(*texts[i])));
    }
    decoder->event.entry = entry;
    return NULL;
}

pk_error *decoder_change_lane(struct decoder *decoder, uint32_t index)
{
    const struct decoder_lane *lane = &decoder->lanes.items[index];
    decoder->same_lane = lane->flags ? MAX_LANES : index;
    struct event *event = &decoder->event;
    event->type = lane->type->type;
    event->pid = lane->origin->pid;
    event->tid = lane->origin->tid;
    event->cpu = lane->origin->cpu;
    event->process_name = lane->origin->process_name;
    event->thread_name = lane->origin->thread_name;
    event->names_id = lane->origin->names_id;
    event->stack = NULL;
    event->entry = NULL;
    if (UNLIKELY(lane->flags & LANE_LOG_RECORD))
        TRY(take_log_record(decoder));
    if (lane->flags & LANE_STACK) {
        if (decoder->next_stack == decoder->stacks_ahead)
            TRY(read_stacks_ahead(decoder));
        TRY(stored_stacks_get(decoder->stored, decoder->dictionary,
                              decoder->stack_numbers[decoder->next_stack++], &event->stack));
    }
    TRY(take_activity(decoder, lane->flags & LANE_ACTIVITY, 0, &event->activity));
    return take_activity(decoder, lane->flags & LANE_RELATED, 1, &event->related_activity);
}
