/* Reads columns back, in only the encodings of pages.c: one page of whole bytes for each. */
#include "output/parquet/reading.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "output/parquet/pages.h"
#include "output/parquet/thrift.h"

#include <errno.h>
#include <fcntl.h>
#include <zstd.h>

enum {
    LARGEST_PART = 256 << 20,
    MOST_ROWS = 1 << 24,
};

static pk_error *read_part(int fd, const char *path, int64_t offset, int64_t size,
                           struct buffer *out)
{
    if (offset < 0 || size < 0 || size > LARGEST_PART)
        return error_new("%s: it is not a Parquet file from pikes", path);
    buffer_clear(out);
    TRY_ALLOC(buffer_reserve(out, (size_t)size + 1));
    return file_read_at(fd, path, (uint64_t)offset, out->data, (size_t)size, &out->size);
}

static struct cursor footer_of(const struct parquet_reading *file)
{
    return cursor_over(buffer_bytes(&file->footer), file->path, 0);
}

pk_error *parquet_reading_init(struct parquet_reading *file, const char *path)
{
    file->path = path;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(errno, "%s", path);
    /* The footer's size, and the magic. */
    int64_t tail = lseek(fd, 0, SEEK_END) - 8, rows;
    TRY(read_part(fd, path, tail, 8, &file->footer));
    uint32_t size;
    struct cursor in = footer_of(file);
    TRY(CURSOR_READ(&in, &size));
    TRY(read_part(fd, path, tail - size, size, &file->footer));
    TRY(thrift_read_integer(footer_of(file), 3, &rows));
    file->row_count = (uint64_t)rows;
    uint64_t count;
    TRY(thrift_read_list(footer_of(file), 4, &in, &count));
    while (count--) {
        TRY_ALLOC(ARRAY_PUSH(&file->groups, in));
        TRY(thrift_skip_struct(&in));
    }
    return NULL;
}

void parquet_reading_deinit(struct parquet_reading *file)
{
    buffer_deinit(&file->footer);
    ARRAY_DEINIT(&file->groups);
}

pk_error *parquet_read_label(const struct parquet_reading *file, const char *key, struct bytes *out)
{
    *out = bytes_of("", 0);
    struct cursor in;
    uint64_t count;
    TRY(thrift_read_list(footer_of(file), 5, &in, &count));
    while (count--) {
        struct bytes found;
        TRY(thrift_read_binary(in, 1, &found));
        if (bytes_equal(found, bytes_of_string(key)))
            return thrift_read_binary(in, 2, out);
        TRY(thrift_skip_struct(&in));
    }
    return NULL;
}

/* Sets *out at its ColumnMetaData. */
static pk_error *find_column(const struct parquet_reading *file, size_t group, const char *column,
                             struct cursor *out)
{
    struct cursor in, path;
    uint64_t count = 0, names;
    if (group < file->groups.count)
        TRY(thrift_read_list(file->groups.items[group], 1, &in, &count));
    while (count--) {
        struct bytes name;
        TRY(thrift_read_struct(in, 3, out));
        TRY(thrift_read_list(*out, 3, &path, &names));
        TRY(cursor_sized(&path, &name));
        if (bytes_equal(name, bytes_of_string(column)))
            return NULL;
        TRY(thrift_skip_struct(&in));
    }
    return error_new("%s: it has no column %s", file->path, column);
}

static pk_error *read_bound(struct cursor statistics, unsigned field, int64_t *out)
{
    struct bytes value;
    TRY(thrift_read_binary(statistics, field, &value));
    struct cursor in = cursor_over(value, statistics.name, 0);
    return CURSOR_READ(&in, out);
}

pk_error *parquet_read_bounds(const struct parquet_reading *file, size_t group, const char *column,
                              int64_t *least, int64_t *greatest)
{
    struct cursor about, statistics;
    TRY(find_column(file, group, column, &about));
    TRY(thrift_read_struct(about, 12, &statistics));
    TRY(read_bound(statistics, 5, greatest));
    return read_bound(statistics, 6, least);
}

static pk_error *read_page(struct cursor *in, struct buffer *out)
{
    int64_t size, stored_size;
    struct bytes stored;
    TRY(thrift_read_integer(*in, 2, &size));
    TRY(thrift_read_integer(*in, 3, &stored_size));
    TRY(thrift_skip_struct(in));
    TRY(cursor_take(in, (uint64_t)stored_size, &stored));
    if (size < 0 || size > LARGEST_PART)
        return cursor_error(in, "a page is too large");
    TRY_ALLOC(buffer_reserve(out, (size_t)size + 1));
    if (ZSTD_decompress(out->data, (size_t)size, stored.data, stored.size) != (size_t)size)
        return cursor_error(in, "a page is damaged");
    out->size = (size_t)size;
    return NULL;
}

