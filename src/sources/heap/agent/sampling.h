/* The observer of a heap of which only a sample is recorded. */
#pragma once

#include "sources/heap/agent/agent.h"

#pragma GCC visibility push(hidden)

extern const struct pk_block_observer pk_sampling_observer;

/* One block in each `size` bytes; with 0, sampling is off. */
void pk_sampling_start(uint32_t size, uint64_t seed);
/* In the child of a fork, which must not choose as its siblings do. */
void pk_sampling_reseed(uint64_t seed);
bool pk_sampling_is_on(void);
/* For a block that is registered or unregistered. Returns whether it is in the sample. */
bool pk_sampling_protect(const void *block, bool is_protected);

#pragma GCC visibility pop
