/* Runs every table over a trace, and keeps the rows. */
#include "viewer/store/store.h"

#include "query/table/columns.h"

static pk_error *seal_block(struct stored_table *stored, size_t count)
{
    struct block *block =
        block_pack(&stored->store->arena, stored->staged, stored->table->cell_count, count);
    TRY_ALLOC(block && ARRAY_PUSH(&stored->blocks, block));
    return NULL;
}

static NOINLINE pk_error *learn_owner(struct store *store, const union cell *row,
                                      struct recent_owner *out)
{
    struct owner owner = {row[ROW_PID].number, row[ROW_TID].number, row[ROW_PROCESS].text,
                          row[ROW_THREAD].text};
    size_t *number = map_get(&store->owner_numbers, MAP_KEY(owner));
    if (!number) {
        TRY_ALLOC(ARRAY_PUSH(&store->owners, owner));
        TRY_ALLOC(number = arena_copy(&store->arena, &store->owners.count, sizeof *number));
        TRY_ALLOC(map_put(&store->owner_numbers, MAP_KEY(owner), number));
    }
    *out = (struct recent_owner){owner, *number};
    return NULL;
}

static pk_error *keep_row(struct row_sink *sink, const union cell *row, const struct event *event)
{
    struct stored_table *stored = CONTAINER_OF(sink, struct stored_table, sink);
    uint64_t tid = row[ROW_TID].bits;
    /* Windows' thread ids are multiples of four. */
    struct recent_owner *recent = &stored->store->recent_owners[(tid ^ tid >> 8) % RECENT_OWNERS];
    if (UNLIKELY(recent->owner.tid != row[ROW_TID].number ||
                 recent->owner.pid != row[ROW_PID].number ||
                 recent->owner.process != row[ROW_PROCESS].text ||
                 recent->owner.thread != row[ROW_THREAD].text || !recent->number))
        TRY(learn_owner(stored->store, row, recent));
    size_t at = stored->row_count++ % BLOCK_ROWS;
    int64_t(*staged)[BLOCK_ROWS] = stored->staged;
    staged[ROW_TIME][at] = row[ROW_TIME].number;
    staged[ROW_DURATION][at] = row[ROW_DURATION].number;
    staged[ROW_CPU][at] = row[ROW_CPU].number;
    staged[COLUMN_OWNER][at] = (int64_t)recent->number - 1;
    staged[COLUMN_TYPE][at] = event ? (intptr_t)event->type : 0;
    for (size_t cell = ROW_STACK, count = stored->table->cell_count; cell < count; cell++)
        staged[cell][at] = row[cell].number;
    return at == BLOCK_ROWS - 1 ? seal_block(stored, BLOCK_ROWS) : NULL;
}

static pk_error *add_tables(struct store *store)
{
    for (const struct table *const *table = all_tables; *table; table++) {
        struct stored_table *stored = &store->tables[store->table_count];
        *stored = (struct stored_table){
            {keep_row, &store->texts, store->recent_names, store->start, store->end},
            store,
            *table};
        TRY_ALLOC(stored->state = arena_alloc(&store->arena, 1, MAX((*table)->state_size, 1)));
        store->table_count++;
        TRY_ALLOC(stored->staged = calloc((*table)->cell_count, sizeof *stored->staged));
    }
    return NULL;
}

static pk_error *learn_type(struct store *store, const struct event_type *type)
{
    size_t needed = (size_t)type->index + 1;
    TRY_ALLOC(ARRAY_RESERVE(&store->wanted, needed) && ARRAY_RESERVE(&store->types, needed));
    store->types.items[type->index] = type;
    store->types.count = MAX(store->types.count, needed);
    for (size_t i = 0; i < store->table_count; i++) {
        const struct table *table = store->tables[i].table;
        store->wanted.items[type->index] |= (uint32_t)(!table->wants || table->wants(type)) << i;
    }
    return NULL;
}

static pk_error *read_events(struct store *store, struct viewer *viewer)
{
    for (uint64_t count = 0;; count++) {
        const struct event *event;
        TRY(reader_next(store->reader, &event));
        if (!event)
            return NULL;
        size_t index = event->type->index;
        if (UNLIKELY(index >= store->types.count || !store->types.items[index]))
            TRY(learn_type(store, event->type));
        for (uint32_t left = store->wanted.items[index]; left; left &= left - 1) {
            struct stored_table *stored = &store->tables[__builtin_ctz(left)];
            TRY(stored->table->add(stored->state, event, &stored->sink));
        }
        if (count % EVENTS_PER_NOTE == 0)
            TRY(viewer_note_progress(viewer, store->reader, event->time));
    }
}

static pk_error *store_init(struct store *store, struct viewer *viewer)
{
    struct reader_totals totals = reader_totals(store->reader);
    store->start = totals.start;
    store->end = MAX(totals.end, totals.start);
    TRY(add_tables(store));
    TRY(read_events(store, viewer));
    for (size_t i = 0; i < store->table_count; i++) {
        struct stored_table *stored = &store->tables[i];
        if (stored->table->finish)
            TRY(stored->table->finish(stored->state, &stored->sink));
        if (stored->row_count % BLOCK_ROWS)
            TRY(seal_block(stored, stored->row_count % BLOCK_ROWS));
    }
    return cpu_sums_make(store);
}

pk_error *store_create(struct viewer *viewer, struct reader *reader, struct store **out)
{
    struct store *store = calloc(1, sizeof *store);
    if (!store) {
        reader_destroy(reader);
        return error_no_memory();
    }
    store->reader = reader;
    pk_error *error = store_init(store, viewer);
    if (error)
        store_destroy(store);
    else
        *out = store;
    return error;
}

void store_destroy(struct store *store)
{
    if (!store)
        return;
    for (size_t i = 0; i < store->table_count; i++) {
        struct stored_table *stored = &store->tables[i];
        if (stored->table->deinit)
            stored->table->deinit(stored->state);
        ARRAY_DEINIT(&stored->blocks);
        free(stored->staged);
    }
    ARRAY_DEINIT(&store->owners);
    ARRAY_DEINIT(&store->types);
    ARRAY_DEINIT(&store->wanted);
    map_deinit(&store->owner_numbers);
    text_pool_deinit(&store->texts);
    arena_deinit(&store->arena);
    reader_destroy(store->reader);
    free(store);
}

bool store_has_provider(const struct store *store, const char *name)
{
    for (size_t i = 0; i < store->types.count; i++) {
        if (store->types.items[i] && strcmp(store->types.items[i]->provider_name, name) == 0)
            return true;
    }
    return false;
}

const struct stored_table *store_table(const struct store *store, const char *name)
{
    for (size_t i = 0; i < store->table_count; i++) {
        if (strcmp(store->tables[i].table->name, name) == 0)
            return &store->tables[i];
    }
    return NULL;
}

unsigned stored_cell(const struct stored_table *stored, const char *column)
{
    return columns_find(stored->table->columns, column)->cell;
}
