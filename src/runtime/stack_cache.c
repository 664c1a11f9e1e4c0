/*
 * Adds trails to the trie. A full one gives way to a larger, empty one, and stays mapped for those
 * who are reading it. Once the largest is full, other stacks are unwound each time.
 */
#include "runtime/stack_cache.h"

#include "runtime/region.h"

enum {
    FIRST_CELLS = PK_CACHE_CELLS / 64,
    GROWTH = 4
};

struct pk_stack_cache *pk_stack_cache;

static void replace(struct pk_stack_cache *old)
{
    uint32_t capacity = old ? old->capacity * GROWTH : FIRST_CELLS;
    size_t size = sizeof *old + capacity * sizeof old->cells[0];
    struct pk_stack_cache *cache = capacity <= PK_CACHE_CELLS ? pk_region_map(size) : NULL;
    if (!cache)
        return;
    cache->capacity = capacity;
    /* Pairs with the loads of the pointer. */
    if (!SWAP_IF(&pk_stack_cache, old, cache))
        pk_region_unmap(cache, size);
}

static void add_run(struct pk_stack_cache *cache, struct pk_run run, const struct pk_clue *clues,
                    uint32_t count, pk_stack stack)
{
    uint32_t at, *bucket = &cache->buckets[pk_cache_bucket(run.from, run.value)];
    if (!pk_region_take(&cache->used, count + 2, cache->capacity, &at)) {
        replace(cache);
        return;
    }
    union pk_cell *head = &cache->cells[at++];
    memcpy(&cache->cells[at], clues, count * sizeof *clues);
    cache->cells[at + count].clue = (struct pk_clue){stack, 0, PK_CLUE_END};
    /* Threads that race may each add the run. Either copy is right. */
    do {
        run.next = LOAD_ACQUIRE(bucket);
        head->run = run;
    } while (!SWAP_IF(bucket, run.next, at));
}

void pk_cache_add(struct pk_caller caller, uint64_t depth, const struct pk_trail *trail,
                  pk_stack stack)
{
    if (!LOAD_RELAXED(&pk_stack_cache))
        replace(NULL);
    struct pk_stack_cache *cache = LOAD_ACQUIRE(&pk_stack_cache);
    if (!cache)
        return;
    struct pk_run run = {caller.pc, pk_cache_root(depth)};
    const struct pk_clue *clue = trail->clues, *end = clue + trail->count;
    for (uint32_t at; (at = pk_cache_follow(cache, run.from, run.value)); clue++) {
        for (;; at++, clue++) {
            const struct pk_clue *known = &cache->cells[at].clue;
            if (clue == end || known->kind != clue->kind)
                return;
            if (pk_clue_outcome(known) != pk_clue_outcome(clue))
                break;
        }
        run = (struct pk_run){pk_clue_outcome(clue), at};
    }
    add_run(cache, run, clue, (uint32_t)(end - clue), stack);
}
