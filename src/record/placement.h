/*
 * Keeps the recorder off the processors that are writing events. The kernel tends to run a thread
 * on the processor that woke it, above all in a virtual machine, where that halves both speeds.
 */
#pragma once

#include "wire/pool.h"

/* Call it before a pass. It does nothing unless writers have filled a chunk on this processor. */
void placement_avoid_writers(const struct pk_pool *pool);

/*
 * Where AMD's cores do not share a cache, a store to a line that another has read waits for that
 * one, and no prefetch hides it: a write takes up to five times as long. A line that is in no cache
 * can be prefetched. So on such processors a chunk that has been read is evicted from them all.
 */
bool placement_should_evict(void);
void placement_evict(const uint8_t *start, const uint8_t *end);
