/* Rebuilds a library whose file is gone, as after an upgrade, from a process that has it loaded. */
#pragma once

#include "symbols/elf/file.h"

/*
 * The result has what loading keeps: the build id, the unwind tables and the exported symbols.
 * `path` and `inode` are as in the process's maps. NULL if its memory may not be read.
 */
struct elf_file *elf_file_from_process(uint32_t pid, const char *path, uint64_t inode);
