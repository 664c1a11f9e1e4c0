/*
 * The classes and objects of this process. The tables only grow, so nothing here locks: an entry
 * stays when its object dies, and serves the next one at that address.
 */
#pragma once

#include "runtime/stack.h"
#include "wire/atomic.h"

enum {
    PK_REF_LONGEST_NAME = 1024
};

struct pk_ref_class {
    struct pk_ref_class *next; /* in its bucket */
    struct pk_ref_class *older;
    uint64_t created; /* and so the last serial */
    uint64_t destroyed;
    uint32_t size;
    uint32_t length;
    bool is_chosen;
    char name[];
};

enum pk_ref_state {
    PK_REF_ALIVE = 1,
    PK_REF_CHOSEN = 2,
    PK_REF_COUNTED = 4,
    PK_REF_HAS_CREATE = 8,
    PK_REF_HAS_CTOR = 16,
    PK_REF_OWN_STATES = 32, /* this bit and higher ones are the caller's */
};

struct pk_ref_object {
    struct pk_ref_object *next; /* in its bucket */
    struct pk_ref_object *older;
    uintptr_t address;
    const void *key; /* tells apart the entries of one address */
    struct pk_ref_class *class;
    uint64_t serial; /* 0 until the first birth */
    uint32_t state;
    uint32_t forks; /* of the process that made it */
    int32_t count;
    pk_stack pending; /* for the caller */
};

/* Call it once, first. The lists, in the forms of wire/refs_choice.h, are copied. */
bool pk_refs_choose(const char *classes, const char *serials);

/* These two add what is missing. NULL if memory ran out. */
struct pk_ref_class *pk_ref_class(const char *name);
struct pk_ref_object *pk_ref_entry(uintptr_t address, const void *key);

struct pk_ref_object *pk_ref_find(uintptr_t address, const void *key);
/* A live object at the address, whatever its key; one that has a count if there is a choice. */
struct pk_ref_object *pk_ref_find_alive(uintptr_t address);

/* Makes the entry a new object, with the class's next serial. */
void pk_ref_begin(struct pk_ref_object *object, struct pk_ref_class *class);
/* False if it had ended already. */
bool pk_ref_end(struct pk_ref_object *object);

/* Follow `older` for the rest. */
struct pk_ref_class *pk_ref_newest_class(void);
struct pk_ref_object *pk_ref_newest_object(void);

extern uint32_t pk_ref_forks __attribute__((visibility("hidden")));

static inline bool pk_ref_is(const struct pk_ref_object *object, uint32_t states)
{
    /* Pairs with the store in pk_ref_begin. */
    return (LOAD_ACQUIRE(&object->state) & states) == states;
}

/* What a child inherits through fork is its parent's to account for. */
static inline bool pk_ref_is_ours(const struct pk_ref_object *object)
{
    return LOAD_RELAXED(&object->forks) == pk_ref_forks;
}

static inline bool pk_ref_is_logged(const struct pk_ref_object *object)
{
    return object && pk_ref_is(object, PK_REF_CHOSEN) && pk_ref_is_ours(object);
}
