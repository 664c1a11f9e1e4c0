/* What each kind of module gives to symbolizer.c. */
#pragma once

#include "base/error.h"
#include "schema/stack.h"

/* It lasts as long as the symbolizer. */
struct symbol_search {
    const char *const *paths; /* as given to --symbols, and then _NT_SYMBOL_PATH */
    size_t path_count;
    struct warning_sink warnings;
    bool is_recording;
    bool has_given_up_on_servers;
    struct kallsyms *kallsyms; /* once it has been read */
    struct windows_search *windows;
    struct packed_file *packed; /* a list, which it owns */
};

struct module_symbols {
    /* The address is less the module's bias. *out is zeroed, and must last until the next call. */
    pk_error *(*name)(struct module_symbols *symbols, uint64_t address, struct code_names *out);
    void (*destroy)(struct module_symbols *symbols);
    const struct code_module *asked; /* during `name`: which of the modules that share these */
};

/*
 * Leaves *out NULL if nothing is found. After an error the caller destroys *out, if it is set.
 * The module lasts as long as the result, which also serves the same build at other addresses.
 */
typedef pk_error *module_symbols_opener(const struct code_module *module,
                                        struct symbol_search *search, struct module_symbols **out);

module_symbols_opener elf_symbols_open, kernel_symbols_open, jit_symbols_open;
