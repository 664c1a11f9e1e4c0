/*
 * What a trace says of its code: which build each image is, and where .NET methods are. The survey
 * only notes the buffers that say so. They are read when the first stack is wanted, if one is.
 */
#pragma once

#include "base/pair_map.h"
#include "trace/etl/managed.h"
#include "trace/etl/order.h"

/* What a merge found in an image's file. */
struct image_identity {
    uint32_t timestamp;
    uint8_t guid_and_age[20];
    const char *pdb_path; /* NULL if the image names none */
};

/* A zeroed one is ready to use. */
struct code {
    buffer_list buffers;
    bool is_read;
    struct pair_map identities; /* by the raw time of an image's record, and its base */
    struct managed managed;
    size_t memory; /* an estimate, in bytes */
    struct arena arena;
};

void code_deinit(struct code *code);

static inline bool role_describes_code(enum role role)
{
    return role == ROLE_IMAGE_STAMP || role == ROLE_IMAGE_PDB || role_is_managed(role);
}

pk_error *code_read(struct code *code, struct etl_file *file, struct layouts *layouts);

/* NULL if the trace was not merged, or the merge could not read the file. */
static inline const struct image_identity *code_identity(const struct code *code, int64_t time,
                                                         uint64_t base)
{
    return (const void *)pair_map_get(&code->identities, (uint64_t)time,
                                      base); /* NOLINT(*-to-ptr) */
}
