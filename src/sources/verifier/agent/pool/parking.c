/*
 * A faster way round for one-page blocks, in a program that frees a great many. Giving a page back
 * and getting a new one is half the cost of a guarded block. A parked slot keeps its page and loses
 * only its access, and one call restores that to most of a span. Parking takes memory and mappings,
 * so few slots are parked, and they wait less long than those in the quarantine.
 */
#include "sources/verifier/agent/pool/pool.h"

#include <sys/mman.h>

enum {
    FREES_BEFORE_PARKING = 1 << 16,
    LEAST_WAIT = 2048, /* in parkings */
    USUAL_PARKED = 2 * LEAST_WAIT,
    MOST_PARKED = 3 * LEAST_WAIT,
    LEAST_BUDGET_PAGES = 8 * MOST_PARKED,
};

/* With a guard page on every block there is only one arena. */
static struct {
    uint64_t frees;
    uint32_t clock; /* a parked block's `record` is what this was then */
    uint32_t count;
} parking;

bool parking_add(struct slot slot)
{
    if (verifier.settings.guard_mode != PK_GUARD_ALL || slot.span->class != 0 ||
        slot.span->is_by_mprotect || slot.block->is_nonpaged || !slot.block->size ||
        ++parking.frees < FREES_BEFORE_PARKING || parking.count >= MOST_PARKED ||
        verifier.settings.guard_budget / verifier.page_size < LEAST_BUDGET_PAGES ||
        pk_is_sandboxed())
        return false;
    /* With its guard page, so that parked neighbours become one mapping. */
    if (!queue_push(&arena_of(slot)->parked, slot) ||
        mprotect((void *)slot_start(slot), slot.span->stride, PROT_NONE) != 0)
        return false;
    slot.block->is_parked = true;
    slot.block->record = ++parking.clock;
    parking.count++;
    return true;
}

static bool has_waited(const struct block *block)
{
    return block->is_parked && parking.clock - block->record >= LEAST_WAIT;
}

/* The program may have given a page of its own some other protection, and so may the traps. */
static bool keeps_protection(struct slot slot)
{
    const struct block *block = slot.block;
    bool has_page =
        block->size == verifier.page_size || (!block->offset && !verifier.settings.guard_at_start);
    return block->is_parked ? !has_waited(block)
                            : block->state == BLOCK_LIVE && (has_page || traps_hold(slot));
}

static void release_run(struct span *span, uint32_t first, uint32_t end)
{
    if (mprotect((void *)slot_start(slot_at(span, first)), (end - first) * span->stride,
                 PROT_READ | PROT_WRITE) != 0)
        return;
    for (uint32_t i = first; i < end; i++) {
        if (span->blocks[i].is_parked) {
            span->blocks[i].is_parked = false;
            parking.count--;
            queue_push(&arenas[span->arena].ready, slot_at(span, i));
        }
    }
}

/* A run passes over live slots and those that guards cover: neither changes. */
static void release_in(struct span *span)
{
    uint32_t first = 0, end = 0;
    for (uint32_t i = 0; i <= span->used; i++) {
        if (i == span->used || keeps_protection(slot_at(span, i))) {
            if (end)
                release_run(span, first, end);
            end = 0;
        } else if (span->blocks[i].is_parked) {
            first = end ? first : i;
            end = i + 1;
        }
    }
}

struct slot parking_take(struct arena *arena)
{
    while (!arena->ready.count && parking.count >= USUAL_PARKED && arena->parked.count &&
           !pk_is_sandboxed()) {
        struct slot oldest = queue_take_oldest(&arena->parked);
        if (has_waited(oldest.block))
            release_in(oldest.span);
    }
    if (!arena->ready.count)
        return (struct slot){0};
    struct slot slot = queue_take_oldest(&arena->ready);
    __builtin_prefetch((char *)slot_start(slot) + slot.span->stride + verifier.page_size - 64, 1);
    return slot;
}
