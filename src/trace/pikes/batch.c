/* Cuts a batch of events into columns. This is where a recorder spends most of its time. */
#include "trace/pikes/batch.h"

enum {
    LARGEST_ENTRY = 16
};

_Static_assert(BATCH_ROWS <= 256, "batch.order holds bytes");

/* ---- Numbers. Each column has room for LARGEST_ENTRY bytes an event. ---- */

/* For a value below 2^14. Random values would mispredict a branch between one byte and two. */
static ALWAYS_INLINE uint8_t *store_short_varint(uint8_t *to, uint64_t value)
{
    uint64_t is_long = (value + 0x3f80) >> 14;
    store_u16(to, (uint16_t)(value + (value & ~UINT64_C(0x7f)) + (is_long << 7)));
    return to + 1 + is_long;
}

/* Likewise with no branch on the length, as for the differences between addresses. */
static ALWAYS_INLINE uint8_t *store_long_varint(uint8_t *to, uint64_t value)
{
    if (UNLIKELY(value >> 56))
        return store_varint(to, value);
    uint64_t spread = value + (value & 0x00fffffff0000000) * 15;
    spread += (spread & 0x0fffc0000fffc000) * 3;
    spread += spread & 0x3f803f803f803f80;
    unsigned last_bit = (63 ^ (unsigned)__builtin_clzll(spread | 1)) & ~7u;
    store_u64(to, spread | (0x8080808080808080 & ((UINT64_C(1) << last_bit) - 1)));
    return to + last_bit / 8 + 1;
}

/* A run of numbers for one column. Most are single bytes, so each is stored as one at first. */
struct run {
    uint8_t *to;
    uint64_t *numbers;
    uint64_t all_bits;
};

static ALWAYS_INLINE struct run run_begin(struct batch *batch, const struct buffer *column)
{
    return (struct run){column->data + column->size, batch->numbers, 0};
}

static ALWAYS_INLINE void run_set(struct run *run, size_t index, uint64_t number)
{
    run->to[index] = (uint8_t)number;
    run->numbers[index] = number;
    run->all_bits |= number;
}

static NOINLINE uint8_t *store_varints(uint8_t *to, const uint64_t *numbers, size_t count,
                                       uint64_t all_bits)
{
    if (all_bits < 0x4000) {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            to = store_short_varint(to, numbers[i]);
    } else {
        for (size_t i = 0; i < count; i++)
            to = store_long_varint(to, numbers[i]);
    }
    return to;
}

static ALWAYS_INLINE void run_end(const struct run *run, size_t count, struct buffer *column)
{
    buffer_commit(column, run->all_bits < 0x80
                              ? run->to + count
                              : store_varints(run->to, run->numbers, count, run->all_bits));
}

/* The difference in as many low bits as the field has, so the bits above them may be anything. */
static ALWAYS_INLINE uint64_t take_difference(uint64_t value, uint64_t *previous, size_t width)
{
    size_t unused_bits = 64 - 8 * width;
    int64_t difference = (int64_t)((value - *previous) << unused_bits);
    *previous = value;
    return zigzag_encode(difference) >> unused_bits;
}

static pk_error *make_room(struct buffer *columns, size_t count, size_t events)
{
    for (size_t i = 0; i < count; i++)
        TRY_ALLOC(buffer_reserve(&columns[i], events * LARGEST_ENTRY));
    return NULL;
}

/* ---- The columns that all types share ---- */

/* Returns the bits in which the events' numbers differ. */
static struct lane_numbers put_lanes(struct batch *batch, size_t count, struct buffer *column)
{
    uint64_t first = load_u64(&batch->rows[0].numbers), changes = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        changes |= load_u64(&batch->rows[i].numbers) ^ first;
    struct run run = run_begin(batch, column);
    if (!changes && batch->rows[0].numbers.lane < 0x80) {
        memset(run.to, batch->rows[0].numbers.lane, count);
    } else {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            run_set(&run, i, batch->rows[i].numbers.lane);
    }
    run_end(&run, count, column);
    struct lane_numbers result;
    memcpy(&result, &changes, sizeof result);
    return result;
}

static void put_times(struct batch *batch, size_t count, struct chunk_columns *columns)
{
    struct buffer *column = &columns->list.items[COLUMN_TIMES];
    struct run run = run_begin(batch, column);
    uint64_t last = (uint64_t)columns->last_time;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t time = (uint64_t)batch->times[i];
        run_set(&run, i, time - last);
        last = time;
    }
    columns->last_time = (int64_t)last;
    run_end(&run, count, column);
}

static pk_error *put_stacks(struct batch *batch, size_t count, struct buffer *column)
{
    static const uint32_t none[BATCH_ROWS];
    if (memcmp(batch->stacks, none, count * sizeof none[0]) == 0)
        return NULL;
    TRY(make_room(column, 1, count));
    struct run run = run_begin(batch, column);
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t stack = batch->stacks[i];
        run_set(&run, found, stack);
        found += stack != 0;
    }
    run_end(&run, found, column);
    return NULL;
}

