/* A process's blocks in the order of their addresses, with what a scan has found out about each. */
#pragma once

#include "sources/heap/probe/memory.h"
#include "sources/heap/tables/tracker.h"

/* Pooled blocks may lie inside malloc's, so each kind is searched by itself. */
enum target_kind {
    TARGETS_ALLOCATED,
    TARGETS_POOLED,
    TARGET_KINDS
};

struct target {
    struct range range;    /* an empty block has one byte here, so that it can be pointed to */
    uint32_t block;        /* its number in the table */
    uint32_t leader;       /* the lost block that leads to it: an index plus 1, or 0 */
    uint32_t next_pending; /* likewise */
    uint8_t kind;
    uint8_t verdict; /* PK_DEFINITE until something reaches it */
    bool is_pending; /* its words are yet to be read */
};

/* Start it zeroed. */
struct targets {
    struct target *all; /* by kind, and then by address */
    size_t count;
    size_t pooled_from;
    size_t with_verdict[PK_VERDICTS];
    range_set pooled;
    struct range span; /* of them all */
    size_t last_found;
    uint32_t pending;
    struct block_table
        made_from; /* if it is set, the next update sorts only the pages that differ */
};

/* Lists the table's blocks in place of any others, with nothing known of them. */
pk_error *targets_update(struct targets *targets, const struct block_table *blocks);
void targets_deinit(struct targets *targets);

/* The last of that kind that starts at or before the address, or NULL. */
static inline struct target *targets_find_before(struct targets *targets, enum target_kind kind,
                                                 uint64_t address)
{
    enum {
        NEAR = 4
    };
    size_t first = kind == TARGETS_POOLED ? targets->pooled_from : 0;
    size_t end = kind == TARGETS_POOLED ? targets->count : targets->pooled_from;
    if (first == end || address < targets->all[first].range.start)
        return NULL;
    /* Blocks mostly point to their neighbours. Branches find those sooner than a search would. */
    size_t last = targets->last_found;
    if (last >= first + NEAR && last + NEAR < end &&
        targets->all[last - NEAR].range.start <= address &&
        address < targets->all[last + NEAR].range.start) {
        while (address < targets->all[last].range.start)
            last--;
        while (address >= targets->all[last + 1].range.start)
            last++;
        targets->last_found = last;
        return &targets->all[last];
    }
    struct target *target = targets->all + first;
    for (size_t count = end - first; count > 1; count -= count / 2)
        target += target[count / 2].range.start <= address ? count / 2 : 0;
    targets->last_found = (size_t)(target - targets->all);
    return target;
}

static inline uint32_t targets_link_to(const struct targets *targets, const struct target *target)
{
    return (uint32_t)(target - targets->all) + 1;
}

/* Also makes it pending. */
static inline void targets_set_verdict(struct targets *targets, struct target *target,
                                       enum pk_verdict verdict)
{
    targets->with_verdict[target->verdict]--;
    targets->with_verdict[verdict]++;
    target->verdict = verdict;
    if (target->is_pending)
        return;
    target->is_pending = true;
    target->next_pending = targets->pending;
    targets->pending = targets_link_to(targets, target);
}

/* NULL if there is none. */
static inline struct target *targets_take_pending(struct targets *targets)
{
    if (!targets->pending)
        return NULL;
    struct target *target = &targets->all[targets->pending - 1];
    targets->pending = target->next_pending;
    target->is_pending = false;
    return target;
}

/* Visits its memory, without that of the pooled blocks in it, which it does not keep alive. */
void targets_visit(const struct targets *targets, const struct target *target,
                   struct remote_memory *memory, memory_visitor *visit, void *context);
