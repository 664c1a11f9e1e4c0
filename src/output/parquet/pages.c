/* Encodes pages: rising numbers as differences, and most else through a dictionary; then zstd. */
#include "output/parquet/pages.h"

#include "output/parquet/thrift.h"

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
    ZSTD_LEVEL = 3,
    PLAIN_ZSTD_LEVEL = 1 /* such texts are most of the bytes, and gain nothing from more */
};

/* One column on its way to being pages. */
struct encoding {
    const struct parquet_column *column;
    struct parquet_encoder *encoder;
    size_t row_count;
    size_t value_count; /* of the rows that are not null */
    struct datum least, greatest;
    size_t plain_size; /* what its pages would take uncompressed */
};

void parquet_encoder_deinit(struct parquet_encoder *encoder)
{
    ZSTD_freeCCtx(encoder->compressor);
    ARRAY_DEINIT(&encoder->numbers);
    buffer_deinit(&encoder->content);
    buffer_deinit(&encoder->packed);
    *encoder = (struct parquet_encoder){0};
}

static size_t values_in_run(const struct encoding *encoding, size_t index)
{
    const struct parquet_column *column = encoding->column;
    return column->runs.items[index].is_null
               ? 0
               : parquet_run_length(column, index, encoding->row_count);
}

/* The header of `count` values that follow bit-packed, padded to a multiple of 8. */
static void start_packed_run(struct buffer *out, size_t count)
{
    buffer_append_varint(out, (count + 7) / 8 << 1 | 1);
}

static void set_bits(uint8_t *bits, size_t from, size_t to)
{
    for (; from < to && from % 8; from++)
        bits[from / 8] |= (uint8_t)(1 << from % 8);
    for (; from < to && to % 8; to--)
        bits[(to - 1) / 8] |= (uint8_t)(1 << (to - 1) % 8);
    memset(bits + from / 8, 0xff, (to - from) / 8);
}

/* A bit for each row that is not null, after their size. It counts those rows. */
static pk_error *append_presence(struct encoding *encoding, struct buffer *out)
{
    const struct parquet_column *column = encoding->column;
    size_t size = (encoding->row_count + 7) / 8;
    buffer_append(out, &(uint32_t){0}, sizeof(uint32_t));
    start_packed_run(out, encoding->row_count);
    uint8_t *bits = buffer_reserve(out, size);
    TRY_ALLOC(bits && !out->failed);
    memset(bits, 0, size);
    for (size_t i = 0; i < column->runs.count;) {
        size_t first = column->runs.items[i].first_row;
        while (i < column->runs.count && !column->runs.items[i].is_null)
            i++;
        size_t end =
            i < column->runs.count ? column->runs.items[i++].first_row : encoding->row_count;
        set_bits(bits, first, end);
        encoding->value_count += end - first;
    }
    out->size += size;
    store_u32(out->data, (uint32_t)(out->size - sizeof(uint32_t)));
    return NULL;
}

/* In whole bytes each, which compress better than packed bits. */
static pk_error *append_indexes(const struct encoding *encoding, struct buffer *out)
{
    const struct parquet_column *column = encoding->column;
    size_t distinct = column->indexes.count;
    size_t width = distinct <= 1 << 8 ? 1 : distinct <= 1 << 16 ? 2 : 3;
    size_t size = (encoding->value_count + 7) / 8 * 8 * width;
    buffer_append_byte(out, (uint8_t)(8 * width));
    start_packed_run(out, encoding->value_count);
    uint8_t *to = buffer_reserve(out, size + sizeof(uint32_t));
    TRY_ALLOC(to);
    memset(to, 0, size);
    for (size_t i = 0; distinct > 1 && i < column->runs.count; i++) {
        for (size_t left = values_in_run(encoding, i); left; left--, to += width)
            store_u32(to, (uint32_t)column->runs.items[i].number);
    }
    out->size += size;
    return NULL;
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
    uint8_t *to = buffer_reserve(out, sizeof steps);
    if (!to)
        return;
    for (size_t i = 0; i < count || i % DELTA_MINIBLOCK; i++, to += width)
        store_u64(to, steps[i]);
    buffer_commit(out, to);
}

/* It also finds the bounds. */
static pk_error *append_differences(struct encoding *encoding, struct buffer *out)
{
    const struct parquet_column *column = encoding->column;
    size_t count = 0;
    TRY_ALLOC(ARRAY_RESERVE(&encoding->encoder->numbers, encoding->value_count));
    int64_t *numbers = encoding->encoder->numbers.items, least = INT64_MAX, greatest = INT64_MIN;
    for (size_t i = 0; i < column->runs.count; i++) {
        int64_t number = column->runs.items[i].number;
        for (size_t left = values_in_run(encoding, i); left; left--) {
            numbers[count++] = number;
            least = MIN(least, number);
            greatest = MAX(greatest, number);
        }
    }
    encoding->least = (struct datum){column->spec.type, .number = least};
    encoding->greatest = (struct datum){column->spec.type, .number = greatest};
    buffer_append_varint(out, DELTA_BLOCK);
    buffer_append_varint(out, DELTA_BLOCK / DELTA_MINIBLOCK);
    buffer_append_varint(out, count);
    buffer_append_varint(out, zigzag_encode(numbers[0]));
    for (size_t done = 1; done < count; done += DELTA_BLOCK)
        append_block(&numbers[done - 1], MIN(count - done, DELTA_BLOCK), out);
    return NULL;
}

static unsigned value_encoding(const struct encoding *encoding)
{
    return !encoding->value_count || encoding->column->is_plain ? ENCODING_PLAIN
           : encoding->column->spec.ascends                     ? ENCODING_DELTA_BINARY_PACKED
                                                                : ENCODING_RLE_DICTIONARY;
}

