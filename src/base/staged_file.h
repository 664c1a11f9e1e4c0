/* A file that appears under its name only when it is whole, however the process ends. */
#pragma once

#include "base/buffer.h"

/* Start it as STAGED_FILE_INIT. */
struct staged_file {
    int fd;
    const char *path;
    char *hidden;   /* the name that it has meanwhile, if any */
    bool is_direct; /* a pipe or a device, which is written as it is */
    uint64_t size;  /* so far */
};

#define STAGED_FILE_INIT ((struct staged_file){-1})

/* "-" is standard output. The path must outlive the file. */
pk_error *staged_file_init(struct staged_file *file, const char *path);
/* Discards a file that was not committed. */
void staged_file_deinit(struct staged_file *file);

/* Writes the buffer's content and empties it. */
pk_error *staged_file_drain(struct staged_file *file, struct buffer *content);
static inline pk_error *staged_file_drain_if_full(struct staged_file *file, struct buffer *content)
{
    return content->size < 64 << 10 ? buffer_check(content) : staged_file_drain(file, content);
}

/* Gives it a hidden name for a library that opens files itself. A kill then leaves that behind. */
pk_error *staged_file_name(struct staged_file *file, const char **out);
/* Replaces what has the name, in one step, unless that is being written. */
pk_error *staged_file_commit(struct staged_file *file);
