/* Bytes that are appended and later read back: in memory while few, then in a temporary file. */
#pragma once

#include "base/buffer.h"

/* A zeroed spill is ready to use. Where no temporary file can hold it, it is all in memory. */
struct spill {
    struct buffer tail; /* what follows the file's content */
    uint64_t written;   /* to `fd`, which is open if this is not 0 */
    int fd;
    bool has_no_file;
};

void spill_deinit(struct spill *spill);

static inline uint64_t spill_size(const struct spill *spill)
{
    return spill->written + spill->tail.size;
}

pk_error *spill_append(struct spill *spill, struct bytes bytes);
pk_error *spill_read(const struct spill *spill, uint64_t offset, void *to, size_t size);