static pk_error *read_packed(struct cursor *in, uint8_t bits, uint64_t *out)
{
    *out = 0;
    if (bits % 8 || bits > 64)
        return cursor_error(in, "a page was not written by pikes");
    return cursor_copy(in, out, bits / 8);
}

static pk_error *read_differences(struct cursor *in, int64_t *out, size_t count)
{
    uint64_t value, least = 0, step;
    /* The sizes of blocks and the count are known, and the first value comes last. */
    for (int i = 0; i < 4; i++)
        TRY(cursor_varint(in, &value));
    out[0] = zigzag_decode(value);
    uint8_t widths[DELTA_BLOCK / DELTA_MINIBLOCK];
    for (size_t i = 0; i + 1 < count; i++) {
        if (i % DELTA_BLOCK == 0) {
            TRY(cursor_varint(in, &least));
            TRY(CURSOR_READ(in, &widths));
        }
        TRY(read_packed(in, widths[i % DELTA_BLOCK / DELTA_MINIBLOCK], &step));
        out[i + 1] = (int64_t)((uint64_t)out[i] + (uint64_t)zigzag_decode(least) + step);
    }
    return NULL;
}

static pk_error *read_indexed(struct cursor *in, struct bytes dictionary, int64_t *out,
                              size_t count)
{
    uint8_t width;
    uint64_t run, index;
    TRY(CURSOR_READ(in, &width));
    TRY(cursor_varint(in, &run));
    for (size_t i = 0; i < count; i++) {
        TRY(read_packed(in, width, &index));
        if (index >= dictionary.size / sizeof *out)
            return cursor_error(in, "an index is outside its dictionary");
        out[i] = (int64_t)load_u64(dictionary.data + index * sizeof *out);
    }
    return NULL;
}

static pk_error *read_values(struct cursor in, struct bytes dictionary, parquet_numbers *out)
{
    uint32_t size;
    uint64_t run;
    struct bytes presence;
    TRY(CURSOR_READ(&in, &size));
    TRY(cursor_varint(&in, &run));
    TRY(cursor_take(&in, (out->count + 7) / 8, &presence));
    size_t count = 0;
    for (size_t row = 0; row < out->count; row++)
        count += presence.data[row / 8] >> row % 8 & 1;
    if (count)
        TRY(dictionary.size ? read_indexed(&in, dictionary, out->items, count)
                            : read_differences(&in, out->items, count));
    for (size_t row = out->count; row-- > 0;)
        out->items[row] = presence.data[row / 8] >> row % 8 & 1 ? out->items[--count] : 0;
    return NULL;
}

pk_error *parquet_read_column(const struct parquet_reading *file, size_t group, const char *column,
                              parquet_numbers *out)
{
    struct cursor about;
    int64_t rows, size, data_offset, dictionary_offset;
    TRY(find_column(file, group, column, &about));
    TRY(thrift_read_integer(about, 5, &rows));
    TRY(thrift_read_integer(about, 7, &size));
    TRY(thrift_read_integer(about, 9, &data_offset));
    TRY(thrift_read_integer(about, 11, &dictionary_offset));
    if (rows < 0 || rows > MOST_ROWS)
        return cursor_error(&about, "a row group is too large");
    AUTO_CLOSE int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(errno, "%s", file->path);
    AUTO_BUFFER struct buffer pages = {0};
    AUTO_BUFFER struct buffer dictionary = {0};
    AUTO_BUFFER struct buffer values = {0};
    int64_t offset = dictionary_offset ? dictionary_offset : data_offset;
    TRY(read_part(fd, file->path, offset, size, &pages));
    struct cursor in = cursor_over(buffer_bytes(&pages), file->path, (uint64_t)offset);
    if (dictionary_offset)
        TRY(read_page(&in, &dictionary));
    TRY(read_page(&in, &values));
    TRY_ALLOC(ARRAY_RESERVE(out, (size_t)rows));
    out->count = (size_t)rows;
    return read_values(cursor_over(buffer_bytes(&values), file->path, 0), buffer_bytes(&dictionary),
                       out);
}
