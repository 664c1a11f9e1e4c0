/*
 * Threads that race each append a copy, and the recorder merges equal stacks. A cell is filled
 * before its number is stored, and that store pairs with the loads of the number.
 */
#include "runtime/stack_share.h"

#include "base/macros.h"
#include "runtime/side_call.h"
#include "wire/syscall.h"

#include <sys/mman.h>

/* Cells that follow one another in one segment. */
struct run {
    uint32_t first;
    struct pk_shared_frame *cells; /* NULL if there was no room */
};

/* Returns the first, or PK_SMALL_CELLS. What does not fit in one segment starts the next. */
static uint32_t take_small_cells(uint32_t *used, uint32_t count)
{
    for (;;) {
        uint32_t before = LOAD(used), first = MAX(before, 1);
        if (first >= PK_SMALL_CELLS)
            return PK_SMALL_CELLS;
        uint32_t end = pk_stack_segment_end(pk_stack_segment_of(first));
        if (SWAP_IF(used, before, MIN(first + count, end)) && first + count <= end)
            return first;
    }
}

static struct run take_cells(const struct pk_pool *pool, uint32_t count)
{
    struct pk_stack_table *table = pool->stacks;
    uint32_t first =
        table->ids[0] ? take_small_cells(&pool->memory->small_cells_used, count) : PK_SMALL_CELLS;
    unsigned segment = pk_stack_segment_of(first);
    if (segment == PK_SMALL_STACK_SEGMENTS) {
        struct pk_shared_stacks *last = pk_stack_table_segment(table, segment);
        if (!last || !pk_region_take(&last->used, count, PK_SHARED_CELLS - 1, &first))
            return (struct run){0};
        first++;
    }
    return (struct run){first, pk_stack_table_cell(table, segment, first)};
}

static uint32_t share_module(const struct pk_pool *pool, const struct pk_module *module)
{
    uint32_t *known = PK_ITEM_MAP(pk_attachment_of(pool)->cells.of_module, module->number);
    uint32_t cell = known ? LOAD_ACQUIRE(known) : 0;
    if (cell || !known)
        return cell;
    struct pk_shared_module head = {module->base, module->size, module->bias, module->stamp};
    memcpy(head.build_id, module->build_id, sizeof head.build_id);
    head.build_id_size = module->build_id_size;
    head.flags = module->is_vdso ? PK_SHARED_VDSO : 0;
    head.path_size = (uint16_t)strnlen(module->path, PATH_MAX - 1);
    struct run run = take_cells(pool, (sizeof head + head.path_size) / sizeof *run.cells + 1);
    if (!run.cells)
        return 0;
    unsigned char *to = pikes_put((unsigned char *)run.cells, &head, sizeof head);
    pikes_put(to, module->path, head.path_size);
    STORE_RELEASE(known, run.first);
    return run.first;
}

static uint32_t share_frames(const struct pk_pool *pool, pk_stack stack)
{
    uint32_t count = 0, known = 0;
    for (pk_stack at = stack; at && !(known = pk_stack_known_cell(pool, at)); count++)
        at = pk_stack_read(at).caller;
    if (!count)
        return known;
    struct run run = take_cells(pool, count);
    if (!run.cells)
        return 0;

    struct pk_stack_node node = {.caller = stack};
    for (uint32_t i = count; i--;) {
        node = pk_stack_read(node.caller);
        uint32_t module = node.module ? share_module(pool, node.module) : 0;
        if (node.module && !module)
            return 0;
        run.cells[i] = (struct pk_shared_frame){node.address, i ? run.first + i - 1 : known, module,
                                                (node.is_return ? PK_SHARED_RETURN : 0) |
                                                    (node.is_cut ? PK_SHARED_CUT : 0)};
    }
    for (uint32_t i = count; i--; stack = pk_stack_read(stack).caller) {
        uint32_t *cell = PK_ITEM_MAP(pk_attachment_of(pool)->cells.of_stack, stack);
        if (cell)
            STORE_RELEASE(cell, run.first + i);
    }
    return run.first + count - 1;
}

struct sharing {
    const struct pk_pool *pool;
    pk_stack stack;
    uint32_t cell;
};

static void share_aside(void *argument)
{
    struct sharing *sharing = argument;
    sharing->cell = share_frames(sharing->pool, sharing->stack);
}

uint32_t pk_stack_share(struct pk_pool *pool, pk_stack stack)
{
    struct sharing sharing = {pool, stack, pk_stack_known_cell(pool, stack)};
    if (!sharing.cell && stack != PK_STACK_LOST)
        pk_side_call(share_aside, &sharing);
    return sharing.cell;
}

static void clear_piece(void *piece, size_t size)
{
    /* Locked pages cannot be dropped. */
    if (piece && PK_SYSCALL(SYS_madvise, piece, size, MADV_DONTNEED) != 0)
        memset(piece, 0, size);
}

void pk_shared_cells_clear(struct pk_shared_cells *cells)
{
    for (size_t i = 0; i < COUNT_OF(cells->of_stack.pieces); i++)
        clear_piece(cells->of_stack.pieces[i], sizeof *cells->of_stack.pieces[i]);
    for (size_t i = 0; i < COUNT_OF(cells->of_module.pieces); i++)
        clear_piece(cells->of_module.pieces[i], sizeof *cells->of_module.pieces[i]);
}
