/* Names addresses: the section, the function, what is inlined there, and the source lines. */
#pragma once

#include "base/error.h"
#include "schema/stack.h"

struct symbolizer_options {
    /* Folders, files or Windows symbol paths, as given to --symbols. _NT_SYMBOL_PATH is added. */
    const char *const *paths;
    size_t path_count;
    struct warning_sink warnings;
    bool is_recording; /* the addresses come from the kernel that is running now */
};

/* It opens nothing until it is asked, and then keeps each module open. For one thread at a time. */
struct symbolizer;

#define AUTO_SYMBOLIZER CLEANUP(symbolizer_destroy)

pk_error *symbolizer_create(const struct symbolizer_options *options, struct symbolizer **out);
void symbolizer_destroy(struct symbolizer **address);

/*
 * Names an address of a process. For a return address, pass the one before it. The names last until
 * the next call. A missing or damaged file is no error: it gives fewer names, or none.
 *
 * The module is not kept. It needs only `kind` and `path`: with no bias, the address is the file's
 * own, and with neither build id nor stamp, the file at that path is trusted.
 */
pk_error *symbolizer_name(struct symbolizer *symbolizer, const struct code_module *module,
                          uint64_t address, struct code_names *out);

/* Where it looks for files, for whoever needs the same ones. */
struct symbol_search *symbolizer_search(struct symbolizer *symbolizer);

/* Whether an ELF module has a separate debug file now. It takes far less time than a name. */
pk_error *symbolizer_has_debug_file(struct symbolizer *symbolizer, const struct code_module *module,
                                    bool *out);

/* Has it read the module from a descriptor that module_file_open gave, which it takes over. */
pk_error *symbolizer_adopt_file(struct symbolizer *symbolizer, const struct code_module *module,
                                int fd);

/* Whether the function is unknown, or known only by its place, like "libfoo.so+0x1234". */
bool function_is_unnamed(const struct code_module *module, const char *function);
