/* Rising numbers are stored as differences, and all else through a dictionary; then zstd. */
#include "output/parquet/column.h"

#include "output/parquet/thrift.h"

#include <math.h>
#include <zstd.h>

/* The numbers of parquet.thrift. */
enum {
    TYPE_INT64 = 2,
    TYPE_DOUBLE = 5,
    TYPE_BYTE_ARRAY = 6,
    OPTIONAL = 1,
    CONVERTED_UTF8 = 0,
    CONVERTED_TIMESTAMP_MICROS = 10,
    ENCODING_PLAIN = 0,
    ENCODING_RLE = 3,
    ENCODING_DELTA_BINARY_PACKED = 5,
    ENCODING_RLE_DICTIONARY = 8,
    CODEC_ZSTD = 6,
    PAGE_DATA = 0,
    PAGE_DICTIONARY = 2,
};

enum {
    LONGEST_STATISTIC = 1024,
};

void parquet_column_deinit(struct parquet_column *column)
{
    buffer_deinit(&column->presence);
    ARRAY_DEINIT(&column->numbers);
    map_deinit(&column->indexes);
    buffer_deinit(&column->dictionary);
    buffer_deinit(&column->least_text);
    buffer_deinit(&column->greatest_text);
    *column = (struct parquet_column){column->spec};
}

static struct bytes stored_bytes(const struct datum *value)
{
    return value->type == DATUM_TEXT ? value->text : bytes_of(&value->number, sizeof value->number);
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

static pk_error *find_index(struct parquet_column *column, struct datum value, int64_t *index)
{
    struct bytes key = stored_bytes(&value);
    uintptr_t number = (uintptr_t)map_get(&column->indexes, key);
    if (!number) {
        number = column->indexes.count + 1;
        TRY_ALLOC(map_put(&column->indexes, key, (void *)number));
        if (value.type == DATUM_TEXT)
            buffer_append(&column->dictionary, &(uint32_t){(uint32_t)key.size}, sizeof(uint32_t));
        buffer_append(&column->dictionary, key.data, key.size);
        TRY(note_bounds(column, value));
    }
    *index = (int64_t)number - 1;
    return NULL;
}

pk_error *parquet_column_add(struct parquet_column *column, struct datum value)
{
    size_t row = column->row_count++;
    if (row % 8 == 0)
        buffer_append_byte(&column->presence, 0);
    TRY(buffer_check(&column->presence));
    if (value.type != column->spec.type)
        return NULL;
    column->presence.data[row / 8] |= (uint8_t)(1 << row % 8);
    /* Spark cannot read nanoseconds. */
    if (value.type == DATUM_TIME)
        value.number = value.number / 1000 - (value.number % 1000 < 0);
    int64_t number = value.number;
    TRY(column->spec.ascends ? note_bounds(column, value) : find_index(column, value, &number));
    TRY_ALLOC(ARRAY_PUSH(&column->numbers, number));
    return NULL;
}

/* The header of `count` values that follow bit-packed, padded to a multiple of 8. */
static void start_packed_run(struct buffer *out, size_t count)
{
    buffer_append_varint(out, (count + 7) / 8 << 1 | 1);
}

/* In whole bytes each, which compress better than packed bits. */
static void append_indexes(const struct parquet_column *column, struct buffer *out)
{
    size_t count = column->numbers.count, distinct = column->indexes.count;
    size_t width = distinct <= 1 << 8 ? 1 : distinct <= 1 << 16 ? 2 : 3;
    buffer_append_byte(out, (uint8_t)(8 * width));
    start_packed_run(out, count);
    for (size_t i = 0; i < count || i % 8; i++)
        buffer_append(out, i < count ? &column->numbers.items[i] : &(int64_t){0}, width);
}

static void append_block(const int64_t *after, size_t count, struct buffer *out)
{
    uint64_t steps[DELTA_BLOCK] = {0}, all = 0;
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        steps[i] = (uint64_t)after[i + 1] - (uint64_t)after[i];
        least = MIN(least, (int64_t)steps[i]);
    }
    for (size_t i = 0; i < count; i++)
        all |= steps[i] -= (uint64_t)least;
    size_t width = all ? (size_t)(71 - __builtin_clzll(all)) / 8 : 0;
    buffer_append_varint(out, zigzag_encode(least));
    for (size_t first = 0; first < DELTA_BLOCK; first += DELTA_MINIBLOCK)
        buffer_append_byte(out, first < count ? (uint8_t)(8 * width) : 0);
    for (size_t i = 0; i < count || i % DELTA_MINIBLOCK; i++)
        buffer_append(out, &steps[i], width);
}

static void append_differences(const struct parquet_column *column, struct buffer *out)
{
    size_t count = column->numbers.count;
    buffer_append_varint(out, DELTA_BLOCK);
    buffer_append_varint(out, DELTA_BLOCK / DELTA_MINIBLOCK);
    buffer_append_varint(out, count);
    buffer_append_varint(out, zigzag_encode(column->numbers.items[0]));
    for (size_t done = 1; done < count; done += DELTA_BLOCK)
        append_block(&column->numbers.items[done - 1], MIN(count - done, DELTA_BLOCK), out);
}

static unsigned value_encoding(const struct parquet_column *column)
{
    return !column->numbers.count ? ENCODING_PLAIN
           : column->spec.ascends ? ENCODING_DELTA_BINARY_PACKED
                                  : ENCODING_RLE_DICTIONARY;
}

static void append_values(const struct parquet_column *column, struct buffer *out)
{
    buffer_append(out, &(uint32_t){0}, sizeof(uint32_t));
    start_packed_run(out, column->row_count);
    buffer_append(out, column->presence.data, column->presence.size);
    if (!out->failed)
        store_u32(out->data, (uint32_t)(out->size - sizeof(uint32_t)));
    if (column->numbers.count)
        (column->spec.ascends ? append_differences : append_indexes)(column, out);
}

