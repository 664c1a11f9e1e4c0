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

#if __GLIBC_PREREQ(2, 33)
PK_HOOK struct mallinfo2 mallinfo2(void)
{
    struct mallinfo2 usage = PK_NEXT(mallinfo2)();
    size_t bytes = bytes_in_use();
    usage.arena += bytes;
    usage.uordblks += bytes;
    return usage;
}
#endif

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
