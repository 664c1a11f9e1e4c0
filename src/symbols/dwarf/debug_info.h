/* Source lines and inlined calls from DWARF. It reads only the units that are asked about. */
#pragma once

#include "symbols/elf/file.h"

#include <elfutils/libdw.h>

struct debug_info;

/*
 * Leaves *out NULL if libdw cannot read the file. The files must outlive it; `shared` may be NULL.
 * Names need no locations of variables, which take long to expand.
 */
pk_error *debug_info_create(struct elf_file *file, struct elf_file *shared, bool with_locations,
                            struct debug_info **out);
void debug_info_destroy(struct debug_info *info);

/* What tells a function from others of its name. */
struct function_identity {
    const char *symbol; /* its name for the linker, or NULL */
    const char *file;   /* that defines it, or NULL */
    uint64_t address;   /* in its code, if it is not inlined there and that is known; or 0 */
    bool is_external;
};

struct debug_places {
    struct code_place *places; /* the caller's room for CODE_MAX_PLACES; innermost first */
    struct function_identity *identities; /* likewise, one for each place */
    size_t count;
};

/* The strings last as long as `info`. */
pk_error *debug_info_find(struct debug_info *info, uint64_t address, struct debug_places *out);

Dwarf *debug_info_dwarf(const struct debug_info *info);
/* The function that holds the address, or NULL. It lasts until the next look-up. */
pk_error *debug_info_function(struct debug_info *info, uint64_t address, Dwarf_Die **out);
/* With its namespaces and classes; or NULL. */
pk_error *debug_info_name(struct debug_info *info, Dwarf_Die *function, const char **out);
