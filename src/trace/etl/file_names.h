/*
 * The paths of the kernel's file keys and file objects, with drive letters. The survey only notes
 * the buffers that give them. They are read when the first path is wanted, if one is.
 */
#pragma once

#include "trace/etl/layouts.h"
#include "trace/etl/order.h"
#include "trace/etl/timeline.h"

struct volume {
    const char *device; /* "\Device\HarddiskVolume2\" */
    const char *drive;  /* "C:\" */
};

/* A zeroed one is ready to use. */
struct file_names {
    buffer_list buffers;
    bool is_read;
    struct timeline timeline;
    ARRAY(struct volume) volumes;
    struct map paths; /* by their recorded text */
    size_t memory;    /* an estimate, in bytes */
    struct decoded decoded;
    struct buffer text;
    struct arena arena;
};

void file_names_deinit(struct file_names *names);

static inline bool role_names_file(enum role role)
{
    return role >= ROLE_FILE_NAME && role <= ROLE_VOLUME;
}

/* Of the file that a record is about. It lasts as long as `names`, and is "" if it is not known. */
pk_error *file_names_find(struct file_names *names, struct etl_file *file, struct layouts *layouts,
                          const struct etl_layout *layout, const struct record *record,
                          const char **out);
