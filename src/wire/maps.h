/* Reads a process's maps or smaps. It allocates nothing, and is safe in a signal handler. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* The mapping that was read last, and the state of the reading. */
struct pk_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode;        /* of a System V segment, its id */
    uint64_t file_start;   /* where the file's first byte is mapped, or 0 */
    uint64_t resident;     /* from smaps, once `flags` is set: in bytes */
    uint64_t proportional; /* likewise, with each page divided among those who share it */
    int protection;
    bool is_shared;
    char *path;        /* empty for anonymous memory. It lasts until the next line is read. */
    const char *flags; /* if that line was the mapping's VmFlags, and `path` is gone; or NULL */

    int file;
    int failure; /* the errno that ended the reading, or 0 */
    char *next, *filled;
    char text[2 * PATH_MAX];
};

/* False, with `failure` set, if it cannot be opened. Call pk_maps_close regardless. */
bool pk_maps_open(struct pk_mapping *mapping, const char *path);
/* The same for /proc/PID/maps, but not in a signal handler. */
bool pk_maps_open_process(struct pk_mapping *mapping, int pid);
void pk_maps_close(struct pk_mapping *mapping);
/* Reads the next mapping, or from smaps the flags of the last one. False at the end. */
bool pk_maps_next(struct pk_mapping *mapping);

/* Finds the mapping of this process that holds the address. Its path has no " (deleted)". */
bool pk_mapping_find(uint64_t address, struct pk_mapping *out);
/* Whether it is a System V segment. */
bool pk_mapping_is_segment(const struct pk_mapping *mapping);

/* Neither is a cancellation point, and no program's wrapper sees them. */
int pk_open_to_read(const char *path);
void pk_close(int file);
