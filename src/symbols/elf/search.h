/* Where a module's files may be. Each function gives NULL unless it finds the right build. */
#pragma once

#include "symbols/elf/file.h"
#include "symbols/module_symbols.h"

/* The file with the code: at its recorded path, under --symbols, in ~/.debug or on a server. */
struct elf_file *search_binary(struct symbol_search *search, const struct code_module *module);
/* The file with what was stripped from the binary, which may be NULL. */
struct elf_file *search_debug_file(struct symbol_search *search, const struct code_module *module,
                                   const struct elf_file *binary);
/* The file into which dwz moved what several debug files share. */
struct elf_file *search_shared_debug_file(struct symbol_search *search,
                                          const struct elf_file *debug);

bool elf_file_has_dwarf(const struct elf_file *file);
