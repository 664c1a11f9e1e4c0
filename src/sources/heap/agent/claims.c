/* Tells of memory that is the program's own, and that a scan would take for someone else's. */
#include "agent/allocator/call.h"
#include "sources/heap/agent/agent.h"

#include <errno.h>
#include <sys/mman.h>

static void claim(uintptr_t start, size_t size, bool is_held)
{
    pk_agents_start();
    if (!pk_heap.pid || !size || pk_busy)
        return;
    int saved_errno = errno;
    struct pk_heap_arena range = {start, size, is_held};
    PK_HEAP_WRITE(PK_HEAP_CLAIM, range, NULL);
    errno = saved_errno;
}

/* libc's malloc does not come through these. What another allocator takes is its arena. */
static void note_break(const void *caller, uintptr_t before, uintptr_t after)
{
    uintptr_t start = MIN(before, after), size = MAX(before, after) - start;
    claim(start, size, after > before);
    if (size)
        pk_allocator_note_mapping(caller, start, size, after > before);
}

PK_HOOK void *sbrk(intptr_t change)
{
    void *before = PK_NEXT(sbrk)(change);
    if (change && (intptr_t)before != -1)
        note_break(__builtin_return_address(0), (uintptr_t)before,
                   (uintptr_t)before + (uintptr_t)change);
    return before;
}

PK_HOOK int brk(void *end)
{
    uintptr_t before = (uintptr_t)PK_NEXT(sbrk)(0);
    int result = PK_NEXT(brk)(end);
    if (result == 0)
        note_break(__builtin_return_address(0), before, (uintptr_t)PK_NEXT(sbrk)(0));
    return result;
}

/* This is the rarest part of the advice by which pikes' own memory is known. */
PK_HOOK int madvise(void *start, size_t size, int advice)
{
    if (advice == MADV_RANDOM)
        claim((uintptr_t)start, size + -size % (size_t)getpagesize(), true);
    return PK_NEXT(madvise)(start, size, advice);
}

PK_HOOK int posix_madvise(void *start, size_t size, int advice)
{
    if (advice == POSIX_MADV_RANDOM)
        claim((uintptr_t)start, size + -size % (size_t)getpagesize(), true);
    return PK_NEXT(posix_madvise)(start, size, advice);
}