/* Fills in batch->order, batch->types, and each type's places. */
static void sort_by_type(struct batch *batch, size_t count, struct encoder_type *const *types,
                         bool is_mixed)
{
    if (!is_mixed) {
        for (size_t i = 0; i < count; i++)
            batch->order[i] = (uint8_t)i;
        batch->types[0] = types[batch->rows[0].numbers.type];
        batch->types[0]->batch_start = 0;
        batch->types[0]->batch_end = (uint32_t)count;
        batch->type_count = 1;
        return;
    }
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        struct encoder_type *type = types[batch->rows[i].numbers.type];
        if (UNLIKELY(!type->batch_end++))
            batch->types[found++] = type;
    }
    batch->type_count = found;
    for (uint32_t i = 0, start = 0; i < found; i++) {
        struct encoder_type *type = batch->types[i];
        type->batch_start = start;
        start += type->batch_end;
        type->batch_end = type->batch_start;
    }
    for (size_t i = 0; i < count; i++)
        batch->order[types[batch->rows[i].numbers.type]->batch_end++] = (uint8_t)i;
}

/* ---- Strings, and the fields after them. Pieces must be numbered in the events' order. ---- */

/* The bytes at `from` that a STEP_TERMINATED or STEP_COUNTED takes: at most `left`. */
static size_t piece_size(uint8_t step, const uint8_t *from, size_t left)
{
    size_t width = step_width(step), size = width;
    if (step == STEP_TERMINATED) {
        const uint8_t *nul = memchr(from, 0, left);
        size = nul ? (size_t)(nul - from) + 1 : left;
    } else if (step >= STEP_COUNTED) {
        size += load_u16(from);
    } else {
        while (size <= left && (width == 2 ? load_u16(from + size - 2) : load_u32(from + size - 4)))
            size += width;
    }
    return MIN(size, left);
}

static ALWAYS_INLINE void put_number(struct buffer *column, uint64_t number)
{
    uint8_t *to = column->data + column->size;
    buffer_commit(column,
                  number < 0x4000 ? store_short_varint(to, number) : store_long_varint(to, number));
}

/* Whether the type has more steps than put_fixed_steps takes. */
static bool has_later_steps(const struct encoder_type *type)
{
    return type->fixed_steps < type->layout.count;
}

/* Takes one event's steps from `first` on, as far as `rest` goes, and returns what is left. */
static NOINLINE struct bytes put_steps(struct chunk_columns *columns, const struct batch_row *row,
                                       size_t first, struct bytes rest)
{
    const struct encoder_type *type = columns->types.items[row->numbers.type];
    struct buffer *skipped = &columns->list.items[type->first_column];
    uint64_t *previous = &columns->previous.items[row->numbers.first_previous];
    size_t i = first;
    for (; i < type->layout.count; i++) {
        struct buffer *column = &skipped[1 + i];
        uint8_t step = type->layout.steps[i];
        size_t size = step_width(step);
        if (UNLIKELY(size > rest.size))
            break;
        if (step >= STEP_TERMINATED) {
            size = piece_size(step, rest.data, rest.size);
            struct buffer *store = &columns->list.items[COLUMN_PIECES];
            put_number(column, piece_enter(&columns->pieces, store, rest.data, size));
        } else if (step >= STEP_DIFFERENCE) {
            put_number(column, take_difference(load_u64(rest.data), &previous[i], size));
        } else {
            memcpy(column->data + column->size, rest.data, LARGEST_ENTRY);
            column->size += size;
        }
        rest = bytes_of(rest.data + size, rest.size - size);
    }
    skipped->data[skipped->size++] = (uint8_t)(type->layout.count - i);
    return rest;
}

/* For a batch of one type, whose steps are all fixed. */
static NOINLINE void put_like_rests(struct batch *batch, size_t count, size_t fixed_size,
                                    struct chunk_columns *columns, struct buffer *column)
{
    const uint8_t *rests = batch->payloads + fixed_size;
    struct run run = run_begin(batch, column);
    for (size_t i = 0; i < count; i++)
        run_set(&run, i,
                piece_enter(&columns->pieces, &columns->list.items[COLUMN_PIECES],
                            rests + batch->rows[i].start, batch->rows[i].size - fixed_size));
    run_end(&run, count, column);
}

static NOINLINE void find_rests(struct batch *batch, size_t count, struct chunk_columns *columns)
{
    struct encoder_type *const *types = columns->types.items;
    struct buffer *store = &columns->list.items[COLUMN_PIECES];
    for (size_t i = 0; i < count; i++) {
        const struct batch_row *row = &batch->rows[i];
        const struct encoder_type *type = types[row->numbers.type];
        struct bytes rest =
            bytes_of(batch->payloads + row->start + type->fixed_size, row->size - type->fixed_size);
        if (UNLIKELY(has_later_steps(type)))
            rest = put_steps(columns, row, type->fixed_steps, rest);
        batch->rests[i] = (uint32_t)piece_enter(&columns->pieces, store, rest.data, rest.size);
    }
}

