/*
 * Follows counted objects through their records. Memory follows objects and distinct stacks: calls
 * are summed by stack, and dead objects that were used alike share one list of sums.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "base/pair_map.h"
#include "trace/refs/syntax.h"

/* All the calls of one kind from one stack on one object. */
struct ref_tally {
    const struct stack *stack;
    uint64_t count;
    uint16_t operation; /* AddRef, Release, Take, Drop or Keep */
    uint16_t is_birth;  /* the object's first reference came from here */
    uint32_t horizon;   /* the tallies from this index on began after this one's last call */
};

/* A list of tallies, in the order of their first calls. */
struct ref_profile {
    const struct ref_tally *tallies;
    size_t count;
};

struct ref_class {
    const char *name; /* "?" if only holders' records name the object */
    uint32_t index;
    uint64_t size; /* of an instance; 0 if unknown */
    uint64_t object_count;
    uint64_t listed_created; /* in bloat logs */
    uint64_t listed_alive;
};

struct ref_object {
    struct ref_class *class;
    uint64_t address;
    uint64_t serial;
    uint32_t pid;
    uint32_t size;   /* 0 if unknown */
    int64_t balance; /* AddRefs less Releases */
    /* Each AddRef adds the count after it, and each Release takes away the count before it. */
    uint64_t count_sum;
    int32_t first_count; /* before the first record; not 0 if the object is older than the log */
    int32_t last_count;  /* the last that was recorded, or REFS_COUNT_UNKNOWN */
    struct address_style style;
    bool has_calls;
    bool has_birth; /* a Create or a Ctor */
    bool has_reached_zero;
    bool is_destroyed;
    bool has_unknown_counts;
    bool has_gap; /* known before the end: see ref_object_adds_up */
    int64_t time; /* of its first record */
    const struct stack *created;
    const struct ref_profile *profile; /* shared; NULL while it is `open` */
    struct open_profile *open;
};

/* A holder that has an object now. */
struct ref_holder {
    struct ref_object *object; /* NULL in an unused entry */
    uint64_t address;
    const struct stack *stack; /* of its Take */
    uint64_t order;            /* of its Take, among all records */
    uint32_t is_static;
    uint32_t earlier; /* 1 + the index of one at the same address that never let go; or 0 */
};

/* A zeroed one is ready to use. The records' stacks must outlive it. */
struct ref_tracker {
    ARRAY(struct ref_class *) classes;
    ARRAY(struct ref_object *) objects; /* in the order of their first records */
    ARRAY(struct ref_holder) holders;
    struct pair_map drops; /* (the stack of a Take, 0) → the stack of its latest Drop */
    uint64_t record_count;
    bool without_tallies; /* for those who want only objects and holders */

    struct arena arena;
    struct map class_by_name;
    struct pair_map by_serial, by_address, profiles;
    struct pair_map holder_numbers; /* (object, holder's address) → its latest entry */
    ARRAY(uint32_t) unused_holders;
    size_t gone_holders; /* keys of holder_numbers that have no entry any more */
};

void ref_tracker_deinit(struct ref_tracker *tracker);

/* Gives the record's object, which stays at one address. */
pk_error *ref_tracker_add(struct ref_tracker *tracker, const struct ref_record *record,
                          struct ref_object **out);
pk_error *ref_tracker_add_bloat(struct ref_tracker *tracker, const struct bloat_row *row);
/* Gives every object its `profile`. */
pk_error *ref_tracker_finish(struct ref_tracker *tracker);

/* Whether the recorded calls account for the real counts that were recorded with them. */
bool ref_object_adds_up(const struct ref_object *object);
/* The best knowledge of its count at the end. Below 0 if it was released too often. */
int64_t ref_object_count(const struct ref_object *object);
bool ref_object_is_alive(const struct ref_object *object);

static inline uint64_t ref_object_size(const struct ref_object *object)
{
    return object->size ? object->size : object->class->size;
}

/* The tracker's own bookkeeping of tallies and holders. */
pk_error *ref_profile_add(struct ref_object *object, const struct ref_record *record,
                          bool is_birth);
/* Exchanges the object's open profile for a shared one. Another call opens it again. */
pk_error *ref_profile_close(struct ref_tracker *tracker, struct ref_object *object);
void ref_profile_discard(struct ref_object *object);

pk_error *holders_take(struct ref_tracker *tracker, struct ref_object *object,
                       const struct ref_record *record);
pk_error *holders_drop(struct ref_tracker *tracker, struct ref_object *object,
                       const struct ref_record *record);
