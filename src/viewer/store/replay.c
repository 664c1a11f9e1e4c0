/* Unpacks blocks into rows. Whole blocks are skipped by time and by type of event. */
#include "viewer/store/replay.h"

#include "base/cleanup.h"

#define BIT(cell) (UINT64_C(1) << (cell))
#define OWNER_CELLS (BIT(ROW_PID) | BIT(ROW_TID) | BIT(ROW_PROCESS) | BIT(ROW_THREAD))

struct replay {
    const struct store *store;
    struct tap *tap;
    const bool *kept_owners;
    uint64_t cells;
    unsigned varying[ROW_MAX_CELLS]; /* the cells that differ within the current block */
    size_t varying_count;
    int64_t values[ROW_MAX_CELLS][BLOCK_ROWS];
};

static void unpack(struct replay *replay, const struct block *block, uint64_t cells,
                   union cell *row)
{
    replay->varying_count = 0;
    for (cells &= ~OWNER_CELLS; cells; cells &= cells - 1) {
        unsigned cell = (unsigned)__builtin_ctzll(cells);
        row[cell].number = block->columns[cell].base;
        if (block->columns[cell].width) {
            block_unpack(block, cell, replay->values[cell]);
            replay->varying[replay->varying_count++] = cell;
        }
    }
    block_unpack(block, COLUMN_OWNER, replay->values[COLUMN_OWNER]);
}

/* False if its thread is not wanted. */
static ALWAYS_INLINE bool fill_row(const struct replay *replay, size_t at, union cell *row)
{
    int64_t index = replay->values[COLUMN_OWNER][at];
    const struct owner *owner = &replay->store->owners.items[index];
    row[ROW_PID].number = owner->pid;
    row[ROW_TID].number = owner->tid;
    row[ROW_PROCESS].text = owner->process;
    row[ROW_THREAD].text = owner->thread;
    for (size_t i = 0; i < replay->varying_count; i++)
        row[replay->varying[i]].number = replay->values[replay->varying[i]][at];
    return replay->kept_owners[index];
}

/* For a block that lies wholly in the range, when there is no filter. */
static pk_error *send_directly(struct replay *replay, const struct block *block)
{
    struct tap *tap = replay->tap;
    union cell row[ROW_MAX_CELLS] = {0};
    unpack(replay, block, replay->cells, row);
    unsigned idle_cell = tap->idle_cell;
    for (size_t at = 0; at < block->count; at++) {
        if (!fill_row(replay, at, row))
            continue;
        if (idle_cell && row[idle_cell].number)
            tap->idle_count++;
        else
            TRY(view_add(&tap->view, row));
    }
    return NULL;
}

static pk_error *send_with_events(struct replay *replay, const struct block *block, uint64_t cells,
                                  pk_error *(*add)(struct tap *, const union cell *,
                                                   const struct event *))
{
    union cell row[ROW_MAX_CELLS] = {0};
    unpack(replay, block, cells | BIT(ROW_TIME) | BIT(ROW_DURATION), row);
    block_unpack(block, COLUMN_TYPE, replay->values[COLUMN_TYPE]);
    struct event event = {.process_name = "", .thread_name = ""};
    for (size_t at = 0; at < block->count; at++) {
        if (!fill_row(replay, at, row))
            continue;
        event.type = stored_type(replay->values[COLUMN_TYPE][at]);
        event.stack = row[ROW_STACK].stack;
        TRY(add(replay->tap, row, event.type ? &event : NULL));
    }
    return NULL;
}

/* Whether its events are all of one type, and a filter that asks only of the type rejects that. */
static pk_error *rejects_block(const struct tap *tap, const struct block *block, bool *out)
{
    const struct packed_column *types = &block->columns[COLUMN_TYPE];
    struct event event = {.type = stored_type(types->base)};
    bool passes = true;
    for (size_t i = 0; passes && !types->width && event.type && i < tap->filters.count; i++) {
        if (!filter_needs(tap->filters.items[i]).cells)
            TRY(filter_test_row(tap->filters.items[i], (union cell[ROW_OWN]){0}, &event, &passes));
    }
    *out = !passes;
    return NULL;
}

static pk_error *send_block(struct replay *replay, const struct block *block)
{
    const struct tap *tap = replay->tap;
    if (block->first > tap->range.to || block->last < tap->range.from)
        return NULL;
    if (!tap->held_cells && !tap->filters.count && !tap->plan->computed_count &&
        block->first >= tap->range.from && block->last <= tap->range.to)
        return send_directly(replay, block);
    bool is_rejected;
    TRY(rejects_block(tap, block, &is_rejected));
    return is_rejected ? NULL : send_with_events(replay, block, replay->cells, tap_add_filtered);
}

static uint64_t all_cells(const struct table *table)
{
    return UINT64_MAX >> (64 - table->cell_count);
}

pk_error *replay_rows(const struct store *store, struct tap *tap, const bool *kept_owners,
                      uint64_t extra_cells)
{
    const struct stored_table *stored = store_table(store, tap->plan->table->name);
    AUTO_FREE struct replay *replay = malloc(sizeof *replay);
    TRY_ALLOC(replay);
    replay->store = store;
    replay->tap = tap;
    replay->kept_owners = kept_owners;
    replay->cells = (view_cells_used(&tap->view) | tap->held_cells | extra_cells |
                     (tap->idle_cell ? BIT(tap->idle_cell) : 0)) &
                    all_cells(stored->table);
    const struct stored_table *regions = store_table(store, "regions");
    for (size_t i = 0; tap->region_filter && i < regions->blocks.count; i++)
        TRY(send_with_events(replay, regions->blocks.items[i], all_cells(regions->table),
                             tap_add_region));
    for (size_t i = 0; i < stored->blocks.count; i++)
        TRY(send_block(replay, stored->blocks.items[i]));
    return tap_finish(tap, stored->state);
}
