/* Joins stack records, and the keys in them, to the events that they belong to. */
#pragma once

#include "base/sorter.h"
#include "trace/etl/layouts.h"

/* All of an event's stack, or its kernel or user half. Times are raw. */
struct stack_piece {
    struct sort_key order; /* the event's time, and then the time of the piece's own record */
    uint64_t frames_at;    /* in the spill */
    uint32_t pid;
    uint32_t tid;
    uint16_t depth;
    uint16_t cpu;
    uint8_t halves; /* 0 once an event has taken it */
};

enum {
    DEFERRED_SLOTS = 1021
};

struct stacks {
    struct spill frames;
    struct sorter keys; /* their uses and definitions */
    struct sorter pieces;
    bool is_resolved;
    struct stack_piece ahead; /* the first that is later than `now` */
    bool has_ahead;
    ARRAY(struct stack_piece) now; /* those for events at one time */
    struct stack_piece *deferred;  /* by tid: its latest user half */
    ARRAY(uint64_t) addresses;
    ARRAY(uint64_t) stack; /* innermost first */
};

void stacks_init(struct stacks *stacks);
void stacks_deinit(struct stacks *stacks);

static inline bool role_is_stack(enum role role)
{
    return role >= ROLE_STACK && role <= ROLE_STACK_DEFINITION;
}

static inline bool record_has_stack(const struct record *record, enum role role)
{
    return record->stack.pointer_size || role_is_stack(role);
}

/* First every record that has one is surveyed, in any order. `layout` may be NULL. */
pk_error *stacks_survey(struct stacks *stacks, const struct etl_layout *layout,
                        const struct record *record, uint16_t cpu);
/*
 * Then events ask in time order, once they have their ids. This sets stacks->stack, and *pid
 * to the process whose stack it is.
 */
pk_error *stacks_find(struct stacks *stacks, const struct etl_layout *layout,
                      const struct record *record, const struct event *event, uint32_t *pid);
