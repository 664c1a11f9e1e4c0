/* The kernel's mappings of a process that have resident pages, and which pages those are. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"
#include "sources/memory/events.h"

struct measured_region {
    struct pk_memory_region fields;
    const char *path;
};

/* A zeroed one is empty. */
struct measured_regions {
    ARRAY(struct measured_region) list; /* by address */
    uint64_t rss;
    uint64_t pss;
    struct arena paths;
};

void regions_deinit(struct measured_regions *regions);
/* Fills an empty one. *failure is the errno if they could not be read, or else 0. */
pk_error *regions_read(struct measured_regions *regions, uint32_t tid, int *failure);

typedef ARRAY(struct pk_memory_pages) page_runs;

/* Replaces *out. It is empty where the pages do not matter, or are too thinly spread to find. */
pk_error *region_read_pages(const struct pk_memory_region *region, int pagemap, page_runs *out);
