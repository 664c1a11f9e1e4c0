/* The state and the functions that the steps of blame share. */
#pragma once

#include "sources/refs/tables/ownership.h"
#include "sources/refs/tables/pairing.h"

struct blame_context {
    const struct ref_tracker *tracker;
    const struct blame_options *options;
    struct blame *blame;
    struct ownership ownership;
    struct call_table calls;
    struct pair_map cases;    /* (profile, class and by_holder) → struct pairing_case */
    struct pair_map drops;    /* (the path of a Take, 0) → the stack of a Drop that undid one */
    struct pair_map releases; /* (the stack of a Release, 0) → its class, if that has leaked */
    struct map leaked;        /* a class's short name → the class, if one of its objects leaked */
    struct map prefixes;      /* likewise, by that name in lower case and without underscores */
    struct pair_map births;   /* (the site that made a leaked object, 0) → its class */
    struct pair_map loose_cycles; /* (cycle, 0) → 1 if something outside it holds it too */
    struct arena arena;
};

/* Pairs the calls of every object that is not balanced. */
pk_error *blame_pair(struct blame_context *context);
/* NULL if the object had nothing to pair. */
const struct pairing_case *blame_case(const struct blame_context *context,
                                      const struct ref_object *object);
/* Notes what blame_likely_owner needs. Call it once the live objects are known. */
pk_error *blame_index_owners(struct blame_context *context);
/* A class with a leaked object that seems to own the suspect's reference, or NULL. */
const struct ref_class *blame_likely_owner(const struct blame_context *context,
                                           const struct ref_object *object,
                                           const struct suspect *suspect);
/* A leaked class of which a library function made the call, as g_list_store_append is GListStore's.
 */
const struct ref_class *blame_container(const struct blame_context *context,
                                        const struct ref_object *object,
                                        const struct suspect *suspect);
/* Sorts the faults and finds their groups. */
pk_error *blame_group(struct blame *blame);
