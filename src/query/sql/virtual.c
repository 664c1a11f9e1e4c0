/*
 * The virtual tables. A table is read from the traces as SQLite asks for its rows. One that is read
 * again and again, as the inner table of a join is, is then kept in memory and sorted by what it is
 * searched by.
 */
#include "query/sql/virtual.h"

#include "base/search.h"
#include "query/sql/conditions.h"
#include "query/sql/types.h"
#include "query/sql/wide.h"

enum {
    BATCH_ROWS = 256,
    PASSES_BEFORE_KEEPING = 3
};

struct keyed_row {
    int64_t key;
    size_t row;
};

typedef ARRAY(struct keyed_row) row_index;

struct virtual_table {
    sqlite3_vtab base;
    struct sql_traces *traces;
    struct relation relation;
    uint64_t columns; /* that any query has used */
    unsigned pass_count;
    struct row_batch *kept;
    row_index indexes[RELATION_MAX_COLUMNS];
    struct arena arena;
};

struct row_cursor {
    sqlite3_vtab_cursor base;
    struct row_batch *own; /* NULL if it reads the kept rows */
    const struct row_batch *rows;
    const struct keyed_row *order; /* or NULL */
    size_t at, end;
};

static void forget_rows(struct virtual_table *table)
{
    row_batch_destroy(&table->kept);
    for (size_t i = 0; i < RELATION_MAX_COLUMNS; i++)
        ARRAY_DEINIT(&table->indexes[i]);
}

static void destroy(void *made)
{
    struct virtual_table *table = made;
    arena_deinit(&table->arena);
    free(table);
}

/* The table was made with its module, which frees it. */
static int attach(sqlite3 *connection, void *made, int count, const char *const *words,
                  sqlite3_vtab **out, char **message)
{
    (void)count, (void)words, (void)message;
    struct virtual_table *table = made;
    *out = &table->base;
    return sql_declare(connection, table->relation.columns, table->relation.count);
}

static int detach(sqlite3_vtab *base)
{
    forget_rows((struct virtual_table *)base);
    return SQLITE_OK;
}

static int best_index(sqlite3_vtab *base, sqlite3_index_info *plan)
{
    struct virtual_table *table = (struct virtual_table *)base;
    /* Statements are prepared one at a time, so no cursor is open. */
    if (plan->colUsed & ~table->columns)
        forget_rows(table);
    table->columns |= plan->colUsed;
    return conditions_choose(plan);
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
    (void)table;
    struct row_cursor *cursor = calloc(1, sizeof *cursor);
    *out = (sqlite3_vtab_cursor *)cursor;
    return cursor ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    row_batch_destroy(&((struct row_cursor *)base)->own);
    free(base);
    return SQLITE_OK;
}

static int compare_keys(const void *first, const void *second)
{
    const struct keyed_row *a = first, *b = second;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->row, b->row);
}

static pk_error *make_index(const struct row_batch *rows, unsigned column, row_index *out)
{
    TRY_ALLOC(ARRAY_RESERVE(out, row_batch_row_count(rows) + 1) && out->items);
    for (size_t row = 0; row < row_batch_row_count(rows); row++) {
        struct datum value = row_batch_value(rows, row, column);
        if (value.type)
            out->items[out->count++] = (struct keyed_row){datum_key(value), row};
    }
    ARRAY_SORT(out, compare_keys);
    return NULL;
}

/* How many keys are below this one, or with `or_equal` not above it. */
static size_t count_below(const row_index *index, int64_t key, bool or_equal)
{
    return COUNT_LEADING(i, index->count,
                         index->items[i].key < key || (or_equal && index->items[i].key == key));
}

