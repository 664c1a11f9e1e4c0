/* Marks the live blocks that can be reached from some roots. Any aligned word may be a pointer. */
#pragma once

#include "sources/verifier/agent/pool/span.h"

#pragma GCC visibility push(hidden)

struct search {
    bool (*follows)(const struct block *block); /* which blocks to mark; NULL for all */
    struct queue pending;
    uintptr_t *copy;
    int page_map; /* /proc/self/pagemap, or -1 */
    bool has_failed;
};

/* Takes the allocator's lock. If it is true, follow it with search_end, which clears the marks. */
bool search_begin(struct search *search, bool (*follows)(const struct block *block));
void search_end(struct search *search);

/* From the data of libc, libstdc++ and the loader, and from this thread's local storage. */
void search_runtime_data(struct search *search);
/* From all writable memory. False if it could not be read. */
bool search_all_memory(struct search *search, bool with_own_stack);

/* Marks the blocks that only this one leads to, so that a lost structure is reported by its root.
 */
void search_from_lost(struct search *search, struct slot slot);

#pragma GCC visibility pop
