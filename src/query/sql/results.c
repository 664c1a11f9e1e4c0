/* Prints a query's rows. Text is aligned to the first rows, so that memory stays small. */
#include "query/sql/results.h"

#include "base/arena.h"
#include "base/columns.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/json.h"
#include "base/number.h"
#include "query/sql/wide.h"

#include <math.h>

enum {
    MEASURED_ROWS = 1000,
    WIDEST_PADDING = 60,
    FLUSH_SIZE = 64 << 10
};

struct result_column {
    const char *name;
    const char *key; /* in JSON */
    size_t width;
    bool is_number;
};

struct results {
    sqlite3_stmt *statement;
    int count; /* of columns */
    size_t row_count;
    struct buffer out;
    struct buffer cells; /* of text that is not yet aligned, each with a NUL after it */
    struct result_column *columns;
    struct arena arena;
};

static void results_deinit(struct results *results)
{
    buffer_deinit(&results->out);
    buffer_deinit(&results->cells);
    arena_deinit(&results->arena);
}

static struct bytes column_bytes(sqlite3_stmt *statement, int column)
{
    const void *data = sqlite3_column_blob(statement, column);
    return bytes_of(data, (size_t)sqlite3_column_bytes(statement, column));
}

static void append_text(struct buffer *out, struct bytes text, enum escape_style style)
{
    AUTO_BUFFER struct buffer room = {0};
    struct bytes plain = wide_restore(text, &room);
    if (wide_is_integer(text))
        buffer_append(out, plain.data, plain.size);
    else
        escape_append(out, plain, style);
    out->failed |= room.failed;
}

static bool is_number(sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);
    return type == SQLITE_INTEGER ||
           (type == SQLITE_TEXT && wide_is_integer(column_bytes(statement, column))) ||
           (type == SQLITE_FLOAT && isfinite(sqlite3_column_double(statement, column)));
}

static void append_value(struct buffer *out, sqlite3_stmt *statement, int column,
                         enum escape_style style)
{
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_INTEGER) {
        append_signed(out, sqlite3_column_int64(statement, column));
    } else if (type == SQLITE_FLOAT && style == ESCAPE_TERMINAL) {
        buffer_printf(out, "%.12g", sqlite3_column_double(statement, column));
    } else if (type == SQLITE_FLOAT) {
        append_real(out, sqlite3_column_double(statement, column), false);
    } else if (type != SQLITE_NULL) {
        struct bytes value = column_bytes(statement, column);
        if (type == SQLITE_BLOB)
            append_hex_bytes(out, value);
        else
            append_text(out, value, style);
    }
}

static pk_error *name_columns(struct results *results, sqlite3_stmt *names)
{
    AUTO_BUFFER struct buffer room = {0};
    TRY_ALLOC(results->columns =
                  ARENA_NEW(&results->arena, struct result_column, (size_t)results->count + 1));
    for (int i = 0; i < results->count; i++) {
        const char *given = sqlite3_column_name(names, i);
        struct bytes name = wide_restore(bytes_of_string(given ? given : ""), &room);
        TRY(buffer_check(&room));
        struct result_column *column = &results->columns[i];
        TRY_ALLOC(column->name = arena_copy(&results->arena, name.data, name.size));
        /* A reader keeps only one value for a key, so a second column `pid` becomes `pid_2`. */
        unsigned number = 1;
        for (int other = 0; other < i; other++)
            number += strcmp(results->columns[other].name, column->name) == 0;
        TRY_ALLOC(column->key = number > 1
                                    ? arena_printf(&results->arena, "%s_%u", column->name, number)
                                    : column->name);
    }
    return NULL;
}

/* The header if `is_header`, else the current row. */
static void add_csv(struct results *results, bool is_header)
{
    for (int i = 0; i < results->count; i++) {
        if (is_header)
            escape_append(&results->out, bytes_of_string(results->columns[i].name), ESCAPE_CSV);
        else
            append_value(&results->out, results->statement, i, ESCAPE_CSV);
        buffer_append_string(&results->out, i + 1 < results->count ? "," : "\r\n");
    }
}

static void add_json(struct results *results, bool is_header)
{
    struct json *out = &(struct json){
        .buffer = &results->out, .needs_comma = results->row_count, .needs_line = !is_header};
    if (is_header) {
        put_array(out, NULL);
        return;
    }
    put_object(out, NULL);
    for (int i = 0; i < results->count; i++) {
        const char *key = results->columns[i].key;
        if (sqlite3_column_type(results->statement, i) == SQLITE_NULL) {
            put_null(out, key);
            continue;
        }
        size_t quotes = !is_number(results->statement, i);
        buffer_append(put_raw(out, key), "\"", quotes);
        append_value(out->buffer, results->statement, i, ESCAPE_JSON);
        buffer_append(out->buffer, "\"", quotes);
    }
    end_object(out);
}

static void align_cells(struct results *results)
{
    struct buffer *out = &results->out;
    out->failed |= results->cells.failed;
    for (size_t at = 0, i = 0; !out->failed && at < results->cells.size; i++) {
        const char *cell = (const char *)results->cells.data + at;
        const struct result_column *column = &results->columns[i % (size_t)results->count];
        bool is_last = (i + 1) % (size_t)results->count == 0;
        (column->is_number ? append_right : append_left)(
            out, cell, is_last && !column->is_number ? 0 : column->width);
        buffer_append_string(out, is_last ? "\n" : "  ");
        at += strlen(cell) + 1;
    }
    buffer_clear(&results->cells);
}

static void add_text(struct results *results, bool is_header)
{
    struct buffer *cells = &results->cells;
    for (int i = 0; i < results->count; i++) {
        struct result_column *column = &results->columns[i];
        size_t start = cells->size;
        if (is_header)
            escape_terminal(cells, bytes_of_string(results->columns[i].name));
        else
            append_value(cells, results->statement, i, ESCAPE_TERMINAL);
        buffer_append_byte(cells, 0);
        if (results->row_count >= MEASURED_ROWS || cells->failed)
            continue;
        size_t width = text_width(bytes_of(cells->data + start, cells->size - start - 1));
        column->width = MAX(column->width, MIN(width, WIDEST_PADDING));
        column->is_number |= !is_header && is_number(results->statement, i);
    }
    if (results->row_count >= MEASURED_ROWS)
        align_cells(results);
}

static pk_error *flush(struct results *results, const struct sql_output *output)
{
    TRY(buffer_check(&results->out));
    if (output->before_writing)
        output->before_writing(output->fd);
    TRY(file_write_all(output->fd, output->name, buffer_bytes(&results->out)));
    buffer_clear(&results->out);
    return NULL;
}

pk_error *sql_print_results(sqlite3_stmt *statement, sqlite3_stmt *names,
                            const struct sql_output *output, int *result)
{
    CLEANUP(results_deinit) struct results results = {statement, sqlite3_column_count(statement)};
    void (*add)(struct results *, bool) = strcmp(output->format, "csv") == 0    ? add_csv
                                          : strcmp(output->format, "json") == 0 ? add_json
                                                                                : add_text;
    TRY(name_columns(&results, names));
    add(&results, true);
    for (; (*result = sqlite3_step(statement)) == SQLITE_ROW; results.row_count++) {
        add(&results, false);
        if (results.out.size >= FLUSH_SIZE)
            TRY(flush(&results, output));
    }
    if (*result != SQLITE_DONE || !results.count)
        return NULL;
    align_cells(&results);
    buffer_append_string(&results.out, add == add_json ? "\n]\n" : "");
    return flush(&results, output);
}
