/* Keeps the recorder from slowing the writers, on their processors or through their caches. */
#include "record/placement.h"

#include "wire/atomic.h"

#include <sched.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* Moves by narrowing the thread's affinity for a moment, so the scheduler stays free to move it. */
void placement_avoid_writers(const struct pk_pool *pool)
{
    cpu_set_t writing, allowed, quiet;
    CPU_ZERO(&writing);
    for (uint32_t i = 0; i < pool->shape.chunk_count; i++) {
        const struct pk_chunk *chunk = &pool->memory->chunks[i];
        if (LOAD_RELAXED(&chunk->lock) == PK_CHUNK_FULL)
            CPU_SET((uint16_t)LOAD_RELAXED(&chunk->writer), &writing);
    }
    if (!CPU_ISSET(sched_getcpu(), &writing) || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    CPU_AND(&writing, &writing, &allowed);
    CPU_XOR(&quiet, &allowed, &writing);
    if (CPU_COUNT(&quiet) && sched_setaffinity(0, sizeof quiet, &quiet) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

bool placement_should_evict(void)
{
#ifdef __x86_64__
    unsigned unused, features;
    return __builtin_cpu_is("amd") &&
           __get_cpuid_count(7, 0, &unused, &features, &unused, &unused) &&
           features & bit_CLFLUSHOPT;
#else
    return false;
#endif
}

void placement_evict(const uint8_t *start, const uint8_t *end)
{
#ifdef __x86_64__
    enum {
        CACHE_LINE = 64
    };
    for (; start < end; start += CACHE_LINE)
        __asm__ volatile("clflushopt %0" : : "m"(*start));
#else
    (void)start, (void)end;
#endif
}
