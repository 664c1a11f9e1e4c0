/*
 * Tells apart the functions of a module that have one name. Overloads get their parameters, as in
 * "add(int)", and static functions their source, as in "flush@log.c". Other names stay plain.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/elf/symbol_table.h"

/* A zeroed one is ready to use, with one table. */
struct unique_names {
    bool is_indexed;
    range_index by_key; /* each value is a position in the table's `sized` */
    struct map read_keys, names, signatures, results;
    struct arena arena;
    struct buffer plain, signature;
};

void unique_names_deinit(struct unique_names *names);

/* Leaves *out as it is if the plain name will do. The result lasts as long as `names`. */
pk_error *unique_names_find(struct unique_names *names, const struct symbol_table *table,
                            const struct function_identity *function, const char **out);
