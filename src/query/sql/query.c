/* Runs each statement in turn, in an empty database that has the virtual tables. */
#include "query/sql/query.h"

#include "base/text.h"
#include "query/sql/groups.h"
#include "query/sql/types.h"
#include "query/sql/virtual.h"
#include "query/sql/wide.h"

static void close_connection(sqlite3 **connection)
{
    sqlite3_close(*connection);
}

pk_error *sql_append_schema(struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};
    for (const struct table *const *table = all_tables; *table; table++) {
        struct relation relation;
        TRY(relation_init(&relation, *table, true, &arena));
        sql_append_declaration(out, relation.name, relation.columns, relation.count);
        buffer_append_byte(out, '\n');
    }
    sql_append_declaration(out, "frames", frame_columns, FRAME_COLUMNS);
    buffer_append_byte(out, '\n');
    sql_append_declaration(out, "traces", trace_columns, TRACE_COLUMNS);
    buffer_append_byte(out, '\n');
    return buffer_check(out);
}

/* A name as the schema quotes it, of a table or else of a column. */
static void offer_names(struct suggestion *nearest, char *schema, bool of_tables)
{
    for (char *name = schema, *end; (name = strchr(name, '"')); name = end + 1) {
        *(end = strchr(++name, '"')) = 0;
        if ((end[2] == '(') == of_tables)
            suggestion_offer(nearest, name);
    }
}

/* SQLite has no code for an unknown name. If its words change, only the hint is lost. */
static pk_error *explain(sqlite3 *connection)
{
    if (sqlite3_errcode(connection) != SQLITE_ERROR)
        return sql_error(connection, "the query failed");
    const char *message = sqlite3_errmsg(connection);
    bool is_table = strncmp(message, "no such table: ", 15) == 0;
    if (!is_table && strncmp(message, "no such column: ", 16) != 0)
        return error_usage("the query: %s", message);
    const char *dot = strrchr(message, '.');
    struct suggestion nearest = {.typed = dot ? dot + 1 : strchr(message, ':') + 2};
    AUTO_BUFFER struct buffer schema = {0};
    TRY(sql_append_schema(&schema));
    offer_names(&nearest, (char *)buffer_string(&schema), is_table);
    if (nearest.best && strcmp(nearest.best, nearest.typed) != 0)
        return error_usage("the query: %s (did you mean \"%s\"?)", message, nearest.best);
    return error_usage("the query: %s (--schema lists them)", message);
}

static pk_error *add_traces(sqlite3 *connection, const struct reader *reader)
{
    CLEANUP(sql_finalize) sqlite3_stmt *insert = NULL;
    CLEANUP(relation_reader_deinit) struct relation_reader values = {0};
    TRY(sql_create_table(connection, "SQLite", "traces", trace_columns, TRACE_COLUMNS, &insert));
    for (size_t i = 0; i < reader_trace_count(reader); i++) {
        struct datum row[TRACE_COLUMNS];
        TRY(relation_read_trace(&values, reader_trace(reader, i), NULL, row));
        TRY(sql_insert(insert, "SQLite", row));
    }
    return NULL;
}

pk_error *sql_run(const char *text, struct sql_traces *traces, const struct sql_output *output)
{
    CLEANUP(close_connection) sqlite3 *connection = NULL;
    if (sqlite3_open_v2(":memory:", &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK ||
        wide_add_functions(connection) != SQLITE_OK)
        return sql_error(connection, "SQLite");
    TRY(virtual_tables_add(connection, traces));
    TRY(virtual_frames_add(connection, traces));
    TRY(add_traces(connection, traces->reader));
    AUTO_BUFFER struct buffer query = {0};
    wide_append_query(&query, text);
    text = buffer_string(&query);
    TRY(buffer_check(&query));
    while (*text) {
        CLEANUP(sql_finalize) sqlite3_stmt *statement = NULL;
        int result = sqlite3_prepare_v2(connection, text, -1, &statement, &text);
        CLEANUP(grouped_statement_deinit) struct grouped_statement grouped = {0};
        if (statement) {
            TRY(grouped_statement_init(&grouped, statement, traces));
            TRY(sql_print_results(grouped.statement ?: statement, statement, output, &result));
        }
        if (result != SQLITE_OK && result != SQLITE_DONE)
            return explain(connection);
    }
    return NULL;
}
