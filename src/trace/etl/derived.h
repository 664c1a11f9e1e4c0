/*
 * Derives the events of pikes' own sources from the kernel's, so that their tables need know
 * nothing of Windows. Each comes right after the record that it is derived from.
 */
#pragma once

#include "base/pair_map.h"
#include "trace/etl/file_names.h"

enum derived_kind {
    DERIVED_PROGRAM_START,
    DERIVED_PROGRAM_END,
    DERIVED_TRANSFER,
    DERIVED_FAULT,
    DERIVED_MAP,
    DERIVED_UNMAP,
    DERIVED_MEMORY_START,
    DERIVED_MEMORY_END,
    DERIVED_WAKE,
    DERIVED_KINDS
};

enum {
    MOST_DERIVED = 3 /* from one record */
};

/* A zeroed one is ready to use. */
struct derived {
    /* A bit for each role that the survey has seen. */
    uint64_t kernel_roles;
    uint64_t provider_roles;
    struct file_names names;

    const struct event_type *types[DERIVED_KINDS];
    struct pair_map requests;  /* by the address of an IRP */
    struct pair_map processes; /* by pid */
    struct decoded decoded;
    struct buffer text;
    struct arena arena;

    struct event events[MOST_DERIVED];
    struct buffer payloads[MOST_DERIVED];
    unsigned count;
    unsigned taken;
};

struct etl_trace;

/* One record, and the event that has been made of it. */
struct deriving {
    struct etl_trace *trace;
    const struct etl_layout *layout;
    const struct record *record;
    const struct event *event;
};

void derived_deinit(struct derived *derived);

#define ROLE_BIT(role) (UINT64_C(1) << (role))

static inline void derived_survey(struct derived *derived, const struct etl_layout *layout)
{
    *(class_is_provider(layout->class) ? &derived->provider_roles : &derived->kernel_roles) |=
        ROLE_BIT(layout->role);
}

/* Replaces `events`, whose payloads last until the next call. Records come in time order. */
pk_error *derive(const struct deriving *from);

/* The rest is for the files that derive. */

/* Sets *out to whether anything reads events of the kind. */
pk_error *derived_is_wanted(const struct deriving *from, enum derived_kind kind, bool *out);
/* Adds one, if it is wanted, with the thread and the stack of `owner`. `text` may be NULL. */
pk_error *derived_add(const struct deriving *from, enum derived_kind kind,
                      const struct event *owner, struct bytes fixed, const char *text);
/* Sets *out to the state of that size under the key, zeroed if it is new; or NULL past a limit. */
pk_error *derived_state(const struct deriving *from, struct pair_map *map, uint64_t key,
                        size_t size, void **out);
pk_error *derived_path(const struct deriving *from, const char **out);

static inline uint64_t derived_number(const struct deriving *from, enum part part)
{
    return layout_number(from->layout, part, from->record->payload, 0);
}

/* Whether the record is a manifest provider's, and the kernel's own events tell the same. */
bool derived_is_repeat(const struct deriving *from, uint64_t roles);

pk_error *derive_transfer(const struct deriving *from);
pk_error *derive_program(const struct deriving *from);