/* Adds to *plain_size what the page would take uncompressed. */
static pk_error *append_page(const struct parquet_column *column, unsigned kind,
                             const struct buffer *content, struct buffer *out, size_t *plain_size)
{
    AUTO_BUFFER struct buffer packed = {0};
    size_t room = ZSTD_compressBound(content->size), start = out->size;
    TRY(buffer_check(content));
    TRY_ALLOC(buffer_reserve(&packed, room));
    size_t size = ZSTD_compress(packed.data, room, content->data, content->size, 3);
    TRY_ALLOC(!ZSTD_isError(size));

    struct thrift header = {out};
    thrift_integer(&header, 1, THRIFT_I32, kind);
    thrift_integer(&header, 2, THRIFT_I32, (int64_t)content->size);
    thrift_integer(&header, 3, THRIFT_I32, (int64_t)size);
    struct thrift page = thrift_struct(&header, kind == PAGE_DATA ? 5 : 7);
    if (kind == PAGE_DATA) {
        thrift_integer(&page, 1, THRIFT_I32, (int64_t)column->row_count);
        thrift_integer(&page, 2, THRIFT_I32, value_encoding(column));
        thrift_integer(&page, 3, THRIFT_I32, ENCODING_RLE);
        thrift_integer(&page, 4, THRIFT_I32, ENCODING_RLE);
    } else {
        thrift_integer(&page, 1, THRIFT_I32, (int64_t)column->indexes.count);
        thrift_integer(&page, 2, THRIFT_I32, ENCODING_PLAIN);
    }
    thrift_end(&page, 2);
    *plain_size += out->size - start + content->size;
    buffer_append(out, packed.data, size);
    return NULL;
}

static unsigned physical_type(enum datum_type type)
{
    return type == DATUM_TEXT ? TYPE_BYTE_ARRAY : type == DATUM_REAL ? TYPE_DOUBLE : TYPE_INT64;
}

static void append_statistics(const struct parquet_column *column, struct thrift *metadata)
{
    struct thrift statistics = thrift_struct(metadata, 12);
    thrift_integer(&statistics, 3, THRIFT_I64,
                   (int64_t)(column->row_count - column->numbers.count));
    struct bytes least = stored_bytes(&column->least), greatest = stored_bytes(&column->greatest);
    if (column->least.type && MAX(least.size, greatest.size) <= LONGEST_STATISTIC) {
        thrift_binary(&statistics, 5, greatest);
        thrift_binary(&statistics, 6, least);
    }
    thrift_end(&statistics, 1);
}

pk_error *parquet_column_encode(const struct parquet_column *column, uint64_t offset,
                                struct buffer *pages, struct buffer *metadata)
{
    size_t start = pages->size, plain_size = 0;
    bool has_dictionary = column->indexes.count;
    if (has_dictionary)
        TRY(append_page(column, PAGE_DICTIONARY, &column->dictionary, pages, &plain_size));
    size_t data_start = pages->size - start;
    AUTO_BUFFER struct buffer content = {0};
    append_values(column, &content);
    TRY(append_page(column, PAGE_DATA, &content, pages, &plain_size));

    struct thrift chunk = {metadata};
    thrift_integer(&chunk, 2, THRIFT_I64, (int64_t)offset);
    struct thrift about = thrift_struct(&chunk, 3);
    thrift_integer(&about, 1, THRIFT_I32, physical_type(column->spec.type));
    const unsigned encodings[] = {ENCODING_RLE, value_encoding(column), ENCODING_PLAIN};
    thrift_list(&about, 2, THRIFT_I32, 2 + has_dictionary);
    for (size_t i = 0; i < 2u + has_dictionary; i++)
        buffer_append_varint(metadata, zigzag_encode(encodings[i]));
    thrift_list(&about, 3, THRIFT_BINARY, 1);
    buffer_append_sized(metadata, bytes_of_string(column->spec.name));
    thrift_integer(&about, 4, THRIFT_I32, CODEC_ZSTD);
    thrift_integer(&about, 5, THRIFT_I64, (int64_t)column->row_count);
    thrift_integer(&about, 6, THRIFT_I64, (int64_t)plain_size);
    thrift_integer(&about, 7, THRIFT_I64, (int64_t)(pages->size - start));
    thrift_integer(&about, 9, THRIFT_I64, (int64_t)(offset + data_start));
    if (has_dictionary)
        thrift_integer(&about, 11, THRIFT_I64, (int64_t)offset);
    append_statistics(column, &about);
    thrift_end(&about, 2);
    return NULL;
}

void parquet_column_describe(const struct datum_column *spec, struct buffer *out)
{
    struct thrift element = {out};
    thrift_integer(&element, 1, THRIFT_I32, physical_type(spec->type));
    thrift_integer(&element, 3, THRIFT_I32, OPTIONAL);
    thrift_binary(&element, 4, bytes_of_string(spec->name));
    if (spec->type == DATUM_TEXT) {
        thrift_integer(&element, 6, THRIFT_I32, CONVERTED_UTF8);
    } else if (spec->type == DATUM_TIME) {
        thrift_integer(&element, 6, THRIFT_I32, CONVERTED_TIMESTAMP_MICROS);
        /* LogicalType.TIMESTAMP, in UTC, with the unit MICROS. */
        struct thrift logical = thrift_struct(&element, 10), time = thrift_struct(&logical, 8);
        thrift_field(&time, 1, THRIFT_TRUE);
        struct thrift unit = thrift_struct(&time, 2), micros = thrift_struct(&unit, 2);
        thrift_end(&micros, 4);
    }
    thrift_end(&element, 1);
}
