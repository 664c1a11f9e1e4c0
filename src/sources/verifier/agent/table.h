/* A process's view of a table that grows in parts: its own, or one in its place. */
#pragma once

#include "runtime/region.h"
#include "sources/verifier/wire/verifier_tables.h"

#pragma GCC visibility push(hidden)

/* A zeroed one is empty. Every index must be within PK_TABLE_PARTS parts. */
struct table {
    char *parts[PK_TABLE_PARTS];
};

/* NULL if the table does not reach so far. */
static inline void *table_find(const struct table *table, struct pk_table_shape shape,
                               uint32_t index)
{
    /* Pairs with the store that adds the part. */
    char *part = LOAD_ACQUIRE(&table->parts[pk_table_part_of(shape, index)]);
    return part ? part + pk_table_offset_of(shape, index) : NULL;
}

/* For a private table, which grows with zeros. NULL if there is no memory. */
static inline void *table_reach(struct table *table, struct pk_table_shape shape, uint32_t index)
{
    unsigned part = pk_table_part_of(shape, index);
    if (!LOAD_RELAXED(&table->parts[part]))
        pk_region_install((void **)&table->parts[part], pk_table_part_size(shape, part));
    return table_find(table, shape, index);
}

#pragma GCC visibility pop
