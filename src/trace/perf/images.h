/* The files that perf records name: which build each is, and its unwind tables. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "schema/stack.h"
#include "symbols/module_symbols.h"
#include "trace/perf/record.h"
#include "unwind/tables.h"

#define PERF_KERNEL_PATH "[kernel.kallsyms]"

struct perf_segment {
    uint64_t offset;
    uint64_t size;
    uint64_t address;
};

struct perf_image {
    enum module_kind kind;
    const char *path;
    struct bytes build_id;
    uint32_t number; /* counts from 1 */

    bool is_loaded;
    /* The rest is empty if the file is gone, or is another build now. */
    uint64_t stamp;
    struct pk_tables tables;
    const struct perf_segment *segments;
    size_t segment_count;
};

/* An image at one place. It stays at one address, and only `interned` changes. */
struct perf_module {
    struct code_module description;
    const struct perf_image *image;
    uintptr_t interned; /* the caller's; it starts as 0 */
};

/* A zeroed one is ready to use. */
struct perf_images {
    bool is_live;                 /* the records are of processes that are running here now */
    const struct map *build_ids;  /* from a path to a struct bytes, for records that have none */
    struct symbol_search *search; /* for files that are not at their paths; or NULL */
    struct symbol_search nearby;  /* serves if that is NULL */
    ARRAY(int) held;              /* descriptors of live files */
    struct map images, modules;
    struct arena arena;
};

void perf_images_deinit(struct perf_images *images);

/* From a mapping's record. A live one is read at once, since its file may soon be deleted. */
pk_error *perf_images_add(struct perf_images *images, const struct perf_record *record,
                          struct perf_image **out);

struct perf_region;
/* Sets region->module. */
pk_error *perf_images_place(struct perf_images *images, uint32_t pid, struct perf_region *region);
/* Changes *module, a MODULE_JIT, to the one for a version of the code in a jitdump file. */
pk_error *perf_images_vary(struct perf_images *images, const char *dump_path, uint64_t version,
                           struct perf_module **module);
struct symbol_search *perf_images_search(struct perf_images *images);
/* Reads a region's code from its file. False if that is not there. */
bool perf_region_read(const struct perf_region *region, uint64_t address, void *to, size_t size);
