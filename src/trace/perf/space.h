/* The code that is mapped in one process, at one time. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdint.h>

struct perf_region {
    uint64_t start;
    uint64_t end;
    uint64_t origin; /* where the start of the file would be */
    struct perf_image *image;
    struct perf_module *module; /* NULL until an address in it has been seen */
    bool has_stubs;             /* of pikes' patches, which would pass for generated code */
};

/* In order, and never overlapping. A zeroed one is empty. */
typedef ARRAY(struct perf_region) perf_space;

/* The region replaces whatever was at its addresses. With no image it leaves a hole. */
pk_error *perf_space_map(perf_space *space, struct perf_region region);
pk_error *perf_space_copy(perf_space *to, const perf_space *from);
/* NULL if nothing is mapped there. */
struct perf_region *perf_space_find(const perf_space *space, uint64_t address);
