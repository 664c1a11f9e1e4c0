/* What the recorder last saw of a process's resident pages, and how many lie in any range. */
#pragma once

#include "base/error.h"
#include "base/ranges.h"
#include "sources/memory/events.h"

struct resident_run {
    struct range range;
    uint64_t before; /* the bytes of the region's earlier runs */
};

struct region {
    struct range range;
    uint64_t resident;
    enum pk_memory_kind kind;
    const char *path;                /* or NULL */
    ARRAY(struct resident_run) runs; /* none if its pages count as evenly spread */
    /* For the list's user: the addresses, and the resident bytes, that it has found an owner for.
     */
    uint64_t claimed_size;
    uint64_t claimed;
};

/* A zeroed one is empty. */
struct region_list {
    ARRAY(struct region) all; /* by address */
    size_t latest;            /* the place of the last that was set, from 1; or 0 */
};

void region_list_deinit(struct region_list *list);

/* Replaces `to`. */
pk_error *region_list_copy(struct region_list *to, const struct region_list *from);

/* The path must outlive the list. */
pk_error *region_list_set(struct region_list *list, const struct pk_memory_region *fields,
                          const char *path);
pk_error *region_list_add_pages(struct region_list *list, const struct pk_memory_pages *pages);

/* The place of the first region that ends after the address; the count if none does. */
size_t region_list_search(const struct region_list *list, uint64_t address);

uint64_t region_resident(const struct region *region, struct range range);
uint64_t region_list_resident(const struct region_list *list, struct range range);

/* Damage could give an address or a size whose sum wraps, or whose totals do. */
struct range range_of(uint64_t address, uint64_t size);
