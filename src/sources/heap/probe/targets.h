/* A process's blocks in the order of their addresses, with what a scan has found out about each. */
#pragma once

#include "sources/heap/probe/memory.h"
#include "sources/heap/tables/tracker.h"

struct target {
    struct range range; /* an empty block has one byte here, so that it can be pointed to */
    struct heap_block *block;
    struct target *leader; /* the lost block that leads to it, or NULL */
    uint32_t next_pending; /* an index plus 1, or 0 */
    uint8_t verdict;       /* PK_DEFINITE until something reaches it */
    bool is_pending;       /* its words are yet to be read */
};

/* Pooled blocks may lie inside malloc's, so each kind is searched by itself. */
enum target_kind {
    TARGETS_ALLOCATED,
    TARGETS_POOLED,
    TARGET_KINDS
};

struct targets {
    struct target *all; /* by kind, and then by address */
    size_t count;
    size_t pooled_from;
    size_t with_verdict[PK_VERDICTS];
    range_set pooled;
    struct range span; /* of them all */
    size_t last_found;
    uint32_t pending;
};

pk_error *targets_init(struct targets *targets, const struct heap_process *process);
void targets_deinit(struct targets *targets);

/* The last of that kind that starts at or before the address, or NULL. */
struct target *targets_find_before(struct targets *targets, enum target_kind kind,
                                   uint64_t address);
/* Also makes it pending. */
void targets_set_verdict(struct targets *targets, struct target *target, enum pk_verdict verdict);
/* NULL if there is none. */
struct target *targets_take_pending(struct targets *targets);
/* Visits its memory, without that of the pooled blocks in it, which it does not keep alive. */
void targets_visit(const struct targets *targets, const struct target *target,
                   struct remote_memory *memory, memory_visitor *visit, void *context);
