/*
 * Finds functions in loaded modules without the loader's help, so it takes no lock, allocates
 * nothing, leaves dlerror alone and works before libc has started.
 */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct pk_function {
    uint8_t *start; /* NULL if there is none */
    size_t size;
};

/* The executable, and by l_next the rest. Walk it only at the start or under the loader's lock. */
const struct link_map *pk_first_module(void);
const struct link_map *pk_own_module(void);
const struct link_map *pk_libc(void);
/* NULL from glibc 2.34. Before that it has copies of some of libc's functions. */
const struct link_map *pk_libpthread(void);
/* NULL if the address is in no module. */
const struct link_map *pk_module_holding(const void *address);

/* Whether the module was loaded after `earlier`, which must still be loaded. */
bool pk_module_follows(const struct link_map *module, const struct link_map *earlier);

/* A function that the module defines and exports. */
struct pk_function pk_function_find(const struct link_map *module, const char *name);

/* The address that dlsym would give for the module's own definition, or NULL. */
void *pk_symbol_resolve(const struct link_map *module, const char *name);

/* Of any kind of symbol. */
bool pk_module_exports(const struct link_map *module, const char *name);
bool pk_module_imports(const struct link_map *module, const char *name);

bool pk_module_is_sanitizer(const struct link_map *module);

/* The functions in the executable's file, exported or not. It is empty if that is stripped. */
struct pk_symbol_table {
    void *file;
    size_t file_size;
    const ElfW(Sym) * symbols;
    const char *names;
    uint32_t *index; /* a hash table of symbol numbers */
    size_t index_size;
};

void pk_symbol_table_init(struct pk_symbol_table *table);
void pk_symbol_table_deinit(struct pk_symbol_table *table);
struct pk_function pk_symbol_table_find(const struct pk_symbol_table *table, const char *name);

#pragma GCC visibility pop
