/*
 * Recognises a stack without unwinding it, by comparing the words that decided it last time.
 *
 * The trails of frequent stacks form a trie. A run of clues is checked in order; at the first that
 * differs, the value that is there leads through a hash table to the next run. Clues are relative
 * to the stack pointer and runs never change, so all threads and handlers share one trie.
 */
#pragma once

#include "base/macros.h"
#include "runtime/modules.h"
#include "unwind/unwind.h"

enum {
    PK_CLUE_MODULE = PK_CLUE_OTHER, /* the one numbered `offset` is at the address `value` */
    PK_CLUE_END,                    /* `value` is the stack */
    PK_CACHE_BUCKET_BITS = 15,
    PK_CACHE_CELLS = 1 << 20,
};

/* Comes just before the clues of a run. */
struct pk_run {
    uint64_t value;
    uint32_t from; /* the cell whose clue had `value` instead; at a root, see pk_cache_root */
    uint32_t next; /* in its bucket */
};

struct pk_stack_cache {
    uint32_t buckets[1 << PK_CACHE_BUCKET_BITS];
    uint32_t used;
    uint32_t capacity; /* at most PK_CACHE_CELLS */
    alignas(16) union pk_cell {
        struct pk_run run;
        struct pk_clue clue;
    } cells[];
};

extern struct pk_stack_cache *pk_stack_cache __attribute__((visibility("hidden")));

/*
 * The first run is chosen by the first address and by the distance to the top of the stack, which
 * is below 2 GiB. With that distance the same, no clue leads outside the stack.
 */
static inline uint32_t pk_cache_root(uint64_t depth)
{
    return PK_CACHE_CELLS + (uint32_t)depth;
}

static inline size_t pk_cache_bucket(uint32_t from, uint64_t value)
{
    return (value ^ (uint64_t)from << 29) * 0x9e3779b97f4a7c15 >> (64 - PK_CACHE_BUCKET_BITS);
}

/* The cell of the run's first clue, or 0. */
static inline uint32_t pk_cache_follow(const struct pk_stack_cache *cache, uint32_t from,
                                       uint64_t value)
{
    /* Pairs with the swap that adds a run. */
    uint32_t at = LOAD_ACQUIRE(&cache->buckets[pk_cache_bucket(from, value)]);
    while (at && UNLIKELY(cache->cells[at - 1].run.value != value ||
                          cache->cells[at - 1].run.from != from))
        at = cache->cells[at - 1].run.next;
    return at;
}

/* What a clue's kind found, in the form that leads to the next run. */
static inline uint64_t pk_clue_outcome(const struct pk_clue *clue)
{
    return clue->kind == PK_CLUE_MODULE ? clue->offset : clue->value;
}

void pk_cache_add(struct pk_caller caller, uint64_t depth, const struct pk_trail *trail,
                  pk_stack stack);
