/* An SQLite database with a table for each that has rows. */
#include "base/staged_file.h"
#include "output/formats/rows.h"
#include "query/sql/types.h"

struct database {
    struct row_store store;
    const char *path;
    struct staged_file file;
    sqlite3 *connection;
    sqlite3_stmt *inserts[STORED_TABLES];
    bool has_frames;
};

static void database_deinit(struct database *database)
{
    for (size_t i = 0; i < STORED_TABLES; i++)
        sqlite3_finalize(database->inserts[i]);
    sqlite3_close(database->connection);
    staged_file_deinit(&database->file);
}

static pk_error *check(const struct database *database, int result)
{
    return result == SQLITE_OK ? NULL : sql_error(database->connection, database->path);
}

static pk_error *execute(const struct database *database, const char *statements)
{
    return check(database, sqlite3_exec(database->connection, statements, NULL, NULL, NULL));
}

static pk_error *put(struct row_store *store, size_t part, const struct stored_table *table,
                     struct datum *row, uint64_t changed)
{
    (void)part, (void)changed;
    struct database *database = CONTAINER_OF(store, struct database, store);
    sqlite3_stmt **insert = &database->inserts[table->index];
    if (!*insert)
        TRY(sql_create_table(database->connection, database->path, table->name, table->columns,
                             table->column_count, insert));
    database->has_frames |= table->columns == frame_columns;
    return sql_insert(*insert, database->path, row);
}

static pk_error *finish(struct row_store *store)
{
    struct database *database = CONTAINER_OF(store, struct database, store);
    if (database->has_frames)
        TRY(execute(database, "CREATE INDEX frames_by_stack ON frames (stack_id, depth)"));
    TRY(execute(database, "COMMIT"));
    return staged_file_commit(&database->file);
}

static pk_error *export(const struct export_job *job)
{
    CLEANUP(database_deinit)
    struct database database = {{NULL, put, finish}, job->path, STAGED_FILE_INIT};
    TRY(staged_file_init(&database.file, job->path));
    const char *name;
    TRY(staged_file_name(&database.file, &name));
    TRY(check(&database, sqlite3_open_v2(name, &database.connection,
                                         SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)));
    TRY(execute(&database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN"));
    return rows_export(job, &database.store);
}

const struct export_format export_sqlite = {"sqlite", export, EXPORT_TABLES};