static pk_error *search_kept(struct virtual_table *table, const struct conditions *conditions,
                             struct row_cursor *cursor)
{
    if (!table->kept) {
        TRY(row_batch_create(table->traces, &table->relation, table->columns,
                             &(struct row_limits){{INT64_MIN, INT64_MAX}}, &table->kept));
        TRY(row_batch_fill(table->kept, SIZE_MAX));
    }
    cursor->rows = table->kept;
    cursor->end = row_batch_row_count(table->kept);
    struct key_range range;
    if (!conditions_key_range(conditions, &table->relation, &range))
        return NULL;
    row_index *index = &table->indexes[range.column];
    if (!index->items)
        TRY(make_index(table->kept, range.column, index));
    cursor->order = index->items;
    cursor->at = count_below(index, range.from, false);
    cursor->end = count_below(index, range.to, true);
    return NULL;
}

static pk_error *next_batch(struct row_cursor *cursor)
{
    TRY(row_batch_fill(cursor->own, BATCH_ROWS));
    cursor->rows = cursor->own;
    cursor->at = 0;
    cursor->end = row_batch_row_count(cursor->own);
    return NULL;
}

static pk_error *start(struct row_cursor *cursor, const struct conditions *conditions)
{
    struct virtual_table *table = (struct virtual_table *)cursor->base.pVtab;
    row_batch_destroy(&cursor->own);
    *cursor = (struct row_cursor){cursor->base};
    if (table->pass_count == PASSES_BEFORE_KEEPING)
        return search_kept(table, conditions, cursor);
    table->pass_count++;
    struct row_limits limits = conditions_limits(conditions, &table->relation);
    TRY(row_batch_create(table->traces, &table->relation, table->columns, &limits, &cursor->own));
    return next_batch(cursor);
}

static int filter(sqlite3_vtab_cursor *base, int number, const char *list, int count,
                  sqlite3_value **values)
{
    (void)number;
    return sql_fail(
        &base->pVtab->zErrMsg,
        start((struct row_cursor *)base, &(struct conditions){list, values, (size_t)count}));
}

static int next(sqlite3_vtab_cursor *base)
{
    struct row_cursor *cursor = (struct row_cursor *)base;
    bool needs_batch = ++cursor->at == cursor->end && cursor->own;
    return needs_batch ? sql_fail(&base->pVtab->zErrMsg, next_batch(cursor)) : SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return ((struct row_cursor *)base)->at >= ((struct row_cursor *)base)->end;
}

static size_t current_row(const struct row_cursor *cursor)
{
    return cursor->order ? cursor->order[cursor->at].row : cursor->at;
}

static int column(sqlite3_vtab_cursor *base, sqlite3_context *context, int index)
{
    const struct row_cursor *cursor = (struct row_cursor *)base;
    const struct virtual_table *table = (struct virtual_table *)base->pVtab;
    struct datum value = row_batch_value(cursor->rows, current_row(cursor), (unsigned)index);
    if (value.type == DATUM_TEXT && table->relation.sources[index] == FROM_FIELDS)
        wide_result_fields(context, value.text);
    else
        sql_result(context, value);
    return SQLITE_OK;
}

static int row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *out)
{
    const struct row_cursor *cursor = (struct row_cursor *)base;
    *out = row_batch_row_id(cursor->rows, current_row(cursor));
    return SQLITE_OK;
}

pk_error *virtual_tables_add(sqlite3 *connection, struct sql_traces *traces)
{
    static const sqlite3_module module = {
        .xConnect = attach,
        .xBestIndex = best_index,
        .xDisconnect = detach,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = filter,
        .xNext = next,
        .xEof = is_at_end,
        .xColumn = column,
        .xRowid = row_id,
    };
    for (const struct table *const *source = all_tables; *source; source++) {
        struct virtual_table *table = calloc(1, sizeof *table);
        TRY_ALLOC(table);
        table->traces = traces;
        pk_error *error = relation_init(&table->relation, *source, true, &table->arena);
        if (error) {
            destroy(table);
            return error;
        }
        TRY_ALLOC(sqlite3_create_module_v2(connection, table->relation.name, &module, table,
                                           destroy) == SQLITE_OK);
    }
    return NULL;
}
