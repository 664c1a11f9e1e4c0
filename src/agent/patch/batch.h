/* Many patches of one module, which are written together, since each write costs system calls. */
#pragma once

#include "agent/patch/detour_machine.h"

#pragma GCC visibility push(hidden)

struct pk_patch {
    uint8_t *address;
    uintptr_t *onward; /* or NULL; see pk_join_list_patch */
    uint8_t size;
    uint8_t bytes[23];
};

struct pk_batch {
    uint8_t *stubs; /* where they will run */
    size_t stubs_size;
    size_t capacity; /* of patches */
    size_t count;
    struct pk_kept_batch *kept; /* in a joined process */
    struct pk_patch *patches;   /* the stubs are put together after these */
};

/*
 * For up to `capacity` patches of code that is near `code`. False if there is no room. A later join
 * with the same arguments uses the same stubs, so `choice` must tell apart what makes them differ.
 */
bool pk_batch_init(struct pk_batch *batch, const uint8_t *code, size_t capacity, uint64_t choice);
/* An empty buffer at the address of the next stub. */
struct pk_code_buffer pk_batch_next_stub(const struct pk_batch *batch);
/* `jump` replaces whole instructions, and leads to `stub`. */
void pk_batch_add(struct pk_batch *batch, const struct pk_code_buffer *stub,
                  const struct pk_code_buffer *jump);
/* Writes the patches, which must lie in one segment, and ends the batch. False if it cannot. */
bool pk_batch_commit(struct pk_batch *batch);

#pragma GCC visibility pop
