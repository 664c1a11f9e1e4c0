/* Who holds whom among the objects that are alive at the end. */
#pragma once

#include "sources/refs/tables/tracker.h"

struct hold {
    const struct ref_holder *holder;
    struct live_object *owner; /* the one that the holder lies in, or NULL */
    bool is_guess; /* the owner's size is unknown, and the holder is just past its start */
};

struct live_object {
    const struct ref_object *object;
    struct hold *holds; /* on it, the latest first; none if they do not fit its count */
    size_t hold_count;
    bool by_holder; /* its holders' records can be trusted */
    bool is_kept;   /* alive by right, or held by one that is */
    size_t cycle;   /* equal, and not 0, for those that hold each other */
};

struct ownership {
    ARRAY(struct live_object) live_objects; /* by process and address */
    struct pair_map by_object;
    struct arena arena;
};

void ownership_deinit(struct ownership *ownership);
pk_error *ownership_init(struct ownership *ownership, const struct ref_tracker *tracker);
/* NULL if the object is dead. */
struct live_object *ownership_find(const struct ownership *ownership,
                                   const struct ref_object *object);

/* Sets `cycle`, and passes `is_kept` on from owners to what they hold. */
pk_error *cycles_mark(struct live_object *live_objects, size_t count);

/* The holders that never let go, of live and of dead objects, in the order of their Takes. */
pk_error *ref_tracker_open_holders(const struct ref_tracker *tracker, struct arena *arena,
                                   const struct ref_holder ***out, size_t *count);
/* How many calls of one kind there are. */
int64_t ref_profile_count(const struct ref_profile *profile, enum refs_operation operation);
