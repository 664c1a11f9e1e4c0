/* Reads another process's memory, through /proc. */
#pragma once

#include "sources/heap/probe/mappings.h"

#include <string.h>

enum {
    MEMORY_LINE = 4096, /* no page is smaller, so a line is wholly readable or not at all */
    MEMORY_SMALL = 64,
};

/* Lines that have been read. Start it zeroed. Its room may serve one process after another. */
struct memory_cache {
    uint64_t *tags; /* for each line, its address plus 1; or 0 */
    uint8_t *lines;
    size_t count; /* a power of two */
};

void memory_cache_deinit(struct memory_cache *cache);

struct remote_memory {
    int fd;
    int pagemap; /* or -1 */
    struct mappings mappings;
    struct memory_cache cache; /* borrowed */
    bool finds_pages_quickly;
    int64_t opened;    /* CLOCK_MONOTONIC */
    int64_t deadline;  /* likewise, or 0 */
    bool is_abandoned; /* the user has interrupted the scan, and visits do nothing any more */
};

/* `tid` is any live thread of it. Start both descriptors at -1, and deinit it regardless. */
pk_error *memory_init(struct remote_memory *memory, pid_t tid, struct memory_cache *cache);
void memory_deinit(struct remote_memory *memory);
/* Asks the process, and not the cache. */
bool memory_read_now(const struct remote_memory *memory, uint64_t address, uint64_t *words,
                     size_t count);

/* The following need the process to stand still, and its mappings to have been read. */

/* The aligned word at or below the address; 0 if it cannot be read. */
uint64_t memory_word(struct remote_memory *memory, uint64_t address);

/* False if the range is not small and in the cache. What follows it in `out` is of no use. */
static inline bool memory_copy_small(const struct remote_memory *memory, struct range range,
                                     uint8_t out[MEMORY_SMALL])
{
    size_t index = range.start / MEMORY_LINE & (memory->cache.count - 1);
    size_t offset = range.start % MEMORY_LINE;
    if (range.end - range.start > MEMORY_SMALL || offset > MEMORY_LINE - MEMORY_SMALL ||
        memory->cache.tags[index] != range.start - offset + 1)
        return false;
    memcpy(out, memory->cache.lines + index * MEMORY_LINE + offset, MEMORY_SMALL);
    return true;
}

enum page_choice {
    PAGES_IN_USE,  /* it may leave out those that the process has never touched */
    PAGES_WRITTEN, /* and leaves out those that are as their file has them */
    PAGES_ALL,
};

typedef void memory_visitor(void *context, uint64_t address, const uint8_t *bytes, size_t size);
/* Visits what can be read of a range, in order, in parts that it divides only between words. */
void memory_visit(struct remote_memory *memory, struct range range, enum page_choice choice,
                  memory_visitor *visit, void *context);
