/* The names are the product's own, so quoting is enough. */
#include "query/sql/types.h"

#include "base/timestamp.h"

void sql_append_columns(struct buffer *out, const struct datum_column *columns, size_t count)
{
    static const char *const types[] = {[DATUM_INTEGER] = "INTEGER",
                                        [DATUM_TIME] = "TEXT",
                                        [DATUM_REAL] = "REAL",
                                        [DATUM_TEXT] = "TEXT"};
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%s\"%s\" %s", i ? ", " : "", columns[i].name, types[columns[i].type]);
}

void sql_append_declaration(struct buffer *out, const char *name,
                            const struct datum_column *columns, size_t count)
{
    buffer_printf(out, "CREATE TABLE \"%s\" (", name);
    sql_append_columns(out, columns, count);
    buffer_append_string(out, ");");
}

void sql_finalize(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}

pk_error *sql_error(sqlite3 *database, const char *place)
{
    if (!database || sqlite3_errcode(database) == SQLITE_NOMEM)
        return error_no_memory();
    return error_new("%s: %s", place, sqlite3_errmsg(database));
}

pk_error *sql_create_table(sqlite3 *connection, const char *place, const char *name,
                           const struct datum_column *columns, size_t count, sqlite3_stmt **insert)
{
    AUTO_BUFFER struct buffer text = {0};
    sql_append_declaration(&text, name, columns, count);
    TRY(buffer_check(&text));
    if (sqlite3_exec(connection, buffer_string(&text), NULL, NULL, NULL) != SQLITE_OK)
        return sql_error(connection, place);
    buffer_clear(&text);
    buffer_printf(&text, "INSERT INTO \"%s\" VALUES (", name);
    for (size_t i = 0; i < count; i++)
        buffer_append_string(&text, i + 1 < count ? "?," : "?)");
    TRY(buffer_check(&text));
    if (sqlite3_prepare_v2(connection, buffer_string(&text), -1, insert, NULL) != SQLITE_OK)
        return sql_error(connection, place);
    return NULL;
}

static int bind(sqlite3_stmt *statement, int place, const struct datum *value)
{
    char time[TIMESTAMP_TEXT_SIZE];
    switch (value->type) {
    case DATUM_INTEGER:
        return sqlite3_bind_int64(statement, place, value->number);
    case DATUM_TIME:
        return sqlite3_bind_text(statement, place, timestamp_format(value->number, time), -1,
                                 SQLITE_TRANSIENT);
    case DATUM_REAL:
        return sqlite3_bind_double(statement, place, value->real);
    case DATUM_TEXT:
        return sqlite3_bind_text64(statement, place, (const char *)value->text.data,
                                   value->text.size, SQLITE_STATIC, SQLITE_UTF8);
    default:
        return sqlite3_bind_null(statement, place);
    }
}

pk_error *sql_insert(sqlite3_stmt *insert, const char *place, const struct datum *row)
{
    int result = SQLITE_OK, count = sqlite3_bind_parameter_count(insert);
    for (int i = 0; result == SQLITE_OK && i < count; i++)
        result = bind(insert, i + 1, &row[i]);
    if (result != SQLITE_OK || sqlite3_step(insert) != SQLITE_DONE ||
        sqlite3_reset(insert) != SQLITE_OK)
        return sql_error(sqlite3_db_handle(insert), place);
    return NULL;
}

int sql_declare(sqlite3 *connection, const struct datum_column *columns, size_t count)
{
    AUTO_BUFFER struct buffer text = {0};
    sql_append_declaration(&text, "x", columns, count);
    const char *declaration = buffer_string(&text);
    return text.failed ? SQLITE_NOMEM : sqlite3_declare_vtab(connection, declaration);
}

void sql_result(sqlite3_context *context, struct datum value)
{
    char time[TIMESTAMP_TEXT_SIZE];
    if (value.type == DATUM_TIME)
        value = (struct datum){DATUM_TEXT,
                               .text = bytes_of_string(timestamp_format(value.number, time))};
    if (value.type == DATUM_INTEGER)
        sqlite3_result_int64(context, value.number);
    else if (value.type == DATUM_REAL)
        sqlite3_result_double(context, value.real);
    else if (value.type == DATUM_TEXT)
        sqlite3_result_text64(context, (const char *)value.text.data, value.text.size,
                              SQLITE_TRANSIENT, SQLITE_UTF8);
}

int sql_fail(char **message, pk_error *error)
{
    if (!error)
        return SQLITE_OK;
    int result = error->kind == ERROR_KIND_NO_MEMORY ? SQLITE_NOMEM
                 : error->kind == ERROR_KIND_USAGE   ? SQLITE_ERROR
                                                     : SQLITE_IOERR;
    sqlite3_free(*message);
    *message = sqlite3_mprintf("%s", error->message);
    error_destroy(error);
    return result;
}
