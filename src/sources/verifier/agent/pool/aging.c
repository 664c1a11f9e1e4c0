/*
 * A sampled block that is small and lives long gives up its guard page for a pattern. libc compares
 * and copies short strings with masked vector loads, and one that reaches into a missing page takes
 * a hundred times as long. A few such blocks in a hot loop would cost more than all the checks.
 */
#include "sources/verifier/agent/pool/pool.h"

#include <string.h>

enum {
    LARGEST_AGING = 256
};

static struct queue young;
static size_t older; /* how many of them were there at the last step */

static bool is_small(struct place place)
{
    return place.block->size <= LARGEST_AGING && place.span->class == 0 && place.block->offset &&
           !place.block->is_nonpaged;
}

static bool guards_next_start(struct place place)
{
    const struct block *next = place.block + 1;
    return next < place.span->blocks + place.span->used && next->state == BLOCK_LIVE &&
           !next->offset;
}

void aging_add(struct place place)
{
    if (verifier.settings.guard_mode == PK_GUARD_SAMPLE && !verifier.settings.guard_at_start &&
        is_small(place))
        queue_push(&young, place);
}

NOINLINE void aging_step(void)
{
    for (older = MIN(older, young.count); older; older--) {
        struct place place = queue_take_oldest(&young);
        if (traps_hold(place)) {
            queue_push(&young, place);
            continue;
        }
        if (place.block->state != BLOCK_LIVE || place.block->is_aged || !is_small(place) ||
            guards_next_start(place) || !span_open_guard(place))
            continue;
        memset((char *)place_slot(place) + verifier.page_size, SLACK_BYTE, MOST_SLACK);
        /* Last, since another thread may fork at any moment. */
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        place.block->is_aged = true;
        ledger_change_cover(place, 0, -place_ends_at_guard(place));
    }
    older = young.count;
}
