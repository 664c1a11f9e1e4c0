/* Finds the definitions that an agent's own hide, so that each hook can forward to the next one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks a hook. Everything else in an agent is hidden. */
#define PK_HOOK __attribute__((visibility("default")))

/* NULL if there is none. It leaves errno alone, and may clear dlerror and call malloc. */
void *pk_next(const char *name);

struct pk_next_slot {
    const char *name;
    void *found;
};

/* The next definition of a declared function: PK_NEXT(execve)(...). */
#define PK_NEXT(function)                                                                  \
    __extension__({                                                                        \
        static struct pk_next_slot slot_                                                   \
            __attribute__((section("pk_next_slots"), used)) = {#function};                 \
        void *found_ = __atomic_load_n(&slot_.found, __ATOMIC_RELAXED);                    \
        if (__builtin_expect(!found_, 0))                                                  \
            __atomic_store_n(&slot_.found, found_ = pk_next(#function), __ATOMIC_RELAXED); \
        (__typeof__(&(function)))found_;                                                   \
    })

/*
 * Does the look-up of every PK_NEXT in the agent now. At first use it would take the loader's lock
 * in whatever state the program is, and free the text that dlerror last gave it.
 */
void pk_next_find_all(void);

/* The addresses that a loaded module spans. */
struct pk_extent {
    uintptr_t start;
    uintptr_t end;
    const char *path; /* "" for the executable */
};

/* Zeros if no module holds the address. It takes the loader's lock. */
struct pk_extent pk_extent_of(const void *address);

static inline bool pk_extent_holds(const struct pk_extent *extent, const void *address)
{
    return (uintptr_t)address - extent->start < extent->end - extent->start;
}
