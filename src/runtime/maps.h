/* Reads /proc/self/maps without stdio. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct pk_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_start; /* where the file's first byte is mapped, or 0 */
    const char *path;    /* within `text`; empty for anonymous memory */
    char text[2 * PATH_MAX];
};

/* Finds the mapping that holds the address. */
bool pk_mapping_find(uint64_t address, struct pk_mapping *out);

/* `flags` is the mapping's line of VmFlags. Only its start and end may be used. */
typedef void pk_mapping_visitor(void *context, const struct pk_mapping *mapping, const char *flags);

/* Visits each mapping. It needs 9 KB of stack. False if they cannot be read. */
bool pk_mappings_each(pk_mapping_visitor *visit, void *context);
/* The same in two steps. */
int pk_mappings_open(void);
bool pk_mappings_read(int file, pk_mapping_visitor *visit, void *context);

/* Neither is a cancellation point, and no program's wrapper sees them. */
int pk_open_to_read(const char *path);
void pk_close(int file);
