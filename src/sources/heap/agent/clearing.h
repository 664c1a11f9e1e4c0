/* Clears new blocks, since the pointers that their last use left would keep lost blocks alive. */
#pragma once

#include "sources/heap/agent/agent.h"

enum {
    PK_CLEARED_BLINDLY = 1024
};

#pragma GCC visibility push(hidden)

extern bool pk_heap_clears;

void pk_heap_prepare_clearing(void);
void pk_heap_clear_large(unsigned char *start, size_t size);

#pragma GCC visibility pop

static ALWAYS_INLINE void pk_heap_clear(void *start, size_t size)
{
    if (UNLIKELY(!pk_heap_clears || !size))
        return;
    if (LIKELY(size <= PK_CLEARED_BLINDLY))
        memset(start, 0, size);
    else
        pk_heap_clear_large(start, size);
}
