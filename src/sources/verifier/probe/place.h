/* The tool's view of the tables of one verified process, which may change them at any time. */
#pragma once

#include "sources/verifier/wire/verifier.h"

struct place {
    struct pk_verifier_process *process; /* NULL if it could not be mapped */
    size_t size;
    uint64_t owner;
    uint32_t bank, next; /* where segment_next_place goes on */
};

/* NULL if the table does not reach so far. */
void *place_find(const struct place *place, enum pk_table table, uint32_t index);
/* For the tables that the tool fills. NULL if the place is full. */
void *place_reach(const struct place *place, enum pk_table table, uint32_t index);

/* A zeroed one if there is none. */
struct pk_verifier_node place_node(const struct place *place, uint32_t number);

/* Each that is ready, and then NULL. Start *position at 0; it is then a number for the finding. */
struct pk_verifier_finding *place_next_finding(const struct place *place, uint32_t *position);
/* One of the tool's, which is not ready if it is new. NULL if there is no room. */
struct pk_verifier_finding *place_add_finding(const struct place *place, uint64_t key);
