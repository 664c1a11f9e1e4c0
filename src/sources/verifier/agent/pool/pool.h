/* The allocator that replaces libc's, and what its files share. */
#pragma once

#include "sources/verifier/agent/pool/arena.h"

#pragma GCC visibility push(hidden)

enum {
    NATURAL_ALIGNMENT = 16,
    FRONT = 16,      /* bytes before a plain block */
    LEAST_BACK = 8,  /* and after it */
    MOST_SLACK = 64, /* bytes of pattern on each side of a block */
    SLACK_BYTE = 0xa5,
    FREED_BYTE = 0xdd,
};

/* Inlines all that a function calls, also from other files, but for what is marked NOINLINE. */
#define FLATTEN __attribute__((flatten))

/* One call of a hook. */
struct call {
    const char *name;
    enum family family;
    pk_stack stack;
    struct pk_verifier_node *node; /* NULL if the call is the verifier's own, or it is off */
};

struct request {
    size_t size;
    size_t alignment; /* a power of two, or 0 for malloc's */
    uint32_t tag;
    bool is_zeroed;
    bool is_nonpaged; /* so it needs pages of its own */
    uint8_t growths;
};

static inline bool call_is_verified(const struct call *call)
{
    return call->node && (call->node->flags & PK_NODE_VERIFIED);
}

/* ---- pool.c. These take the locks. NULL stands for ENOMEM; errno is left in any state. ---- */

void *pool_allocate(const struct call *call, const struct request *request);
void pool_free(const struct call *call, void *address);
void *pool_reallocate(const struct call *call, void *address, size_t size);
size_t pool_size_of(const void *address);

/* ---- spare.c, which needs no lock ---- */

/* Serves a handler that has interrupted the allocator. Its blocks are zeroed, and never freed. */
void *spare_allocate(size_t size, size_t alignment);
/* False if the address is not of such a block. */
bool spare_size_of(const void *address, size_t *size);

/* ---- slots.c. All that follows needs the lock of the arena, or of the block's. ---- */

/* A slot and a place in it, or no span. The caller fills in its block. *is_zero is of its content.
 */
struct located slots_take_plain(struct arena *arena, const struct request *request, bool *is_zero);
struct located slots_take_guarded(struct arena *arena, const struct request *request,
                                  bool *is_zero);
/* The slot is used again only after a while. */
void slots_give_back(struct arena *arena, const struct call *call, struct located block);
/* Whether a plain block could have this size where it is. */
bool slots_can_resize(struct slot slot, size_t size);
/* Whether it is better to move a block's pages than to copy it. */
bool slots_can_remap(struct slot slot, size_t size);
/* False if the block is still as it was. */
bool slots_remap(struct slot slot, size_t size);
/* Destroys the spans that hold no live block; if it is not urgent, only plain ones that none waits
 * in. */
void slots_trim(struct arena *arena, bool is_urgent);
/* Whether another block may be guarded. */
bool slots_have_budget(void);
void slots_check_freed(struct arena *arena, const struct call *call);

/* ---- parking.c ---- */

/* Takes the access from a freed guarded block, or else returns false. */
bool parking_add(struct slot slot);
/* An accessible slot of one page that is not zero, if there is one. */
struct slot parking_take(struct arena *arena);

/* ---- aging.c ---- */

/* For each new guarded block. */
void aging_add(struct slot slot);
/* Ages the blocks that were added before the last call. */
void aging_step(struct arena *arena);

/* ---- ../traps/ ---- */

/* For each new guarded block: has the accesses to its first and last page trap, if it can. */
void traps_add(struct slot slot);
void traps_remove(struct slot slot);
bool traps_hold(struct slot slot);
/* Of the stack on which traps have left copies of the program's registers. */
bool traps_stack_holds(uintptr_t address);

/* ---- patterns.c ---- */

void patterns_write(struct located block);
/* At the end of a block's life, or of the process. */
void patterns_check(const struct call *call, struct located block);
void patterns_write_freed(struct located block);
void patterns_check_freed(const struct call *call, struct located block);

/* ---- counters.c: the counters, the list of outstanding blocks and the log ---- */

void counters_start(void);
void counters_add_attempt(struct arena *arena);
void counters_add(struct arena *arena, const struct call *call, struct block *block,
                  uintptr_t address);
/* After counters_add. */
void counters_add_guarded(struct slot slot);
/* The same as counters_add, for locked memory that is not a block. */
void counters_add_range(struct arena *arena, const struct call *call, struct block *range,
                        uintptr_t address);
void counters_remove(struct arena *arena, const struct call *call, const struct block *block,
                     uintptr_t address);
/* Whether this process has counted the block, and not a parent. */
bool counters_have(const struct block *block);
/* Of a module, or with 0 of the process. It needs no lock. */
struct pk_pool_use counters_paged_use(unsigned module);
void counters_set_nonpaged(struct slot slot, bool is_nonpaged);
/* Adds to the counts of blocks with an exact start and an exact end. Safe in a signal handler. */
void counters_change_cover(struct slot slot, int start, int end);

/* ---- findings.c ---- */

/* With the block's address, size, tag and stacks. */
struct finding finding_of_block(enum pk_finding_kind kind, pk_stack stack, struct slot slot);
/* `what` is "write" or the like, and `when` ends the message. */
void report_access(pk_stack stack, struct slot slot, uintptr_t address, const char *what,
                   const char *when);
/* For one that is about to be made. What it then leaves in a pattern is no second finding. */
void report_stray_access(pk_stack stack, struct slot slot, uintptr_t address, bool is_write,
                         const char *when);
/* The likeliest block for an address in a span that is in none. */
struct slot pool_nearest_block(uintptr_t address);
/* For an address that is not the start of a live block. */
void report_bad_free(const struct call *call, struct slot slot, uintptr_t address);
void report_mismatch(const struct call *call, struct slot slot);

/* ---- leaks.c ---- */

void leaks_find_after_failure(pk_stack exit_stack);

/* ---- hooks.c ---- */

/* Set by an operator for the call of malloc or free that it makes, which clears it. */
extern __thread uint8_t pool_family;
/* Set while pikes_alloc_nonpaged calls calloc, whose declaration says that it cannot read this. */
extern __thread volatile bool pool_is_nonpaged;

#pragma GCC visibility pop
