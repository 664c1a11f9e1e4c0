/*
 * The table of functions that Go 1.18 and later put in every program, stripped or not ("pclntab").
 * It is read in place and may be hostile.
 */
#pragma once

#include "unwind/tables.h"

struct pk_go_table {
    struct bytes content;
    uint64_t text; /* the address that its functions count from; 0 if its header does not say */
    uint64_t size; /* of their code */
    uint64_t count;
    uint64_t names, units, files, values, functions; /* the offsets of its parts */
    uint8_t instruction_size;
    uint8_t flags_offset; /* in a function's entry */
};

enum {
    PK_GO_OUTERMOST = 1,
    PK_GO_SWITCHES_STACKS = 2,
};

struct pk_go_function {
    struct pk_bounds bounds;
    uint32_t name;
    uint32_t frame_sizes, file_numbers, lines; /* lists for pk_go_value */
    uint32_t unit;
    uint8_t flags;
};

/* False if the bytes do not start with such a table. They must outlive it. */
bool pk_go_table_init(struct pk_go_table *table, struct bytes content);
bool pk_go_find(const struct pk_go_table *table, uint64_t address, struct pk_go_function *out);
/* What one of a function's lists has for an address in it, or -1. */
int32_t pk_go_value(const struct pk_go_table *table, const struct pk_go_function *function,
                    uint32_t list, uint64_t address);
/* These give NULL if it is not known. */
const char *pk_go_name(const struct pk_go_table *table, const struct pk_go_function *function);
const char *pk_go_file(const struct pk_go_table *table, const struct pk_go_function *function,
                       uint64_t address);
