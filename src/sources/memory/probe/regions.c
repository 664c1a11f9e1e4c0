/* Reads /proc/PID/smaps and pagemap, and tells heaps and stacks by their shapes. */
#include "sources/memory/probe/regions.h"

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/text.h"
#include "wire/maps.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

enum {
    LIBC_ARENA_SIZE = 64 << 20,
    LARGEST_GUARD = 64 << 10,
    /* Beyond this size, a region is searched only if one page in so many is resident. */
    ALWAYS_SEARCHED = 1 << 30,
    THINNEST_SPREAD = 256,
    PAGEMAP_BATCH = 64 * 64,
    PAGEMAP_PRESENT_BIT = 63,
};

void regions_deinit(struct measured_regions *regions)
{
    ARRAY_DEINIT(&regions->list);
    arena_deinit(&regions->paths);
    *regions = (struct measured_regions){0};
}

struct mapping_line {
    struct measured_region region;
    int protection;
};

static bool is_own_segment(const struct pk_mapping *line)
{
    struct shmid_ds facts;
    return pk_mapping_is_segment(line) && shmctl((int)line->inode, IPC_STAT, &facts) == 0 &&
           facts.shm_cpid == getpid();
}

static enum pk_memory_kind kind_by_name(const struct pk_mapping *line)
{
    const char *path = line->path;
    if (starts_with(path, "[heap]"))
        return PK_MEMORY_HEAP;
    if (starts_with(path, "[stack]"))
        return PK_MEMORY_STACK;
    if (starts_with(path, "[v"))
        return PK_MEMORY_OTHER;
    if (is_own_library(path) || is_own_segment(line))
        return PK_MEMORY_OWN;
    if (*path == '/' && !starts_with(path, "/dev/zero") && !pk_mapping_is_segment(line))
        return PK_MEMORY_FILE;
    return line->is_shared ? PK_MEMORY_SHARED : PK_MEMORY_ANONYMOUS;
}

/* For memory that no call was seen to map, as in a process that was running already. */
static void refine_kind(struct mapping_line *line, const struct mapping_line *below,
                        const char *flags)
{
    struct pk_memory_region *fields = &line->region.fields;
    const struct pk_memory_region *lower = &below->region.fields;
    bool touches = lower->address + lower->size == fields->address;
    if (strstr(flags, " dd") && strstr(flags, " rr")) {
        fields->kind = PK_MEMORY_OWN; /* as pk_mark_own leaves it */
    } else if (fields->kind != PK_MEMORY_ANONYMOUS) {
        return;
    } else if (fields->address % LIBC_ARENA_SIZE == 0 && strstr(flags, " nr")) {
        fields->kind = PK_MEMORY_HEAP;
    } else if (strstr(flags, " gu") || (touches && lower->kind == PK_MEMORY_ANONYMOUS &&
                                        !below->protection && lower->size <= LARGEST_GUARD)) {
        fields->kind = PK_MEMORY_STACK;
    } else if (touches && *below->region.path == '/' && below->protection & PROT_WRITE &&
               (lower->kind == PK_MEMORY_FILE || is_own_library(below->region.path))) {
        fields->kind = PK_MEMORY_STATIC;
        line->region.path = below->region.path;
    }
}

pk_error *regions_read(struct measured_regions *regions, uint32_t tid, int *failure)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/smaps", tid);
    struct mapping_line line = {.region.path = ""}, below = line;
    CLEANUP(pk_maps_close) struct pk_mapping reading;
    for (pk_maps_open(&reading, path); pk_maps_next(&reading);) {
        if (!reading.flags) {
            below = line;
            line.protection = reading.protection;
            line.region.fields = (struct pk_memory_region){.address = reading.start,
                                                           .size = reading.end - reading.start,
                                                           .kind = kind_by_name(&reading)};
            if (strcmp(reading.path, line.region.path) != 0)
                TRY_ALLOC(line.region.path = arena_strdup(&regions->paths, reading.path));
            continue;
        }
        refine_kind(&line, &below, reading.flags);
        line.region.fields.resident = reading.resident;
        /* A mapping that grows during the reading may be listed again. */
        const struct pk_memory_region *lower = &below.region.fields;
        if (!reading.resident || reading.start < lower->address + lower->size)
            continue;
        regions->rss += reading.resident;
        regions->pss += reading.proportional;
        TRY_ALLOC(ARRAY_PUSH(&regions->list, line.region));
    }
    *failure = reading.failure;
    return NULL;
}

static bool add_pages(page_runs *runs, struct pk_memory_pages pages)
{
    struct pk_memory_pages *last = runs->count ? &runs->items[runs->count - 1] : NULL;
    if (!last || (last->bits & pages.bits) != UINT64_MAX ||
        last->address + last->size != pages.address)
        return !pages.bits || ARRAY_PUSH(runs, pages);
    last->size += pages.size;
    return true;
}

pk_error *region_read_pages(const struct pk_memory_region *region, int pagemap, page_runs *out)
{
    out->count = 0;
    if (region->resident >= region->size || region->kind >= PK_MEMORY_OTHER ||
        (region->size > ALWAYS_SEARCHED && region->size / THINNEST_SPREAD > region->resident))
        return NULL;
    uint64_t page_size = (uint64_t)getpagesize(), entries[PAGEMAP_BATCH];
    uint64_t page = region->address / page_size, end = page + region->size / page_size;
    for (size_t count; (count = MIN(end - page, PAGEMAP_BATCH)); page += count) {
        size_t size = count * sizeof *entries;
        if (pread(pagemap, entries, size, (off_t)(page * sizeof *entries)) != (ssize_t)size) {
            out->count = 0;
            return NULL;
        }
        for (size_t first = 0; first < count; first += 64) {
            struct pk_memory_pages pages = {(page + first) * page_size, 64 * page_size};
            for (size_t i = 0; i < MIN(64, count - first); i++)
                pages.bits |= (entries[first + i] >> PAGEMAP_PRESENT_BIT) << i;
            TRY_ALLOC(add_pages(out, pages));
        }
    }
    return NULL;
}
