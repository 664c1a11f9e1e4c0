/* The working side of <pikes/heap.h>. */
#include "sources/heap/agent/sampling.h"

#include "sources/heap/runtime/pools.h"

#include <pikes/heap.h>

_Static_assert(PIKES_HEAP_PROTECTED == PK_BLOCK_PROTECTED, "the flag is stored as it is");

/* Of a sampled heap, only the blocks that are in the sample can be named. */
static bool is_recorded(const void *block, bool is_protected)
{
    return block && !pk_busy && pk_heap_is_on() &&
           (!pk_sampling_is_on() || pk_sampling_protect(block, is_protected));
}

PK_HOOK void pikes_heap_hook_register(const void *block, size_t size, const char *heap,
                                      unsigned flags)
{
    if (!is_recorded(block, flags & PIKES_HEAP_PROTECTED))
        return;
    struct pk_heap_register payload = {(uintptr_t)block, size, flags};
    pk_stack stack = pk_stack_capture(PK_CALLER);
    pk_counter_fence();
    pk_heap_write(PK_HEAP_REGISTER, bytes_of(&payload, sizeof payload), heap ? heap : "", stack);
}

PK_HOOK void pikes_heap_hook_unregister(const void *block)
{
    uint64_t address = (uintptr_t)block;
    if (is_recorded(block, false))
        PK_HEAP_WRITE(PK_HEAP_UNREGISTER, address, NULL);
}
