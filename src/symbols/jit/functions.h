/* The functions that a process has generated, by address. Later ones may replace earlier ones. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"
#include "symbols/range_index.h"

struct jit_line {
    uint64_t offset; /* in its function */
    const char *file;
    uint32_t line;
};

struct jit_function {
    uint64_t start;
    uint64_t size;
    uint64_t time; /* when it came to be there, on CLOCK_MONOTONIC; 0 if unknown */
    const char *name;
    struct bytes code; /* empty, unless it is short and known */
    const struct jit_line *lines;
    size_t line_count;
};

/* A zeroed one is ready to use. */
struct jit_functions {
    struct arena arena; /* for what they point to */
    ARRAY(struct jit_function) list;
    range_index index; /* each value is a position in the list */
    size_t sorted;     /* the ranges after these were added since it was sealed */
    ARRAY(size_t) found;
};

void jit_functions_deinit(struct jit_functions *functions);

pk_error *jit_functions_add(struct jit_functions *functions, struct jit_function function);
/* Sets `found` to the positions of all that have been at the address, oldest first. */
pk_error *jit_functions_find(struct jit_functions *functions, uint64_t address);
