/* Reads a process's memory: a little through a cache, and much only from the pages that exist. */
#include "sources/heap/probe/memory.h"

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/timestamp.h"
#include "record/child.h"
#include "sources/heap/probe/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    WORD = sizeof(uint64_t),
    LINE = MEMORY_LINE,
    MOST_LINES = 1 << 15,
    LEAST_LINES = 1 << 9,
    SHARE_OF_ADDRESSES = 32,
    LARGE = 64 << 10,
};

/* Where each page has to be asked for, a terabyte takes ten seconds. Of more, the ends are read. */
#define LARGEST_SLOW_RANGE (UINT64_C(1) << 40)
#define LARGEST_SLOW_RESERVATION (UINT64_C(4) << 30)
#define SLOW_RANGE_END (UINT64_C(1) << 30)

/* A scan that is nearly done is finished, since the signal that ends a service reaches us too. */
#define INTERRUPT_GRACE NS_PER_SECOND

static int open_proc(pid_t tid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static pk_error *cache_init(struct memory_cache *cache)
{
    struct rlimit addresses = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &addresses);
    size_t count = MOST_LINES;
    while (count > LEAST_LINES && count * LINE > addresses.rlim_cur / SHARE_OF_ADDRESSES)
        count /= 2;
    /* Only the lines that are used get memory. */
    uint64_t *tags = mmap(NULL, count * (LINE + WORD), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    TRY_ALLOC(tags != MAP_FAILED);
    madvise(tags, count * (LINE + WORD), MADV_NOHUGEPAGE);
    *cache = (struct memory_cache){tags, (uint8_t *)(tags + count), count};
    return NULL;
}

void memory_cache_deinit(struct memory_cache *cache)
{
    if (cache->tags)
        munmap(cache->tags, cache->count * (LINE + WORD));
    *cache = (struct memory_cache){0};
}

pk_error *memory_init(struct remote_memory *memory, pid_t tid, struct memory_cache *cache)
{
    memory->opened = clock_now(CLOCK_MONOTONIC);
    if ((memory->fd = open_proc(tid, "mem")) < 0)
        return error_errno(errno, "its memory cannot be read");
    memory->pagemap = open_proc(tid, "pagemap");
    memory->finds_pages_quickly = pages_are_found_quickly(memory->pagemap);
    if (cache->tags)
        memset(cache->tags, 0, cache->count * WORD);
    else
        TRY(cache_init(cache));
    memory->cache = *cache;
    return NULL;
}

void memory_deinit(struct remote_memory *memory)
{
    close_descriptor(&memory->fd);
    close_descriptor(&memory->pagemap);
    mappings_deinit(&memory->mappings);
}

bool memory_read_now(const struct remote_memory *memory, uint64_t address, uint64_t *words,
                     size_t count)
{
    return pread(memory->fd, words, count * WORD, (off_t)address) == (ssize_t)(count * WORD);
}

static bool may_go_on(struct remote_memory *memory)
{
    if (!memory->deadline && child_last_interrupt() > memory->opened)
        memory->deadline = child_last_interrupt() + INTERRUPT_GRACE;
    memory->is_abandoned = memory->deadline && clock_now(CLOCK_MONOTONIC) > memory->deadline;
    return !memory->is_abandoned;
}

/* Valid until the next call. */
static const uint8_t *cached_bytes(struct remote_memory *memory, uint64_t address)
{
    uint64_t start = address - address % LINE;
    size_t index = address / LINE & (memory->cache.count - 1);
    uint8_t *line = memory->cache.lines + index * LINE;
    if (memory->cache.tags[index] != start + 1 &&
        pread(memory->fd, line, LINE, (off_t)start) != LINE)
        memset(line, 0, LINE);
    memory->cache.tags[index] = start + 1;
    return line + address % LINE;
}

uint64_t memory_word(struct remote_memory *memory, uint64_t address)
{
    return load_u64(cached_bytes(memory, address - address % WORD));
}

/* The bytes are copied, because a visitor may read memory too. */
static void visit_small(struct remote_memory *memory, struct range range, memory_visitor *visit,
                        void *context)
{
    uint8_t bytes[LINE];
    for (size_t size; range.start < range.end; range.start += size) {
        size = MIN(range.end - range.start, LINE - range.start % LINE);
        memmove(bytes, cached_bytes(memory, range.start), size);
        visit(context, range.start, bytes, size);
    }
}

/* A page that cannot be read, such as a guard, is passed over. */
static NOINLINE void visit_directly(struct remote_memory *memory, struct range range,
                                    memory_visitor *visit, void *context)
{
    uint8_t bytes[LARGE];
    while (range.start < range.end && may_go_on(memory)) {
        size_t size = MIN(range.end - range.start, sizeof bytes - range.start % LINE);
        ssize_t got = pread(memory->fd, bytes, size, (off_t)range.start);
        if (got > 0)
            visit(context, range.start, bytes, (size_t)got);
        range.start += got > 0 ? (size_t)got : LINE - range.start % LINE;
    }
}

static NOINLINE void visit_existing(struct remote_memory *memory, struct range range,
                                    enum page_choice choice, memory_visitor *visit, void *context)
{
    for (struct page_runs runs; range.start < range.end && may_go_on(memory);) {
        pages_next(memory->pagemap, &range, choice == PAGES_WRITTEN, &runs);
        for (size_t i = 0; i < runs.count; i++)
            visit_directly(memory, runs.items[i], visit, context);
    }
}

void memory_visit(struct remote_memory *memory, struct range range, enum page_choice choice,
                  memory_visitor *visit, void *context)
{
    if (range.start >= range.end || !may_go_on(memory))
        return;
    if (choice == PAGES_IN_USE && range.end - range.start < LARGE) {
        visit_small(memory, range, visit, context);
        return;
    }
    const struct mapping *mapping = mappings_find(&memory->mappings, range.start);
    if (!mapping)
        return;
    uint64_t largest = mapping->protection ? LARGEST_SLOW_RANGE : LARGEST_SLOW_RESERVATION;
    /* A size that a program made up must not keep the scan busy for ever. */
    range.end = mappings_gapless_end(&memory->mappings, range);
    if (choice == PAGES_ALL) {
        visit_directly(memory, range, visit, context);
        return;
    }
    if (!memory->finds_pages_quickly && range.end - range.start > largest) {
        visit_existing(memory, (struct range){range.start, range.start + SLOW_RANGE_END}, choice,
                       visit, context);
        range.start = range.end - range.end % LINE - SLOW_RANGE_END;
    }
    visit_existing(memory, range, choice, visit, context);
}
