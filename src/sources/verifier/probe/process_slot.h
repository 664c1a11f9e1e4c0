/* The tool's view of the tables of one verified process, which may change them at any time. */
#pragma once

#include "sources/verifier/wire/verifier.h"

struct process_slot {
    struct pk_verifier_process *process; /* NULL if it could not be mapped */
    size_t size;
    uint64_t owner;
    uint32_t bank, next; /* where segment_next_slot goes on */
};

/* NULL if the table does not reach so far. */
void *process_slot_find(const struct process_slot *slot, enum pk_table table, uint32_t index);
/* For the tables that the tool fills. NULL if the slot is full. */
void *process_slot_reach(const struct process_slot *slot, enum pk_table table, uint32_t index);

/* A zeroed one if there is none. */
struct pk_verifier_node process_slot_node(const struct process_slot *slot, uint32_t number);

/* Each that is ready, and then NULL. Start *position at 0; it is then a number for the finding. */
struct pk_verifier_finding *process_slot_next_finding(const struct process_slot *slot,
                                                      uint32_t *position);
/* One of the tool's, which is not ready if it is new. NULL if there is no room. */
struct pk_verifier_finding *process_slot_add_finding(const struct process_slot *slot, uint64_t key);
