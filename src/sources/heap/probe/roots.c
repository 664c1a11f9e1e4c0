/* Finds the roots by taking away from all mappings, so that what is not understood stays one. */
#include "sources/heap/probe/roots.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    /* glibc gives each arena but the first heaps of 64 MB, or of four huge pages, so aligned. */
    GLIBC_HEAP_SIZE = 64 << 20,
    GLIBC_HEAP_ALIGNMENT = 8 << 20,
    GLIBC_HEAP_HEADER = 256,
    /* A parent or a child may have written a shared page, so up to this size they are all read. */
    SMALL_SHARED = 64 << 20,
};

void roots_deinit(struct roots *roots)
{
    ranges_deinit(&roots->ranges);
    stack_use_deinit(&roots->stacks);
}

static bool remove_all(range_set *set, const range_set *other)
{
    for (size_t i = 0; i < other->count; i++) {
        if (!ranges_remove(set, other->items[i]))
            return false;
    }
    return true;
}

static bool is_writable(const struct mapping *mapping)
{
    return mapping->protection & PROT_WRITE;
}

struct heap_search {
    range_set *heaps;
    bool is_out_of_memory;
};

/* Such a heap starts with its arena, the heap before it, its size, and how much is writable. */
static void check_glibc_heap(void *context, uint64_t address, const uint8_t *bytes, size_t size)
{
    struct heap_search *search = context;
    struct {
        uint64_t arena, before, size, writable;
    } heap;
    if (address % GLIBC_HEAP_ALIGNMENT || size < sizeof heap)
        return;
    memcpy(&heap, bytes, sizeof heap);
    if (heap.arena % GLIBC_HEAP_ALIGNMENT &&
        heap.arena % GLIBC_HEAP_ALIGNMENT < GLIBC_HEAP_HEADER &&
        heap.before % GLIBC_HEAP_ALIGNMENT == 0 && heap.size && heap.size <= heap.writable &&
        heap.writable <= GLIBC_HEAP_SIZE && heap.writable % (uint64_t)getpagesize() == 0)
        search->is_out_of_memory |=
            !ranges_add(search->heaps, (struct range){address, address + heap.writable});
}

/* Only a heap that is full leaves no inaccessible end, so no long run of them shares a mapping. */
static bool find_glibc_heaps(struct remote_memory *memory, struct range range, range_set *heaps)
{
    enum {
        MOST_TRIED = 1 << 17
    };
    struct heap_search search = {heaps};
    uint64_t at = range.start + -range.start % GLIBC_HEAP_ALIGNMENT;
    for (int tried = 0; at < range.end && tried < MOST_TRIED; at += GLIBC_HEAP_ALIGNMENT, tried++)
        memory_visit(memory, (struct range){at, at + GLIBC_HEAP_HEADER}, PAGES_WRITTEN,
                     check_glibc_heap, &search);
    return !search.is_out_of_memory;
}

/* Adds to `out` what is the allocator's or pikes' own, unless the program has claimed it. */
static bool find_others_memory(struct remote_memory *memory, const struct heap_process *process,
                               bool with_heaps, range_set *out)
{
    for (size_t i = 0; i < memory->mappings.all.count; i++) {
        const struct mapping *mapping = &memory->mappings.all.items[i];
        struct range range = mapping->range;
        /* Without address randomization, the executable's zeroed data is part of this mapping. */
        if (mapping->kind == MAPPING_BREAK)
            range.start = MAX(range.start, memory->mappings.break_start);
        if (!with_heaps && mapping->kind != MAPPING_REGION)
            continue;
        if ((mapping->kind == MAPPING_BREAK || mapping->kind == MAPPING_REGION) &&
            !ranges_add(out, range))
            return false;
        if (mapping->kind == MAPPING_ANONYMOUS && is_writable(mapping) &&
            !find_glibc_heaps(memory, range, out))
            return false;
    }
    return remove_all(out, &process->claimed) && ranges_add_all(out, &process->arenas);
}

pk_error *roots_find(struct roots *roots, struct remote_memory *memory,
                     const struct heap_process *process, const struct held_threads *threads)
{
    CLEANUP(ranges_deinit) range_set others = {0}, anonymous = {0};
    for (size_t i = 0; i < memory->mappings.all.count; i++) {
        const struct mapping *mapping = &memory->mappings.all.items[i];
        TRY_ALLOC(mapping->kind == MAPPING_FOREIGN || ranges_add(&roots->ranges, mapping->range));
        TRY_ALLOC(mapping->kind != MAPPING_ANONYMOUS || !is_writable(mapping) ||
                  ranges_add(&anonymous, mapping->range));
    }
    TRY_ALLOC(find_others_memory(memory, process, true, &others) &&
              remove_all(&anonymous, &others));
    if (roots->has_unknown_blocks) {
        others.count = 0;
        TRY_ALLOC(find_others_memory(memory, process, false, &others));
    }
    TRY_ALLOC(remove_all(&roots->ranges, &others));
    TRY(stack_use_find(&roots->stacks, memory, threads, &anonymous));
    TRY_ALLOC(remove_all(&roots->ranges, &roots->stacks.below) &&
              remove_all(&roots->ranges, &roots->stacks.unused) &&
              ranges_add_all(&roots->ranges, &roots->stacks.on_side));
    return NULL;
}

static enum root_class class_of(const struct mapping *mapping)
{
    if (mapping->kind == MAPPING_RING || mapping->kind == MAPPING_AIO)
        return ROOTS_STALE;
    return mapping->kind == MAPPING_SHARED || !is_writable(mapping) ? ROOTS_RARE : ROOTS_USUAL;
}

static enum page_choice pages_of(const struct mapping *mapping)
{
    if (class_of(mapping) == ROOTS_STALE)
        return PAGES_ALL;
    if (mapping->kind != MAPPING_SHARED)
        return is_writable(mapping) ? PAGES_IN_USE : PAGES_WRITTEN;
    bool is_small = mapping->range.end - mapping->range.start <= SMALL_SHARED;
    return is_small && mapping->may_write ? PAGES_ALL : PAGES_IN_USE;
}

void roots_visit(const struct roots *roots, struct remote_memory *memory, unsigned classes,
                 memory_visitor *visit, void *context)
{
    const range_set *ranges = &roots->ranges;
    for (size_t i = 0; i < memory->mappings.all.count; i++) {
        const struct mapping *mapping = &memory->mappings.all.items[i];
        if (!(class_of(mapping) & classes))
            continue;
        for (size_t k = ranges_search(ranges, mapping->range.start);
             k < ranges->count && ranges->items[k].start < mapping->range.end; k++) {
            struct range part = {MAX(ranges->items[k].start, mapping->range.start),
                                 MIN(ranges->items[k].end, mapping->range.end)};
            memory_visit(memory, part, pages_of(mapping), visit, context);
        }
    }
}
