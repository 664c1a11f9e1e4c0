/* Collects a column's values as runs, with a dictionary while that pays. */
#include "output/parquet/column.h"

#include "base/cleanup.h"

#include <math.h>

enum {
    TRIAL_ROWS = 4096 /* if nearly all of these have texts of their own, the rest will too */
};

void parquet_column_clear(struct parquet_column *column)
{
    column->runs.count = 0;
    map_deinit(&column->indexes);
    buffer_clear(&column->values);
    column->is_plain = false;
    column->least = column->greatest = (struct datum){DATUM_NULL};
}

void parquet_column_deinit(struct parquet_column *column)
{
    ARRAY_DEINIT(&column->runs);
    map_deinit(&column->indexes);
    buffer_deinit(&column->values);
    buffer_deinit(&column->least_text);
    buffer_deinit(&column->greatest_text);
}

static int compare(const struct datum *a, const struct datum *b)
{
    if (a->type != DATUM_TEXT)
        return a->type == DATUM_REAL ? COMPARE(a->real, b->real) : COMPARE(a->number, b->number);
    size_t common = MIN(a->text.size, b->text.size);
    int order = common ? memcmp(a->text.data, b->text.data, common) : 0;
    return order ? order : COMPARE(a->text.size, b->text.size);
}

static pk_error *widen(struct datum *bound, struct buffer *text, struct datum value, int direction)
{
    if (bound->type && direction * compare(&value, bound) <= 0)
        return NULL;
    *bound = value;
    if (value.type != DATUM_TEXT)
        return NULL;
    buffer_clear(text);
    buffer_append(text, value.text.data, value.text.size);
    bound->text = buffer_bytes(text);
    return buffer_check(text);
}

static pk_error *note_bounds(struct parquet_column *column, struct datum value)
{
    if (value.type == DATUM_REAL && isnan(value.real))
        return NULL;
    TRY(widen(&column->least, &column->least_text, value, -1));
    return widen(&column->greatest, &column->greatest_text, value, 1);
}

static void append_stored(struct buffer *out, const struct datum *value)
{
    struct bytes bytes = parquet_bytes_of(value);
    if (value->type == DATUM_TEXT)
        buffer_append(out, &(uint32_t){(uint32_t)bytes.size}, sizeof(uint32_t));
    buffer_append(out, bytes.data, bytes.size);
}

static NOINLINE pk_error *find_index(struct parquet_column *column, const struct datum *value,
                                     int64_t *index)
{
    struct bytes key = parquet_bytes_of(value);
    uintptr_t number = (uintptr_t)map_get(&column->indexes, key);
    if (!number) {
        number = column->indexes.count + 1;
        TRY_ALLOC(map_put(&column->indexes, key, (void *)number));
        append_stored(&column->values, value);
        TRY(buffer_check(&column->values));
        TRY(note_bounds(column, *value));
    }
    *index = (int64_t)number - 1;
    return NULL;
}

/* Replaces the dictionary with the text of each row before this one. */
static NOINLINE pk_error *make_plain(struct parquet_column *column, size_t row)
{
    AUTO_BUFFER struct buffer dictionary = {0};
    buffer_append(&dictionary, column->values.data, column->values.size);
    AUTO_FREE size_t *starts = calloc(column->indexes.count + 1, sizeof *starts);
    TRY_ALLOC(starts && !dictionary.failed);
    for (size_t i = 0; i < column->indexes.count; i++)
        starts[i + 1] = starts[i] + sizeof(uint32_t) + load_u32(dictionary.data + starts[i]);
    buffer_clear(&column->values);
    for (size_t i = 0; i < column->runs.count; i++) {
        const struct parquet_run *run = &column->runs.items[i];
        const size_t *start = &starts[run->number];
        for (size_t left = run->is_null ? 0 : parquet_run_length(column, i, row); left; left--)
            buffer_append(&column->values, dictionary.data + start[0], start[1] - start[0]);
    }
    map_deinit(&column->indexes);
    column->is_plain = true;
    /* Bounds would cost two comparisons a row, and be too wide to rule anything out. */
    column->least = column->greatest = (struct datum){DATUM_NULL};
    return buffer_check(&column->values);
}

pk_error *parquet_column_set(struct parquet_column *column, size_t row, const struct datum *value)
{
    bool is_null = value->type != column->spec.type;
    if (UNLIKELY(row == TRIAL_ROWS) && column->spec.type == DATUM_TEXT &&
        column->indexes.count > TRIAL_ROWS - TRIAL_ROWS / 8)
        TRY(make_plain(column, row));
    /* Spark cannot read nanoseconds. */
    int64_t number = value->type == DATUM_TIME ? value->number / 1000 - (value->number % 1000 < 0)
                                               : value->number;
    if (is_null) {
        number = 0;
    } else if (column->is_plain) {
        number = 0;
        append_stored(&column->values, value);
        TRY(buffer_check(&column->values));
    } else if (!column->spec.ascends) {
        struct datum stored = *value;
        if (value->type == DATUM_TIME)
            stored.number = number;
        int64_t index;
        TRY(find_index(column, &stored, &index));
        number = index;
    }
    const struct parquet_run *last = row ? &column->runs.items[column->runs.count - 1] : NULL;
    if (last && last->number == number && last->is_null == is_null)
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(&column->runs, column->runs.count + 1) && column->runs.items);
    struct parquet_run *run = &column->runs.items[column->runs.count++];
    run->number = number;
    run->first_row = (uint32_t)row;
    run->is_null = is_null;
    return NULL;
}
