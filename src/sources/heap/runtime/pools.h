/* What libpikes-heap.so exports for <pikes/heap.h>. Programs have these names built in. */
#pragma once

#include <stddef.h>

void pikes_heap_hook_register(const void *block, size_t size, const char *heap, unsigned flags);
void pikes_heap_hook_unregister(const void *block);
