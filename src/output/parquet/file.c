/* Row groups, and the footer that lists them. */
#include "output/parquet/file.h"

#include "output/parquet/column.h"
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
    struct parquet_column columns[];
};

pk_error *parquet_create(const char *path, const struct datum_column *columns, size_t count,
                         struct parquet_file **out)
{
    struct parquet_file *file = *out = calloc(1, sizeof *file + count * sizeof *file->columns);
    TRY_ALLOC(file);
    for (; file->column_count < count; file->column_count++)
        file->columns[file->column_count].spec = columns[file->column_count];
    buffer_append_string(&file->out, MAGIC);
    return staged_file_init(&file->staged, path);
}

void parquet_destroy(struct parquet_file *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < file->column_count; i++)
        parquet_column_deinit(&file->columns[i]);
    staged_file_deinit(&file->staged);
    buffer_deinit(&file->out);
    buffer_deinit(&file->groups);
    buffer_deinit(&file->labels);
    free(file);
}

static pk_error *write_group(struct parquet_file *file)
{
    size_t rows = file->columns[0].row_count, start = file->out.size;
    if (!rows)
        return NULL;
    struct thrift group = {&file->groups};
    thrift_list(&group, 1, THRIFT_STRUCT, file->column_count);
    for (size_t i = 0; i < file->column_count; i++) {
        TRY(parquet_column_encode(&file->columns[i], file->staged.size + file->out.size, &file->out,
                                  &file->groups));
        parquet_column_deinit(&file->columns[i]);
    }
    thrift_integer(&group, 2, THRIFT_I64, (int64_t)(file->out.size - start));
    thrift_integer(&group, 3, THRIFT_I64, (int64_t)rows);
    thrift_end(&group, 1);
    file->group_count++;
    file->row_count += rows;
    return staged_file_drain(&file->staged, &file->out);
}

pk_error *parquet_add(struct parquet_file *file, const struct datum *row)
{
    size_t held = 0;
    for (size_t i = 0; i < file->column_count; i++) {
        TRY(parquet_column_add(&file->columns[i], row[i]));
        held += file->columns[i].dictionary.size;
    }
    return file->columns[0].row_count == GROUP_ROWS || held > GROUP_TEXT_BYTES ? write_group(file)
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
    TRY(write_group(file));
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
