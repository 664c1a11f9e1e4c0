/* Keeps commands from replacing a file that another is writing, or is about to. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* The sole right to a name, whether or not a file has it. It ends with its process. */
struct file_claim {
    bool is_held;
    int folder;
};

/* Fails with EBUSY if the name is claimed, or its file is being written. Links are followed. */
pk_error *file_claim_init(struct file_claim *claim, const char *path);
/* A zeroed claim holds nothing. */
void file_claim_deinit(struct file_claim *claim);

/* Says that the file is being written, under every name that it has, until it is closed. */
void file_mark_as_written(int fd);
/* Fails with EBUSY if the file is so marked. */
pk_error *file_check_not_written(const char *path);
/* Opens a file, a pipe or a device to write it in place, and marks it. The content is left alone.
 */
pk_error *file_open_to_write(const char *path, int *fd);

/* Where a path leads, also through a link to a file that is not there yet. NULL for no memory. */
char *file_follow_links(const char *path);
bool file_is_same(const char *path, const char *other);
