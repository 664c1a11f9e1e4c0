/* Some running processes and their descendants, as /proc shows them from one look to the next. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/map.h"

#include <stdint.h>

struct tree_member {
    uint32_t pid;
    uint64_t start_time; /* tells it from a later process with the same pid */
    uint64_t owner;      /* as it names itself in shared memory, which may be by another pid */
    char name[16];
    bool is_root;
    bool is_open; /* this user may look into it */

    /* For whoever joins it. */
    uint64_t state;
    int64_t first_try, next_try; /* CLOCK_MONOTONIC, or 0 */
    bool is_joined;
    bool is_refused;
};

/* Start it zeroed. A member stays one when its parent has gone. pikes itself is never one. */
struct process_tree {
    ARRAY(struct tree_member) members; /* that are running; parents come first */
    bool takes_children;
    struct map pids;
    struct map owners;
};

pk_error *tree_init(struct process_tree *tree, const uint32_t *roots, size_t count,
                    bool takes_children);
void tree_deinit(struct process_tree *tree);

/* Drops the members that have ended, and adds new descendants. */
pk_error *tree_update(struct process_tree *tree);
bool tree_has(const struct process_tree *tree, uint32_t pid);
bool tree_has_owner(const struct process_tree *tree, uint64_t owner);
