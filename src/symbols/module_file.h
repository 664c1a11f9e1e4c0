/* Opens the very file that a module was loaded from, and other files that a trace names. */
#pragma once

#include "schema/stack.h"

#include <sys/stat.h>

/* The `stamp` of a module whose file has no build id. */
static inline uint64_t module_stamp_of(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

/*
 * A descriptor of a MODULE_ELF's file, or -1. If `pid` is not 0 and that process has the module, it
 * also finds a file that is deleted, or is in the process's container, or that this process
 * has open. It never blocks.
 */
int module_file_open(const struct code_module *module, uint32_t pid);

/* The ELF image of this process's vDSO. Empty if the module, which may be NULL, is another build.
 */
struct bytes module_vdso_image(const struct code_module *module);

/* A descriptor for reading, or -1. It opens no FIFO, device or empty file, so it cannot block. */
int regular_file_open(const char *path, struct stat *status);
