/* Takes every table's rows from a scan, and packs them into blocks. */
#include "query/store/store.h"

#include "base/cleanup.h"

static pk_error *seal_block(struct stored_table *stored, size_t count)
{
    struct block *block;
    TRY(block_pack(&stored->store->arena, &stored->store->spill, stored->staged,
                   stored->table->cell_count, count, &block));
    TRY_ALLOC(ARRAY_PUSH(&stored->blocks, block));
    return NULL;
}

static NOINLINE pk_error *learn_thread(struct store *store, const union cell *row,
                                       struct recent_thread *out)
{
    struct named_thread named = {row[ROW_PID].number, row[ROW_TID].number, row[ROW_PROCESS].text,
                                 row[ROW_THREAD].text};
    size_t *number = map_get(&store->thread_numbers, MAP_KEY(named));
    if (!number) {
        TRY_ALLOC(ARRAY_PUSH(&store->threads, named));
        TRY_ALLOC(number = arena_copy(&store->arena, &store->threads.count, sizeof *number));
        TRY_ALLOC(map_put(&store->thread_numbers, MAP_KEY(named), number));
    }
    *out = (struct recent_thread){named, *number};
    return NULL;
}

static pk_error *keep_row(struct row_sink *sink, const union cell *row, const struct event *event)
{
    struct stored_table *stored = CONTAINER_OF(sink, struct scanned_table, sink)->context;
    uint64_t tid = row[ROW_TID].bits;
    /* Windows' thread ids are multiples of four. */
    struct recent_thread *recent =
        &stored->store->recent_threads[(tid ^ tid >> 8) % RECENT_THREADS];
    if (UNLIKELY(recent->named.tid != row[ROW_TID].number ||
                 recent->named.pid != row[ROW_PID].number ||
                 recent->named.process != row[ROW_PROCESS].text ||
                 recent->named.thread != row[ROW_THREAD].text || !recent->number))
        TRY(learn_thread(stored->store, row, recent));
    size_t at = stored->row_count++ % BLOCK_ROWS;
    int64_t(*staged)[BLOCK_ROWS] = stored->staged;
    staged[ROW_TIME][at] = row[ROW_TIME].number;
    staged[ROW_DURATION][at] = row[ROW_DURATION].number;
    staged[ROW_CPU][at] = row[ROW_CPU].number;
    staged[COLUMN_THREAD][at] = (int64_t)recent->number - 1;
    staged[COLUMN_TYPE][at] = event ? (intptr_t)event->type : 0;
    for (size_t cell = ROW_STACK, count = stored->table->cell_count; cell < count; cell++)
        staged[cell][at] = row[cell].number;
    return at == BLOCK_ROWS - 1 ? seal_block(stored, BLOCK_ROWS) : NULL;
}

static pk_error *add_table(struct store *store, const struct table *table)
{
    struct scanned_table *from;
    TRY(scan_add_table(&store->scan, table, &from));
    struct stored_table *stored = from->context = &store->tables[store->table_count++];
    from->sink.emit = keep_row;
    *stored = (struct stored_table){.store = store, .table = table, .state = from->state};
    TRY_ALLOC(stored->staged = calloc(table->cell_count, sizeof *stored->staged));
    return NULL;
}

pk_error *store_load(struct store *store, struct reader *reader)
{
    struct reader_totals totals = reader_totals(store->reader = reader);
    store->start = totals.start;
    store->end = MAX(totals.end, totals.start);
    if (__builtin_sub_overflow(store->end, store->start, &store->length))
        store->length = INT64_MAX;
    for (const struct table *const *table = all_tables; *table; table++)
        TRY(add_table(store, *table));
    TRY(scan_run(&store->scan, store->reader, ALL_TIME));
    for (struct stored_table *one = store->tables; one < store->tables + store->table_count;
         one++) {
        if (one->row_count % BLOCK_ROWS)
            TRY(seal_block(one, one->row_count % BLOCK_ROWS));
        free(TAKE_POINTER(one->staged));
    }
    return NULL;
}

void store_unload(struct store *store)
{
    for (size_t i = 0; i < store->table_count; i++) {
        ARRAY_DEINIT(&store->tables[i].blocks);
        free(store->tables[i].staged);
    }
    scan_deinit(&store->scan);
    ARRAY_DEINIT(&store->threads);
    map_deinit(&store->thread_numbers);
    spill_deinit(&store->spill);
    arena_deinit(&store->arena);
    reader_destroy(store->reader);
}

bool store_has_provider(const struct store *store, const char *name)
{
    for (size_t i = 0; i < store->scan.types.count; i++) {
        const struct event_type *type = store->scan.types.items[i].type;
        if (type && strcmp(type->provider_name, name) == 0)
            return true;
    }
    return false;
}

const struct stored_table *store_table(const struct store *store, const struct table *table)
{
    return scan_table(&store->scan, table)->context;
}
