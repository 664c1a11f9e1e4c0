/* Supplies a pipeline from the store. Whole blocks are skipped by time and by type of event. */
#include "query/store/store.h"

#include "base/cleanup.h"
#include "query/table/columns.h"

#define BIT(cell) (UINT64_C(1) << (cell))
#define THREAD_CELLS (BIT(ROW_PID) | BIT(ROW_TID) | BIT(ROW_PROCESS) | BIT(ROW_THREAD))

struct replay {
    const struct named_thread *threads;
    struct pipeline *pipeline;
    const bool *kept_threads;
    uint64_t cells;
    unsigned varying[ROW_MAX_CELLS]; /* the cells that differ within the current block */
    size_t varying_count;
    int64_t values[ROW_MAX_CELLS][BLOCK_ROWS];
};

static pk_error *unpack(struct replay *replay, const struct block *block, uint64_t cells,
                        union cell *row)
{
    replay->varying_count = 0;
    for (cells &= ~THREAD_CELLS; cells; cells &= cells - 1) {
        unsigned cell = (unsigned)__builtin_ctzll(cells);
        row[cell].number = block->columns[cell].base;
        if (block->columns[cell].width) {
            TRY(block_unpack(block, cell, replay->values[cell]));
            replay->varying[replay->varying_count++] = cell;
        }
    }
    TRY(block_unpack(block, COLUMN_THREAD, replay->values[COLUMN_THREAD]));
    return NULL;
}

/* False if its thread is not wanted. */
static ALWAYS_INLINE bool fill_row(const struct replay *replay, size_t at, union cell *row)
{
    int64_t index = replay->values[COLUMN_THREAD][at];
    const struct named_thread *named = &replay->threads[index];
    row[ROW_PID].number = named->pid;
    row[ROW_TID].number = named->tid;
    row[ROW_PROCESS].text = named->process;
    row[ROW_THREAD].text = named->thread;
    for (size_t i = 0; i < replay->varying_count; i++)
        row[replay->varying[i]].number = replay->values[replay->varying[i]][at];
    return replay->kept_threads[index];
}

/* For a block that lies wholly in the range, when there is no filter. */
static ALWAYS_INLINE pk_error *send_directly(struct replay *replay, const struct block *block,
                                             struct row_consumer *consumer)
{
    struct pipeline *pipeline = replay->pipeline;
    union cell row[ROW_MAX_CELLS] = {0};
    TRY(unpack(replay, block, replay->cells, row));
    static const union cell never_idle = {0};
    const union cell *idle = pipeline->idle_cell ? &row[pipeline->idle_cell] : &never_idle;
    for (size_t at = 0; at < block->count; at++) {
        if (!fill_row(replay, at, row))
            continue;
        if (idle->number)
            pipeline->idle_count++;
        else
            TRY(consumer ? consumer->take(consumer, row, NULL) : view_add(&pipeline->view, row));
    }
    return NULL;
}

/* The usual case has a loop of its own, with no test for a consumer in it. */
static NOINLINE pk_error *send_to_view(struct replay *replay, const struct block *block)
{
    return send_directly(replay, block, NULL);
}

static NOINLINE pk_error *send_to_consumer(struct replay *replay, const struct block *block)
{
    return send_directly(replay, block, replay->pipeline->consumer);
}

static pk_error *send_with_events(struct replay *replay, const struct block *block, uint64_t cells,
                                  pk_error *(*add)(struct pipeline *, const union cell *,
                                                   const struct event *))
{
    union cell row[ROW_MAX_CELLS] = {0};
    TRY(unpack(replay, block, cells | BIT(ROW_TIME) | BIT(ROW_DURATION), row));
    TRY(block_unpack(block, COLUMN_TYPE, replay->values[COLUMN_TYPE]));
    struct event event = {.process_name = "", .thread_name = ""};
    for (size_t at = 0; at < block->count; at++) {
        if (!fill_row(replay, at, row))
            continue;
        event.type = stored_type(replay->values[COLUMN_TYPE][at]);
        event.stack = row[ROW_STACK].stack;
        TRY(add(replay->pipeline, row, event.type ? &event : NULL));
    }
    return NULL;
}

/* Whether its events are all of one type, and a filter that asks only of the type rejects that. */
static pk_error *rejects_block(const struct pipeline *pipeline, const struct block *block,
                               bool *out)
{
    const struct packed_column *types = &block->columns[COLUMN_TYPE];
    struct event event = {.type = stored_type(types->base)};
    bool passes = true;
    for (size_t i = 0; passes && !types->width && event.type && i < pipeline->filters.count; i++) {
        if (!filter_needs(pipeline->filters.items[i]).cells)
            TRY(filter_test_row(pipeline->filters.items[i], (union cell[ROW_OWN]){0}, &event,
                                &passes));
    }
    *out = !passes;
    return NULL;
}

static pk_error *send_block(struct replay *replay, const struct block *block)
{
    const struct pipeline *pipeline = replay->pipeline;
    if (block->first > pipeline->range.to || block->last < pipeline->range.from)
        return NULL;
    if (!pipeline->held_cells && !pipeline->filters.count && !pipeline->plan->computed_count &&
        block->first >= pipeline->range.from && block->last <= pipeline->range.to)
        return pipeline->consumer ? send_to_consumer(replay, block) : send_to_view(replay, block);
    bool is_rejected;
    TRY(rejects_block(pipeline, block, &is_rejected));
    return is_rejected ? NULL
                       : send_with_events(replay, block, replay->cells, pipeline_add_filtered);
}

static uint64_t all_cells(const struct table *table)
{
    return UINT64_MAX >> (64 - table->cell_count);
}

pk_error *store_supply(const struct store *store, struct pipeline *pipeline,
                       const bool *kept_threads)
{
    const struct stored_table *stored = store_table(store, pipeline->plan->table);
    AUTO_FREE struct replay *replay = malloc(sizeof *replay);
    TRY_ALLOC(replay);
    replay->threads = store->threads.items;
    replay->pipeline = pipeline;
    replay->kept_threads = kept_threads;
    replay->cells =
        (view_cells_used(&pipeline->view) | pipeline->held_cells | pipeline_needs(pipeline).cells |
         (pipeline->consumer ? pipeline->consumer->cells : 0) |
         (pipeline->idle_cell ? BIT(pipeline->idle_cell) : 0)) &
        all_cells(stored->table);
    const struct stored_table *regions = store_table(store, table_with_role(ROLE_REGIONS));
    for (size_t i = 0; pipeline->region_filter && i < regions->blocks.count; i++)
        TRY(send_with_events(replay, regions->blocks.items[i], all_cells(regions->table),
                             pipeline_add_region));
    for (size_t i = 0; i < stored->blocks.count; i++)
        TRY(send_block(replay, stored->blocks.items[i]));
    return pipeline_finish(pipeline);
}
