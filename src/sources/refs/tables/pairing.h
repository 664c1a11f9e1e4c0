/* Finds the calls that are left over in the objects of one class, where holders do not say. */
#pragma once

#include "sources/refs/tables/blame.h"
#include "sources/refs/tables/calls.h"

/* Objects with the same calls are one case. */
struct pairing_case {
    const struct ref_profile *profile;
    bool by_holder;
    uint64_t objects;

    /* Results. A case that is balanced has no suspects. */
    struct suspect *suspects; /* the unmatched, then the alternatives */
    size_t suspect_count;
    bool is_certain;
};

struct pairing {
    struct call_table *calls;
    struct arena *arena; /* for the results */
    struct pairing_case **balanced;
    size_t balanced_count;
    struct pairing_case **faulty;
    size_t faulty_count;
};

pk_error *pairing_run(const struct pairing *pairing);
