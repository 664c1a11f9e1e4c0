/* A file that came in an archive with a trace, such as a PDB. It is unpacked only if it is wanted.
 */
#pragma once

#include "base/error.h"

#include <stdio.h>

/* A path that opens the descriptor's file. It lasts to the end of the enclosing block. */
#define DESCRIPTOR_PATH(fd) descriptor_path(fd, (char[DESCRIPTOR_PATH_SIZE]){0})

enum {
    DESCRIPTOR_PATH_SIZE = 32
};

static inline const char *descriptor_path(int fd, char path[DESCRIPTOR_PATH_SIZE])
{
    snprintf(path, DESCRIPTOR_PATH_SIZE, "/proc/self/fd/%d", fd);
    return path;
}

struct packed_file {
    const char *name;   /* without its folders */
    const char *origin; /* "archive/member" */
    /* Into a file with no name, which the caller closes. */
    pk_error *(*unpack)(const struct packed_file *file, int *fd);
    void (*destroy)(struct packed_file *file);
    struct packed_file *next;
};
