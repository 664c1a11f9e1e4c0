/* Tells the server's blocks from the allocator's by their addresses. */
#include "agent/allocator/handover.h"

#include "agent/allocator/call.h"

#include <malloc.h>
#include <stdlib.h>

#define NEXT(name) ((__typeof__(&(name)))pk_allocators.next_functions[PK_FUNCTION_##name])

enum {
    HEAP_AHEAD = 64 << 20
};

/* Alone, the allocator would have started by now, and might have all the memory that it needs. */
void pk_handover_prepare(const struct pk_sandbox *next)
{
    if (PK_HAS_ANY(&next->forbidden, SYS_brk, SYS_mmap, SYS_mprotect))
        mallopt(M_ARENA_MAX, 1);
    if (pk_call_set_has(&next->forbidden, SYS_brk)) {
        mallopt(M_TOP_PAD, HEAP_AHEAD);
        mallopt(M_TRIM_THRESHOLD, INT_MAX);
    }
    if (pk_call_set_has(&next->forbidden, SYS_mmap))
        mallopt(M_MMAP_MAX, 0);
    NEXT(free)(NEXT(malloc)(1));
}

void *pk_handover_allocate(size_t size, size_t alignment, bool is_zeroed)
{
    if (!alignment)
        return is_zeroed ? NEXT(calloc)(1, size) : NEXT(malloc)(size);
    void *block = NEXT(memalign)(alignment, size);
    return block && is_zeroed ? memset(block, 0, size) : block;
}

void pk_handover_free(void *block)
{
    if (!pk_server_holds(block))
        NEXT(free)(block);
}

void *pk_handover_resize(void *block, size_t size)
{
    if (!pk_server_holds(block))
        return NEXT(realloc)(block, size);
    size_t old_size = pk_server_size_of(block);
    void *moved = NEXT(malloc)(size);
    return moved ? memcpy(moved, block, MIN(old_size, size)) : NULL;
}

size_t pk_handover_size_of(const void *block)
{
    return NEXT(malloc_usable_size)((void *)block);
}