static pk_error *append_values(struct encoding *encoding, struct buffer *out)
{
    TRY(append_presence(encoding, out));
    switch (value_encoding(encoding)) {
    case ENCODING_DELTA_BINARY_PACKED:
        return append_differences(encoding, out);
    case ENCODING_RLE_DICTIONARY:
        return append_indexes(encoding, out);
    default:
        buffer_append(out, encoding->column->values.data, encoding->column->values.size);
        return NULL;
    }
}

static pk_error *append_page(struct encoding *encoding, unsigned kind, const struct buffer *content,
                             struct buffer *out)
{
    const struct parquet_column *column = encoding->column;
    struct parquet_encoder *encoder = encoding->encoder;
    size_t room = ZSTD_compressBound(content->size), start = out->size;
    TRY(buffer_check(content));
    uint8_t *packed = buffer_reserve(&encoder->packed, room);
    TRY_ALLOC(packed && (encoder->compressor || (encoder->compressor = ZSTD_createCCtx())));
    size_t size = ZSTD_compressCCtx(encoder->compressor, packed, room, content->data, content->size,
                                    column->is_plain ? PLAIN_ZSTD_LEVEL : ZSTD_LEVEL);
    TRY_ALLOC(!ZSTD_isError(size));

    struct thrift header = {out};
    thrift_integer(&header, 1, THRIFT_I32, kind);
    thrift_integer(&header, 2, THRIFT_I32, (int64_t)content->size);
    thrift_integer(&header, 3, THRIFT_I32, (int64_t)size);
    struct thrift page = thrift_struct(&header, kind == PAGE_DATA ? 5 : 7);
    if (kind == PAGE_DATA) {
        thrift_integer(&page, 1, THRIFT_I32, (int64_t)encoding->row_count);
        thrift_integer(&page, 2, THRIFT_I32, value_encoding(encoding));
        thrift_integer(&page, 3, THRIFT_I32, ENCODING_RLE);
        thrift_integer(&page, 4, THRIFT_I32, ENCODING_RLE);
    } else {
        thrift_integer(&page, 1, THRIFT_I32, (int64_t)column->indexes.count);
        thrift_integer(&page, 2, THRIFT_I32, ENCODING_PLAIN);
    }
    thrift_end(&page, 2);
    encoding->plain_size += out->size - start + content->size;
    buffer_append(out, packed, size);
    return NULL;
}

static unsigned physical_type(enum datum_type type)
{
    return type == DATUM_TEXT ? TYPE_BYTE_ARRAY : type == DATUM_REAL ? TYPE_DOUBLE : TYPE_INT64;
}

static void append_statistics(const struct encoding *encoding, struct thrift *metadata)
{
    struct thrift statistics = thrift_struct(metadata, 12);
    thrift_integer(&statistics, 3, THRIFT_I64,
                   (int64_t)(encoding->row_count - encoding->value_count));
    struct bytes least = parquet_bytes_of(&encoding->least);
    struct bytes greatest = parquet_bytes_of(&encoding->greatest);
    if (encoding->least.type && MAX(least.size, greatest.size) <= LONGEST_STATISTIC) {
        thrift_binary(&statistics, 5, greatest);
        thrift_binary(&statistics, 6, least);
    }
    thrift_end(&statistics, 1);
}

pk_error *parquet_column_encode(const struct parquet_column *column, size_t row_count,
                                struct parquet_encoder *encoder, uint64_t offset,
                                struct buffer *pages, struct buffer *metadata)
{
    struct encoding *encoding = &(struct encoding){.column = column,
                                                   .encoder = encoder,
                                                   .row_count = row_count,
                                                   .least = column->least,
                                                   .greatest = column->greatest};
    size_t start = pages->size;
    bool has_dictionary = column->indexes.count;
    if (has_dictionary)
        TRY(append_page(encoding, PAGE_DICTIONARY, &column->values, pages));
    size_t data_start = pages->size - start;
    buffer_clear(&encoder->content);
    TRY(append_values(encoding, &encoder->content));
    TRY(append_page(encoding, PAGE_DATA, &encoder->content, pages));

    struct thrift chunk = {metadata};
    thrift_integer(&chunk, 2, THRIFT_I64, (int64_t)offset);
    struct thrift about = thrift_struct(&chunk, 3);
    thrift_integer(&about, 1, THRIFT_I32, physical_type(column->spec.type));
    const unsigned encodings[] = {ENCODING_RLE, value_encoding(encoding), ENCODING_PLAIN};
    thrift_list(&about, 2, THRIFT_I32, 2 + has_dictionary);
    for (size_t i = 0; i < 2u + has_dictionary; i++)
        buffer_append_varint(metadata, zigzag_encode(encodings[i]));
    thrift_list(&about, 3, THRIFT_BINARY, 1);
    buffer_append_sized(metadata, bytes_of_string(column->spec.name));
    thrift_integer(&about, 4, THRIFT_I32, CODEC_ZSTD);
    thrift_integer(&about, 5, THRIFT_I64, (int64_t)encoding->row_count);
    thrift_integer(&about, 6, THRIFT_I64, (int64_t)encoding->plain_size);
    thrift_integer(&about, 7, THRIFT_I64, (int64_t)(pages->size - start));
    thrift_integer(&about, 9, THRIFT_I64, (int64_t)(offset + data_start));
    if (has_dictionary)
        thrift_integer(&about, 11, THRIFT_I64, (int64_t)offset);
    append_statistics(encoding, &about);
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
