/* Stacks as the pairing sees them: from their sites outwards, and by source line. */
#pragma once

#include "sources/refs/tables/tracker.h"

enum {
    CALL_LEVELS = 4
};

/* A node in a tree of calls. Its numbers are hashes, and 0 where the thing is unknown. */
struct call {
    const struct call *caller;
    const struct stack *stack; /* one of those that it stands for */
    uint32_t depth;
    uint64_t function;
    uint64_t owner; /* the function's class, or in C the start of its name */
    uint64_t topic; /* the last word of its name: "Listener" in AddListener */
    uint64_t file;
    uint64_t path[CALL_LEVELS]; /* of its innermost frame, its innermost two, and so on */
    uint64_t home;              /* its name, or for a lambda that of the function around it */
    bool is_lambda;
};

/* A zeroed one is ready to use. */
struct call_table {
    struct arena arena;
    struct pair_map by_stack, by_site, by_place;
    struct pair_map callees; /* a node of some AddRef's stack → the node that it called */
};

void call_table_deinit(struct call_table *table);
/* The call at the stack's site. The empty stack has one too. */
pk_error *call_table_site(struct call_table *table, const struct stack *stack,
                          const struct call **out);

/*
 * A function that ends in a Release jumps to it, and is missing from its stack. That stack is then
 * part of those of the function's AddRefs. Note the AddRefs first, and the Release's call is put
 * back in the function.
 */
pk_error *call_table_note_add(struct call_table *table, const struct stack *stack);
pk_error *call_table_release(struct call_table *table, const struct stack *stack,
                             const struct call **out);

/* How unlikely it is, by their stacks alone, that one call undoes the other: 0 to about 8 nats. */
float calls_distance(const struct call *a, const struct call *b);
/* Whether they are in one function, directly or through a helper. */
bool calls_share_function(const struct call *a, const struct call *b);
/* How many of a's frames it takes to reach the function or class that b is in; 0 if none does. */
unsigned calls_meeting(const struct call *a, const struct call *b);

/* What one site did to an object, on balance. */
struct net_site {
    const struct call *call;
    const struct stack *stack; /* whole */
    uint64_t count;
    uint32_t start;   /* as positions in the profile: of its first call, */
    uint32_t horizon; /* and of the first tally that began after its last */
    bool is_birth;
    bool is_holders;      /* it has Takes or Drops */
    bool is_opening;      /* of an AddRef: the first in its function */
    bool is_by_container; /* of a Release: one of GLib's containers made it */
    bool is_in_callback;  /* of a Release: GLib called its function */
};

enum side {
    SIDE_ADDS,
    SIDE_RELEASES
};

struct net_calls {
    ARRAY(struct net_site) sides[2];
    int64_t balance;
};

void net_calls_deinit(struct net_calls *net);
/*
 * Nets a profile by site. With `by_holder`, a Take counts as a Release and a Drop as an AddRef,
 * which leaves the references that no holder answers for. Many sites are made coarser.
 */
pk_error *net_calls_init(struct net_calls *net, struct call_table *calls,
                         const struct ref_profile *profile, bool by_holder);
