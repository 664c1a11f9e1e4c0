/*
 * Once the agents are quiet, a server hands its work to the program's own allocator, whose system
 * calls the sandbox was made for. The blocks that it gave out before are never reused.
 */
#pragma once

#include "agent/agent.h"

#pragma GCC visibility push(hidden)

/* From the server's `before_sandbox`. */
void pk_handover_prepare(const struct pk_sandbox *next);

/* These stand in for the pk_server_ functions. */
void *pk_handover_allocate(size_t size, size_t alignment, bool is_zeroed);
void pk_handover_free(void *block);
void *pk_handover_resize(void *block, size_t size);
size_t pk_handover_size_of(const void *block);

#pragma GCC visibility pop
