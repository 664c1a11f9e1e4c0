/* Finds the table of functions in a Go program. */
#pragma once

#include "symbols/elf/file.h"
#include "unwind/go_table.h"

/* False if the file has none. The table points into the file. */
bool elf_file_find_go_table(const struct elf_file *file, struct pk_go_table *out);
