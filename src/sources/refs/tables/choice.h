/* The objects that a user names, and the counts of all objects by class. */
#pragma once

#include "sources/refs/tables/tracker.h"

/* A zeroed one takes every object. */
struct object_choice {
    const char *text;
    struct bytes class_name; /* empty if it is by address */
    uint64_t serial;
    uint64_t address;
};

/* "0x7f12", "7F12" or "Class:3". The text must outlive the choice. */
pk_error *object_choice_parse(const char *text, struct object_choice *out);
bool object_choice_takes(const struct object_choice *choice, const struct ref_object *object);
/*
 * The one object that is meant. Of several at one address, it is the last that leaked or was
 * released too often, or else the last. *matches says how many there were. It is an error if there
 * is none.
 */
pk_error *object_choice_resolve(const struct object_choice *choice,
                                const struct ref_tracker *tracker, const struct ref_object **out,
                                size_t *matches);

struct class_totals {
    const struct ref_class *class;
    uint64_t created;
    uint64_t alive;
    uint64_t bytes; /* of those alive; 0 if sizes are unknown */
};

/* One for each class that has objects, by name. */
pk_error *ref_tracker_totals(const struct ref_tracker *tracker, struct arena *arena,
                             struct class_totals **out, size_t *count);
