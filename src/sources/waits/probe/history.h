/* The latest calls on each object. It has a fixed size, and knows what it has had to forget. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "sources/waits/wire/calls.h"

#define STILL_OPEN INT64_MAX

struct past_call {
    struct calling_thread *thread;
    int64_t start;
    int64_t end;
    uint32_t stack;  /* or 0 */
    uint32_t amount; /* as in wire/calls.h */
    uint32_t woken;  /* how many waits it is known to have ended */
    uint8_t role;
    bool is_many; /* it stands for several calls in a row */
};

struct object_history {
    uint64_t object;
    int64_t used_at;
    int64_t unknown_until; /* calls that ended by then may be missing */
    int64_t unread; /* the bytes that ended calls have written, less those that they have read */
    ARRAY(struct past_call) calls; /* in the order of their starts */
};

/* A zeroed one is ready to use. */
struct history {
    struct history_set *sets;
};

void history_deinit(struct history *history);

/* NULL if it has no such object. */
struct object_history *history_find(const struct history *history, uint64_t object);
/* Adds the object if need be, in place of another. */
pk_error *history_of(struct history *history, uint64_t object, int64_t now,
                     struct object_history **out);
pk_error *history_add(struct object_history *object, struct past_call call);
void history_remove(struct object_history *object, struct past_call *call);
/* Joins a call that has just ended to the one before, if that is the second or later of a run. */
void history_compact(struct object_history *object, struct past_call *call);
