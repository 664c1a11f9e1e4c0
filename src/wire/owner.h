/*
 * Names a thread in one word, so that taking something in shared memory and saying who took it are
 * one atomic step. From the top: 18 bits of its pid namespace, 22 of pid, 22 of tid, and 2 ones.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    PK_OWNER_MARK = 3,
    PK_OWNER_ID_MASK = (1 << 22) - 1
};

/* A process, by the inode of its pid namespace and its pid there. */
static inline uint64_t pk_owner_of(uint64_t namespace, uint32_t pid)
{
    return namespace << 46 | (uint64_t)(pid & PK_OWNER_ID_MASK) << 24 | PK_OWNER_MARK;
}

static inline uint64_t pk_owner_with_tid(uint64_t owner, uint32_t tid)
{
    return (owner & ~((uint64_t)PK_OWNER_ID_MASK << 2)) | (uint64_t)(tid & PK_OWNER_ID_MASK) << 2;
}

static inline uint64_t pk_owner_with_pid(uint64_t owner, uint32_t pid)
{
    return (owner & ~((uint64_t)PK_OWNER_ID_MASK << 24)) | (uint64_t)(pid & PK_OWNER_ID_MASK) << 24;
}

static inline uint32_t pk_owner_tid(uint64_t owner)
{
    return (owner >> 2) & PK_OWNER_ID_MASK;
}

static inline uint32_t pk_owner_pid(uint64_t owner)
{
    return (owner >> 24) & PK_OWNER_ID_MASK;
}

static inline bool pk_owner_same_namespace(uint64_t a, uint64_t b)
{
    return a >> 46 == b >> 46;
}

/* The calling process, with a tid of 0. It makes system calls, and is 0 if it may not. */
uint64_t pk_owner_self(void);
/* True only when certain: ids from another namespace than `self`'s cannot be checked. */
bool pk_owner_is_dead(uint64_t owner, uint64_t self);
