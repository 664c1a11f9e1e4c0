/* Names addresses in Windows images, from the PDB of the very build or else from its exports. */
#pragma once

#include "symbols/module_symbols.h"
#include "symbols/windows/coff.h"

struct pdb;

/* It searches the paths that were given, and then those of _NT_SYMBOL_PATH. */
module_symbols_opener windows_symbols_open;

/* For symbol_search.windows, after its modules. It may be NULL. */
void windows_search_destroy(struct windows_search *windows);

/* The PDB lasts until it returns. */
typedef pk_error *pdb_user(void *context, struct pdb *pdb);

struct pdb_request {
    const char *path; /* as a trace gives it */
    struct pdb_identity identity;
    bool asks_servers;
    pdb_user *use;
    void *context;
};

/*
 * For what else a PDB holds than names. That it is not found is no error. If a wrong file was
 * found, *refusal then says why, unless it holds an error already.
 */
pk_error *windows_pdb_use(struct symbol_search *search, const struct pdb_request *request,
                          pk_error **refusal);
/* Which PDB belongs to an image. *path is NULL if it names none. */
pk_error *windows_image_pdb(const char *file, struct arena *arena, const char **path,
                            struct pdb_identity *identity);
/* `origin` is for errors. */
pk_error *windows_pdb_use_file(const char *file, const char *origin, pdb_user *use, void *context);
