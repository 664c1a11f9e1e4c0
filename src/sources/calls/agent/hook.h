/* What the agent of --calls keeps for each place that it has hooked, and for each call site. */
#pragma once

#include "sources/calls/events.h"
#include "sources/calls/wire/points.h"

#pragma GCC visibility push(hidden)

/* It lasts for good, since a thread may return through it long after pikes has left. */
struct pk_hook {
    uintptr_t original; /* the function's first instructions, in the stub */
    struct pikes_provider *provider;
    bool is_plain; /* its values are all in registers, or are on the stack */
    bool has_floats;
    bool is_in_libc; /* so writing an event may call it */
    uint16_t payload_size;
    struct pikes_event start;
    struct pikes_event stop;
    uintptr_t bias;
    uint64_t module_key;
    struct pk_point point;
};

/* The agent's view of a struct pk_thunk. One serves all calls of a function from one place. */
struct pk_own_thunk {
    uintptr_t caller;
    struct pk_own_thunk *self; /* for its code to push */
    struct pk_hook *hook;      /* it is taken once this is set */
    uintptr_t back;            /* `caller`, or after a tail call another thunk. It is set last. */
};

/* What an entry in entry_x86_64.c saves. A function's hooks get only the registers of its callers.
 */
struct pk_hook_frame {
    uint64_t registers[PK_NO_REGISTER + 1]; /* the last is 0 */
    struct pk_own_thunk *thunk;             /* at an entry this is set to its code, or to NULL */
    union {
        struct pk_hook *hook;
        uintptr_t original; /* it replaces that */
    };
    uintptr_t back;
};

/* A function's stub pushes its hook, and jumps to the first. */
void pk_hook_enter(void);
/* A probe's stub passes over the red zone, pushes the site and the hook, and calls this. */
void pk_hook_probe(void);
extern const uint8_t pk_thunk_code[];

/* These use no vector register, and call the ones below where they must. */
void pk_hook_entered(struct pk_hook_frame *frame);
void pk_hook_returned(struct pk_hook_frame *frame);
void pk_hook_reached(struct pk_hook_frame *frame);

/* Each takes a frame, with `hook` set. The first gives a struct pk_own_thunk, or NULL. */
uintptr_t pk_hook_write_start(void *frame);
uintptr_t pk_hook_write_stop(void *frame);
uintptr_t pk_hook_write_probe(void *frame);

/* Its thunks' table, or NULL. */
extern struct pk_calls_shared *pk_calls_shared;
/* Tells a new recorder the callers of the thunks that are in use. */
void pk_thunks_publish(void);

#pragma GCC visibility pop

static inline struct pk_own_thunk *pk_own_thunks(void)
{
    return (struct pk_own_thunk *)pikes_hook_thunks_1;
}

/* Where the search for a thunk starts. */
static inline size_t pk_thunk_home(const struct pk_hook *hook, uintptr_t back)
{
    return (back ^ (uintptr_t)hook << 16) * UINT64_C(0x9e3779b97f4a7c15) >> 32 & (PK_THUNKS - 1);
}

/* The number that a value in a register, or at `bits` in memory, stands for. */
static inline __attribute__((always_inline)) uint64_t pk_value_widen(const struct pk_value *value,
                                                                     uint64_t bits)
{
    unsigned unused = (64 - 8 * value->size) & 63;
    return value->kind == PK_VALUE_SIGNED ? (uint64_t)((int64_t)(bits << unused) >> unused)
                                          : bits << unused >> unused;
}

static inline __attribute__((always_inline)) uint64_t pk_value_sum(const struct pk_value *value,
                                                                   const uint64_t *registers)
{
    return registers[value->base] + registers[value->index] * value->scale +
           (uint64_t)value->offset;
}

static inline size_t pk_value_stored_size(const struct pk_value *value)
{
    return value->kind == PK_VALUE_FLOAT ? value->size : sizeof(uint64_t);
}
