/* Answers libc's questions about the heap, which would otherwise seem empty. */
#include "sources/verifier/agent/pool/pool.h"

#include <malloc.h>

/* A program may call these whenever it likes, so they read counters and not the blocks. */
static size_t bytes_in_use(void)
{
    if (!verifier_enter(ANY_CHECK))
        return 0;
    const struct pk_verifier_statistics *statistics = &verifier.process->statistics;
    size_t bytes = counters_paged_use(0).bytes + LOAD_RELAXED(&statistics->nonpaged.bytes);
    verifier_leave();
    return bytes;
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

PK_HOOK struct mallinfo mallinfo(void)
{
    struct mallinfo usage = PK_NEXT(mallinfo)();
    unsigned bytes = (unsigned)bytes_in_use();
    usage.arena = (int)((unsigned)usage.arena + bytes);
    usage.uordblks = (int)((unsigned)usage.uordblks + bytes);
    return usage;
}

/* struct mallinfo2, of glibc 2.33. */
struct wide_usage {
    size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
};

PK_HOOK struct wide_usage wide_mallinfo(void) __asm__("mallinfo2");

/* Programs look this up to learn whether libc has it, so it must work on an older one too. */
struct wide_usage wide_mallinfo(void)
{
    static struct pk_next_slot next __attribute__((section("pk_next_slots"), used)) = {"mallinfo2"};
    struct wide_usage usage = {0};
    if (next.found)
        usage = ((__typeof__(&wide_mallinfo))next.found)();
    size_t bytes = bytes_in_use();
    usage.arena += bytes;
    usage.uordblks += bytes;
    return usage;
}

PK_HOOK int malloc_trim(size_t padding)
{
    bool has_released = false;
    if (verifier_enter(ANY_CHECK)) {
        if (pool_lock()) {
            size_t before = span_plain_bytes;
            for (uint32_t i = 0; i < arena_count; i++)
                slots_trim(&arenas[i], false);
            has_released = span_plain_bytes < before;
            pool_unlock();
        }
        verifier_leave();
    }
    return PK_NEXT(malloc_trim)(padding) || has_released;
}
