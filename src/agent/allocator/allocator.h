/*
 * The one set of allocator hooks. Agents observe the program's blocks through them, whichever
 * allocator and function gave those out, and one agent may serve the blocks itself.
 */
#pragma once

#include "agent/agent.h"
#include "runtime/stack.h"

#pragma GCC visibility push(hidden)

/* These run with pk_busy set. Any may be NULL. */
struct pk_block_observer {
    /* After the allocator has given it out. From `known` on, it may hold what an earlier one did.
     */
    void (*allocated)(void *block, size_t size, size_t known, const struct pk_caller *caller);
    /* Before the allocator has it back. The same block may be told of twice. */
    void (*freeing)(void *block, const struct pk_caller *caller);
    /* The two ends of a realloc. After a failure the second has NULL. */
    void (*resizing)(void *block, const struct pk_caller *caller);
    void (*resized)(void *block, size_t size, size_t known, const struct pk_caller *caller);
    /* The program has asked how much of the block it may use, which can be more than its size. */
    void (*measured)(void *block, size_t size);
    /* An allocator other than libc's has taken or given back memory for its own use. */
    void (*arena)(uintptr_t start, size_t size, bool is_held);
    bool wants_sample; /* only what sampled.h says; it may still be told of the rest */
};

/* From an agent's `start`. There is room for one from each agent. */
void pk_blocks_observe(const struct pk_block_observer *observer);
/* Has each hook call the function first; it holds no lock then if pk_busy is clear. NULL ends it.
 */
void pk_blocks_interrupt(void (*function)(void));
/* Whether malloc's blocks are libc's. */
bool pk_blocks_come_from_libc(void);

/* The program's call of an allocator's function. */
struct pk_block_call {
    const char *name;
    struct pk_caller caller;
};

/*
 * An agent that defines these takes the place of every allocator but a sanitizer's, from the first
 * block on. They return NULL, with errno set, if there is no memory.
 */
#define PK_SERVER __attribute__((weak))
/* `alignment` is a power of two, or 0 for malloc's. */
PK_SERVER void *pk_server_allocate(const struct pk_block_call *call, size_t size, size_t alignment,
                                   bool is_zeroed);
/* The block is not NULL, and the size is not 0. */
PK_SERVER void pk_server_free(const struct pk_block_call *call, void *block);
PK_SERVER void *pk_server_resize(const struct pk_block_call *call, void *block, size_t size);
PK_SERVER size_t pk_server_size_of(const void *block);
/* Whether the address is anywhere in the server's memory. */
PK_SERVER bool pk_server_holds(const void *address);
PK_SERVER void pk_server_unmapped(const void *start, size_t size);
/* The name of its source, for what it leaves unobserved. */
PK_SERVER extern const char pk_server_source[];

bool pk_blocks_are_served(void);

#pragma GCC visibility pop
