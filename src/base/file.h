/* Whole-file and whole-buffer input and output. */
#pragma once

#include "base/buffer.h"

#include <dirent.h>

static inline void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

#define AUTO_FOLDER CLEANUP(close_folder)

/* Of the path up to its last slash, with that. */
static inline int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* Appends the file's content to `out`. A file over `limit` bytes is refused. */
pk_error *file_read(const char *path, size_t limit, struct buffer *out);
/* Replaces the file in one step, so that no reader sees half of it. */
pk_error *file_replace(const char *path, struct bytes content);
/* Creates a folder and any that it needs above it. */
pk_error *file_make_folders(const char *path, unsigned mode);
/* A file with no name in $TMPDIR, which is gone once it is closed. */
pk_error *file_create_temporary(int *fd);
/* Raises the limit on open files as far as the process may. */
void file_allow_many_descriptors(void);

/* `name` is for errors. */
pk_error *file_write_all(int fd, const char *name, struct bytes content);
/* Reads until `size` bytes or the end of the file, and says how many it got. */
pk_error *file_read_at(int fd, const char *name, uint64_t offset, void *to, size_t size,
                       size_t *got);