/* ---- One type's columns ---- */

/* The events of one type. */
struct group {
    struct batch *batch;
    const uint8_t *order;
    size_t count;
    bool is_one_lane; /* and it is the whole batch, in order */
};

static ALWAYS_INLINE void put_differences(struct group group, struct buffer *column, size_t offset,
                                          uint64_t *previous, size_t width)
{
    const uint8_t *fields = group.batch->payloads + offset;
    struct run run = run_begin(group.batch, column);
    const struct batch_row *rows = group.batch->rows;
    if (group.is_one_lane) {
        uint64_t last = previous[rows[0].numbers.first_previous];
#pragma GCC unroll 4
        for (size_t i = 0; i < group.count; i++)
            run_set(&run, i, take_difference(load_u64(fields + rows[i].start), &last, width));
        previous[rows[0].numbers.first_previous] = last;
    } else {
#pragma GCC unroll 2
        for (size_t i = 0; i < group.count; i++) {
            const struct batch_row *row = &rows[group.order[i]];
            run_set(&run, i,
                    take_difference(load_u64(fields + row->start),
                                    &previous[row->numbers.first_previous], width));
        }
    }
    run_end(&run, group.count, column);
}

/* Bytes past a narrow field are covered by the next one, or lie past the column's end. */
static void put_copies(struct group group, struct buffer *column, size_t offset, size_t width)
{
    const uint8_t *fields = group.batch->payloads + offset;
    uint8_t *to = column->data + column->size;
    for (size_t i = 0; i < group.count; i++, to += width)
        memcpy(to, fields + group.batch->rows[group.order[i]].start, LARGEST_ENTRY);
    buffer_commit(column, to);
}

static void put_fixed_steps(struct group group, const struct encoder_type *type,
                            struct chunk_columns *columns)
{
    struct buffer *skipped = &columns->list.items[type->first_column];
    for (size_t i = 0, offset = 0; i < type->fixed_steps; i++) {
        uint8_t step = type->layout.steps[i];
        size_t width = step_width(step);
        uint64_t *previous = &columns->previous.items[i];
        if (step < STEP_DIFFERENCE)
            put_copies(group, &skipped[1 + i], offset, width);
        else if (width == 8)
            put_differences(group, &skipped[1 + i], offset, previous, 8);
        else if (width == 4)
            put_differences(group, &skipped[1 + i], offset, previous, 4);
        else
            put_differences(group, &skipped[1 + i], offset, previous, 2);
        offset += width;
    }
    if (!has_later_steps(type)) {
        memset(skipped->data + skipped->size, 0, group.count);
        skipped->size += group.count;
    }
}

static void put_rests(struct group group, struct buffer *column)
{
    struct run run = run_begin(group.batch, column);
#pragma GCC unroll 4
    for (size_t i = 0; i < group.count; i++)
        run_set(&run, i, group.batch->rests[group.order[i]]);
    run_end(&run, group.count, column);
}

static struct buffer *rest_column(const struct encoder_type *type, struct chunk_columns *columns)
{
    return &columns->list.items[type->first_column + 1 + type->layout.count];
}

static pk_error *put_payloads(struct batch *batch, size_t count, struct chunk_columns *columns,
                              bool is_one_lane)
{
    for (size_t i = 0; i < batch->type_count; i++) {
        const struct encoder_type *type = batch->types[i];
        TRY(make_room(&columns->list.items[type->first_column], type->layout.count + EXTRA_COLUMNS,
                      type->batch_end - type->batch_start));
    }
    bool is_uniform = batch->type_count == 1 && !has_later_steps(batch->types[0]);
    if (!is_uniform)
        find_rests(batch, count, columns);
    for (size_t i = 0; i < batch->type_count; i++) {
        const struct encoder_type *type = batch->types[i];
        struct group group = {batch, batch->order + type->batch_start,
                              type->batch_end - type->batch_start, is_one_lane};
        put_fixed_steps(group, type, columns);
        if (is_uniform)
            put_like_rests(batch, count, type->fixed_size, columns, rest_column(type, columns));
        else
            put_rests(group, rest_column(type, columns));
    }
    return NULL;
}

pk_error *batch_encode(struct batch *batch, size_t count, struct chunk_columns *columns)
{
    TRY(make_room(columns->list.items, COLUMN_TIMES + 1, count));
    TRY(put_stacks(batch, count, &columns->stacks));
    put_times(batch, count, columns);
    struct lane_numbers changes = put_lanes(batch, count, &columns->list.items[COLUMN_LANES]);
    sort_by_type(batch, count, columns->types.items, changes.type != 0);
    pk_error *error = put_payloads(batch, count, columns, changes.lane == 0);
    for (size_t i = 0; i < batch->type_count; i++)
        batch->types[i]->batch_end = 0;
    return error;
}
