/* The virtual table `frames`. A join finds a stack among those that the other table has given. */
#include "query/sql/types.h"
#include "query/sql/virtual.h"

struct frames_table {
    sqlite3_vtab base;
    struct sql_traces *traces;
    struct relation_reader reader;
};

struct frames_cursor {
    sqlite3_vtab_cursor base;
    size_t index, end; /* in traces->stacks */
    const struct stack *node;
    size_t depth;
};

static int attach(sqlite3 *connection, void *traces, int count, const char *const *words,
                  sqlite3_vtab **out, char **message)
{
    (void)count, (void)words, (void)message;
    int result = sql_declare(connection, frame_columns, FRAME_COLUMNS);
    struct frames_table *table = result == SQLITE_OK ? calloc(1, sizeof *table) : NULL;
    if (!table)
        return result == SQLITE_OK ? SQLITE_NOMEM : result;
    table->traces = traces;
    *out = &table->base;
    return SQLITE_OK;
}

static int detach(sqlite3_vtab *base)
{
    relation_reader_deinit(&((struct frames_table *)base)->reader);
    free(base);
    return SQLITE_OK;
}

static int best_index(sqlite3_vtab *base, sqlite3_index_info *plan)
{
    (void)base;
    plan->estimatedCost = 1e9;
    for (int i = 0; i < plan->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &plan->aConstraint[i];
        if (constraint->usable && !constraint->iColumn &&
            constraint->op == SQLITE_INDEX_CONSTRAINT_EQ) {
            plan->aConstraintUsage[i].argvIndex = 1;
            plan->estimatedCost = 20;
            break;
        }
    }
    plan->estimatedRows = (sqlite3_int64)plan->estimatedCost;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
    (void)table;
    struct frames_cursor *cursor = calloc(1, sizeof *cursor);
    *out = (sqlite3_vtab_cursor *)cursor;
    return cursor ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    free(base);
    return SQLITE_OK;
}

static struct frames_table *table_of(const struct frames_cursor *cursor)
{
    return (struct frames_table *)cursor->base.pVtab;
}

static void enter_stack(struct frames_cursor *cursor)
{
    const struct sql_traces *traces = table_of(cursor)->traces;
    cursor->node = cursor->index < cursor->end ? traces->stacks.items[cursor->index].stack : NULL;
    cursor->depth = 0;
}

static pk_error *start(struct frames_cursor *cursor, sqlite3_value *given)
{
    struct sql_traces *traces = table_of(cursor)->traces;
    uint64_t key = given ? (uint64_t)sqlite3_value_int64(given) : 0;
    if (!given || (key && !pair_map_get(&traces->stack_numbers, key, 0)))
        TRY(sql_traces_note_all_stacks(traces));
    cursor->end = given ? pair_map_get(&traces->stack_numbers, key, 0) : traces->stacks.count;
    cursor->index = given && cursor->end ? cursor->end - 1 : 0;
    enter_stack(cursor);
    return NULL;
}

static int filter(sqlite3_vtab_cursor *base, int number, const char *list, int count,
                  sqlite3_value **values)
{
    (void)number, (void)list;
    return sql_fail(&base->pVtab->zErrMsg,
                    start((struct frames_cursor *)base, count ? values[0] : NULL));
}

static int next(sqlite3_vtab_cursor *base)
{
    struct frames_cursor *cursor = (struct frames_cursor *)base;
    cursor->depth++;
    if (!(cursor->node = cursor->node->caller)) {
        cursor->index++;
        enter_stack(cursor);
    }
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return !((struct frames_cursor *)base)->node;
}

static int column(sqlite3_vtab_cursor *base, sqlite3_context *context, int index)
{
    const struct frames_cursor *cursor = (struct frames_cursor *)base;
    struct frames_table *table = table_of(cursor);
    struct datum values[FRAME_COLUMNS];
    pk_error *error =
        relation_read_frame(&table->reader, table->traces->stacks.items[cursor->index].key,
                            cursor->depth, cursor->node->frame, values);
    if (!error)
        sql_result(context, values[index]);
    return sql_fail(&table->base.zErrMsg, error);
}

static int row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *out)
{
    const struct frames_cursor *cursor = (struct frames_cursor *)base;
    *out = (sqlite3_int64)cursor->index * STACK_MAX_DEPTH + (sqlite3_int64)cursor->depth;
    return SQLITE_OK;
}

pk_error *virtual_frames_add(sqlite3 *connection, struct sql_traces *traces)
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
    TRY_ALLOC(sqlite3_create_module(connection, "frames", &module, traces) == SQLITE_OK);
    return NULL;
}
