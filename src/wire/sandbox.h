/*
 * What the program has done to confine itself since it started, as far as pikes saw it: seccomp,
 * PR_SET_TSC and mlockall. What one thread does is taken to hold for all of them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    PK_SYSTEM_CALLS = 512,
    PK_SANDBOX_COPIES = 32,
    PK_UNLOCKED_RANGES = 8,
};

struct pk_call_set {
    uint64_t bits[PK_SYSTEM_CALLS / 64];
};

struct pk_sandbox {
    bool has_filter;
    bool has_no_clock;            /* reading the time would raise SIGSEGV */
    struct pk_call_set forbidden; /* these would fail, or worse */
    struct pk_call_set fatal;     /* these would raise SIGSYS, or go to the program's supervisor */
    int first_seccomp_mode;       /* 1 + what PR_GET_SECCOMP gave at the start; 0 before that */

    /* The pk_process_word of each copy of the runtime. */
    uint32_t word_count;
    uint64_t *words[PK_SANDBOX_COPIES];

    /* From the interposer: called just before `next` comes true, and then sees every filter. */
    void (*before_change)(const struct pk_sandbox *next);

    /* While the program has new mappings locked: calls the function at a moment when they are not.
     */
    void (*without_locking)(void (*function)(void *), void *argument);
    /* From the interposer, if an agent serves the heap: that is far larger than it would be alone.
     */
    bool (*heap_holds)(const void *address);
    /* Memory of pikes' that mlockall passes over, although it lacks the mark of pk_mark_own. */
    struct pk_range {
        uintptr_t start;
        uintptr_t end;
    } unlocked[PK_UNLOCKED_RANGES];
};

/* Where there is an interposer, all copies of the runtime share its state. The 1 is the layout's.
 */
extern struct pk_sandbox pikes_hook_sandbox_1 __attribute__((weak, visibility("default")));
extern struct pk_sandbox pk_own_sandbox __attribute__((visibility("hidden")));

static inline struct pk_sandbox *pk_sandbox(void)
{
    return &pikes_hook_sandbox_1 ? &pikes_hook_sandbox_1 : &pk_own_sandbox;
}

/* True once there is a filter. Only the calls that the manual lists may then be made unasked. */
static inline bool pk_is_sandboxed(void)
{
    return __atomic_load_n(&pk_sandbox()->has_filter, __ATOMIC_RELAXED);
}

static inline bool pk_call_set_has(const struct pk_call_set *set, long number)
{
    unsigned long index = (unsigned long)number % PK_SYSTEM_CALLS;
    return __atomic_load_n(&set->bits[index / 64], __ATOMIC_RELAXED) >> index % 64 & 1;
}

static inline bool pk_is_forbidden(long number)
{
    return pk_call_set_has(&pk_sandbox()->forbidden, number);
}

/* PK_HAS_ANY(&set, SYS_read, SYS_write) */
#define PK_HAS_ANY(set, ...)                               \
    __extension__({                                        \
        static const short numbers_[] = {__VA_ARGS__, -1}; \
        pk_call_set_has_any(set, numbers_);                \
    })

bool pk_call_set_has_any(const struct pk_call_set *set, const short *numbers);

/* Call it at the start. */
void pk_sandbox_init(void);
/* Whether a filter may have been set by a way that pikes does not see. It may ask the kernel. */
bool pk_may_have_unseen_filter(void);

/* Adds to `unlocked`, if there is room, or takes away. */
void pk_keep_unlocked(struct pk_range range);
void pk_forget_unlocked(struct pk_range range);
