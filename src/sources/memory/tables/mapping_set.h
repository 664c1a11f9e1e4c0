/* The live mappings of one process, by address. */
#pragma once

#include "base/error.h"
#include "base/ranges.h"
#include "schema/stack.h"

enum memory_part {
    PART_HEAP,
    PART_MAPPED,
    PART_FILES,
    PART_STACKS,
    PART_OTHER,
    MEMORY_PARTS
};

struct mapping {
    struct range range;
    int64_t time;
    uint32_t tid;
    uint32_t cpu;
    const char *thread;
    const struct stack *stack;
    const char *path; /* or NULL */
    enum memory_part part;
    bool is_inherited;
    size_t place; /* in the set's `all` */
};

/* A zeroed one is empty. */
struct mapping_set {
    void *tree;                      /* for tsearch */
    ARRAY(struct mapping *) all;     /* in no order */
    range_set by_part[MEMORY_PARTS]; /* their addresses, which join into far fewer ranges */
};

void mapping_set_deinit(struct mapping_set *set);

/* Its addresses must be free, and not empty. */
pk_error *mapping_set_add(struct mapping_set *set, const struct mapping *mapping);
/* NULL if none has the address. */
struct mapping *mapping_set_find(const struct mapping_set *set, uint64_t address);

/* Takes the range out of the mappings that were made by `time`, and gives each piece to `take`. */
pk_error *mapping_set_remove(struct mapping_set *set, struct range range, int64_t time,
                             pk_error *(*take)(void *context, const struct mapping *piece),
                             void *context);
