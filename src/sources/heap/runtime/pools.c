/* Passes a program's own blocks to the heap hooks, if those are loaded. */
#include "sources/heap/runtime/pools.h"

#include <pikes/heap.h>

#pragma weak pikes_heap_hook_register
#pragma weak pikes_heap_hook_unregister

void pikes_heap_register(const void *block, size_t size, const char *heap, unsigned flags)
{
    if (pikes_heap_hook_register)
        pikes_heap_hook_register(block, size, heap, flags);
}

void pikes_heap_unregister(const void *block)
{
    if (pikes_heap_hook_unregister)
        pikes_heap_hook_unregister(block);
}
