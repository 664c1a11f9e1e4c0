/* Writes a Parquet file's row groups, and the footer that lists them. */
#include "output/parquet/file.h"

#include "base/thread.h"
#include "output/parquet/pages.h"
#include "output/parquet/thrift.h"

#define MAGIC "PAR1"

enum {
    GROUP_ROWS = 1 << 17,
    GROUP_TEXT_BYTES = 16 << 20
};

struct parquet_file {
    struct staged_file staged;
    struct buffer out;
    struct buffer groups; /* a RowGroup for each that is written */
    size_t group_count;
    struct buffer labels; /* a KeyValue for each */
    size_t label_count;
    uint64_t row_count;
    size_t column_count;

    /* The row group that is being filled. */
    struct parquet_column *filling;
    size_t filled_rows;
    size_t held_bytes;
    uint64_t due; /* a bit for each column that needs the next value, changed or not */

    /* The one before. While it is encoded, that thread also has `out` and `groups`. */
    struct parquet_column *full;
    size_t full_rows;
    struct parquet_encoder encoder;
    bool has_thread;
    pthread_t thread;

    struct parquet_column columns[]; /* of both */
};

pk_error *parquet_create(const char *path, const struct datum_column *columns, size_t count,
                         struct parquet_file **out)
{
    struct parquet_file *file = *out = calloc(1, sizeof *file + 2 * count * sizeof *file->columns);
    TRY_ALLOC(file);
    file->column_count = count;
    file->filling = file->columns;
    file->full = file->columns + count;
    file->due = UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        file->filling[i].spec = file->full[i].spec = columns[i];
    buffer_append_string(&file->out, MAGIC);
    return staged_file_init(&file->staged, path);
}

static pk_error *join_encoder(struct parquet_file *file)
{
    void *error = NULL;
    if (file->has_thread)
        pthread_join(file->thread, &error);
    file->has_thread = false;
    return error;
}

static void free_columns(struct parquet_file *file)
{
    for (size_t i = 0; i < 2 * file->column_count; i++)
        parquet_column_deinit(&file->columns[i]);
    parquet_encoder_deinit(&file->encoder);
}

void parquet_destroy(struct parquet_file *file)
{
    if (!file)
        return;
    error_destroy(join_encoder(file));
    free_columns(file);
    staged_file_deinit(&file->staged);
    buffer_deinit(&file->out);
    buffer_deinit(&file->groups);
    buffer_deinit(&file->labels);
    free(file);
}

static pk_error *encode_group(struct parquet_file *file)
{
    size_t start = file->out.size;
    struct thrift group = {&file->groups};
    thrift_list(&group, 1, THRIFT_STRUCT, file->column_count);
    for (size_t i = 0; i < file->column_count; i++) {
        TRY(parquet_column_encode(&file->full[i], file->full_rows, &file->encoder,
                                  file->staged.size + file->out.size, &file->out, &file->groups));
        parquet_column_clear(&file->full[i]);
    }
    thrift_integer(&group, 2, THRIFT_I64, (int64_t)(file->out.size - start));
    thrift_integer(&group, 3, THRIFT_I64, (int64_t)file->full_rows);
    thrift_end(&group, 1);
    return NULL;
}

static void *run_encoder(void *file)
{
    return encode_group(file);
}

/* Writes the group before, and encodes this one: meanwhile, if more rows are to come. */
static NOINLINE pk_error *end_group(struct parquet_file *file, bool is_last)
{
    TRY(join_encoder(file));
    TRY(staged_file_drain(&file->staged, &file->out));
    if (!file->filled_rows)
        return NULL;
    struct parquet_column *empty = file->full;
    file->full = file->filling;
    file->full_rows = file->filled_rows;
    file->filling = empty;
    file->filled_rows = file->held_bytes = 0;
    file->due = UINT64_MAX;
    file->group_count++;
    file->row_count += file->full_rows;
    if (!is_last && has_other_processors()) {
        pk_error *error = start_quiet_thread(&file->thread, run_encoder, file);
        file->has_thread = !error;
        error_destroy(error);
    }
    return file->has_thread ? NULL : encode_group(file);
}

pk_error *parquet_add(struct parquet_file *file, const struct datum *row, uint64_t changed)
{
    changed = (changed | file->due) & UINT64_MAX >> (64 - file->column_count);
    file->due = 0;
    for (; changed; changed &= changed - 1) {
        size_t i = (size_t)__builtin_ctzll(changed);
        struct parquet_column *column = &file->filling[i];
        file->held_bytes -= column->values.size;
        TRY(parquet_column_set(column, file->filled_rows, &row[i]));
        file->held_bytes += column->values.size;
        file->due |= (uint64_t)column->is_plain << i;
    }
    return ++file->filled_rows == GROUP_ROWS || file->held_bytes > GROUP_TEXT_BYTES
               ? end_group(file, false)
               : NULL;
}

void parquet_label(struct parquet_file *file, const char *key, const char *value)
{
    struct thrift pair = {&file->labels};
    thrift_binary(&pair, 1, bytes_of_string(key));
    thrift_binary(&pair, 2, bytes_of_string(value));
    thrift_end(&pair, 1);
    file->label_count++;
}

static void append_footer(const struct parquet_file *file, struct buffer *out)
{
    struct thrift footer = {out}, root = {out};
    thrift_integer(&footer, 1, THRIFT_I32, 1);
    thrift_list(&footer, 2, THRIFT_STRUCT, 1 + file->column_count);
    thrift_binary(&root, 4, bytes_of_string("schema"));
    thrift_integer(&root, 5, THRIFT_I32, (int64_t)file->column_count);
    thrift_end(&root, 1);
    for (size_t i = 0; i < file->column_count; i++)
        parquet_column_describe(&file->columns[i].spec, out);
    thrift_integer(&footer, 3, THRIFT_I64, (int64_t)file->row_count);
    thrift_list(&footer, 4, THRIFT_STRUCT, file->group_count);
    buffer_append(out, file->groups.data, file->groups.size);
    if (file->label_count) {
        thrift_list(&footer, 5, THRIFT_STRUCT, file->label_count);
        buffer_append(out, file->labels.data, file->labels.size);
    }
    thrift_binary(&footer, 6, bytes_of_string("pikes version " PIKES_VERSION " (build 0)"));
    /* Readers trust the statistics only of columns that are said to have their type's order. */
    thrift_list(&footer, 7, THRIFT_STRUCT, file->column_count);
    for (size_t i = 0; i < file->column_count; i++) {
        struct thrift order = {out}, by_type = thrift_struct(&order, 1);
        thrift_end(&by_type, 2);
    }
    thrift_end(&footer, 1);
}

pk_error *parquet_finish(struct parquet_file *file)
{
    TRY(end_group(file, true));
    free_columns(file);
    TRY(buffer_check(&file->groups));
    TRY(buffer_check(&file->labels));
    size_t start = file->out.size;
    append_footer(file, &file->out);
    uint32_t size = (uint32_t)(file->out.size - start);
    buffer_append(&file->out, &size, sizeof size);
    buffer_append_string(&file->out, MAGIC);
    return staged_file_drain(&file->staged, &file->out);
}

pk_error *parquet_commit(struct parquet_file *file)
{
    return staged_file_commit(&file->staged);
}
