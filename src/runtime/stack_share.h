/* Copies the process's stacks to a session, the first time that an event there needs each. */
#pragma once

#include "runtime/attach.h"

/* The stack's cell in the session, or 0 if it has none yet. */
static inline uint32_t pk_stack_known_cell(const struct pk_pool *pool, pk_stack stack)
{
    const struct pk_attachment *attachment = pk_attachment_of(pool);
    const uint32_t *cell = PK_ITEM_IF_MAPPED(attachment->cells.of_stack, stack);
    return cell ? LOAD_ACQUIRE(cell) : 0;
}

/* The stack's cell, or 0 if there is no room. */
uint32_t pk_stack_share(struct pk_pool *pool, pk_stack stack);
/* Readies the tables for another session. They stay mapped, since a late write may read them. */
void pk_shared_cells_clear(struct pk_shared_cells *cells);
