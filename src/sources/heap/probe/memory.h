/* Reads another process's memory, through /proc. */
#pragma once

#include "sources/heap/probe/mappings.h"

struct remote_memory {
    int fd;
    int pagemap; /* or -1 */
    struct mappings mappings;
    uint64_t *cached; /* for each line of the cache, its address plus 1; or 0 */
    uint8_t *cache;
    size_t lines; /* a power of two */
    bool finds_pages_quickly;
    int64_t opened;    /* CLOCK_MONOTONIC */
    int64_t deadline;  /* likewise, or 0 */
    bool is_abandoned; /* the user has interrupted the scan, and visits do nothing any more */
};

#define REMOTE_MEMORY_INIT \
    {                      \
        -1, -1             \
    }

/* `tid` is any live thread of the process. Deinit it regardless. */
pk_error *memory_init(struct remote_memory *memory, pid_t tid);
void memory_deinit(struct remote_memory *memory);
/* Asks the process, and not the cache. */
bool memory_read_now(const struct remote_memory *memory, uint64_t address, uint64_t *words,
                     size_t count);

/* The following need the process to stand still, and its mappings to have been read. */

/* The aligned word at or below the address; 0 if it cannot be read. */
uint64_t memory_word(struct remote_memory *memory, uint64_t address);

enum page_choice {
    PAGES_IN_USE,  /* it may leave out those that the process has never touched */
    PAGES_WRITTEN, /* and leaves out those that are as their file has them */
    PAGES_ALL,
};

typedef void memory_visitor(void *context, uint64_t address, const uint8_t *bytes, size_t size);
/* Visits what can be read of a range, in order, in parts that it divides only between words. */
void memory_visit(struct remote_memory *memory, struct range range, enum page_choice choice,
                  memory_visitor *visit, void *context);
