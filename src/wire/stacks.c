/* Maps a session's stacks. It takes no descriptor and does not allocate, so a handler may do it. */
#include "wire/stacks.h"

#include "wire/atomic.h"
#include "wire/mapping.h"

static uint32_t first_cell(unsigned segment)
{
    return segment && segment < PK_SMALL_STACK_SEGMENTS ? pk_stack_segment_end(segment - 1) : 0;
}

size_t pk_stack_segment_bytes(unsigned segment)
{
    return sizeof(struct pk_shared_stacks) +
           (pk_stack_segment_end(segment) - first_cell(segment)) * sizeof(struct pk_shared_frame);
}

struct attaching {
    int id;
    size_t size;
    long start;
};

static int attach(void *argument)
{
    struct attaching *attaching = argument;
    attaching->start = pk_segment_map(attaching->id, attaching->size, NULL);
    return pk_syscall_failed(attaching->start) ? (int)-attaching->start : 0;
}

struct pk_shared_stacks *pk_stack_table_segment(struct pk_stack_table *table, unsigned segment)
{
    struct pk_shared_stacks **place = &table->mapped[segment], *stacks = LOAD_ACQUIRE(place);
    size_t size = pk_stack_segment_bytes(segment);
    if (stacks || table->ids[segment] < 1 || pk_segment_size(table->ids[segment] - 1) != size)
        return stacks;
    struct attaching attaching = {.id = table->ids[segment] - 1, .size = size};
    pk_map_despite_locks(attach, &attaching);
    if (pk_syscall_failed(attaching.start))
        return NULL;
    stacks = (struct pk_shared_stacks *)attaching.start;
    /* The swap pairs with the loads of the place. */
    if (stacks->serial != table->serial || !SWAP_IF(place, NULL, stacks))
        PK_SYSCALL(SYS_munmap, stacks, size);
    return LOAD_ACQUIRE(place);
}

struct pk_shared_frame *pk_stack_table_cell(struct pk_stack_table *table, unsigned segment,
                                            uint32_t cell)
{
    struct pk_shared_stacks *stacks = pk_stack_table_segment(table, segment);
    return stacks ? &stacks->cells[cell - first_cell(segment)] : NULL;
}

void pk_stack_table_unmap(struct pk_stack_table *table)
{
    for (unsigned segment = 0; segment < PK_STACK_SEGMENTS; segment++) {
        struct pk_shared_stacks *stacks = EXCHANGE(&table->mapped[segment], NULL);
        if (stacks)
            PK_SYSCALL(SYS_munmap, stacks, pk_stack_segment_bytes(segment));
    }
}
