/* Finds the formats of WPP messages, reading no file until a message needs one. */
#pragma once

#include "schema/wpp/formats.h"
#include "symbols/windows/coff.h"

struct symbol_search;

/* A PDB that a trace names. */
struct wpp_pdb {
    const char *path;
    struct pdb_identity identity;
    bool is_of_provider; /* Windows noted it for a WPP provider; else it is any loaded image's */
};

/* What one trace knows of where its formats are. */
struct wpp_clues {
    const char *trace; /* its path */
    ARRAY(struct wpp_pdb) pdbs;
};

struct wpp_search;

pk_error *wpp_search_create(struct symbol_search *symbols, struct wpp_search **out);
void wpp_search_destroy(struct wpp_search *search);

/* *out is NULL if there is none. It lasts as long as the search. */
pk_error *wpp_search_find(struct wpp_search *search, const struct wpp_clues *clues,
                          const struct pikes_guid *guid, uint16_t number,
                          const struct wpp_format **out);
/* Warns that a message has no format, and says how to supply it; once for each GUID. */
pk_error *wpp_search_report(struct wpp_search *search, const struct wpp_clues *clues,
                            const struct pikes_guid *guid, uint16_t number);

/* Whether it ends in .tmf or .pdb. */
bool wpp_is_format_name(const char *name);
/* Whether it is such a file, or a folder that the search would find one in. */
bool wpp_path_has_formats(const char *path);
/* Adds the formats of a .tmf or .pdb file. A fault costs only a part, and gives the error. */
pk_error *wpp_formats_add_file(struct wpp_formats *formats, const char *path);
