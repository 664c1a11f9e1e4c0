/* Searches folders, symbol stores and symbol servers, given as in _NT_SYMBOL_PATH. */
#pragma once

#include "base/array.h"
#include "symbols/packed_file.h"
#include "symbols/windows/download.h"
#include "symbols/windows/folders.h"

struct symbol_source {
    const char *place;
    const char *cache; /* NULL unless it is a server */
    unsigned failures; /* in a row */
    bool has_refused;
};

/* Start it zeroed but for the warnings. */
struct symbol_path {
    struct warning_sink warnings;
    ARRAY(struct symbol_source) sources;
    const char *cache; /* for the servers that are added next, or NULL */
    struct folders folders;
    struct downloader downloader;
    struct arena arena;
};

void symbol_path_deinit(struct symbol_path *path);

/* Adds entries that semicolons separate: FOLDER, cache*FOLDER or srv*FOLDER*...*URL. */
pk_error *symbol_path_add(struct symbol_path *path, const char *text);

struct symbol_query {
    const char *name; /* a Windows path, of which the last part is used */
    const char *key;  /* its folder in a store */
    /* Sets is_found if the file is the right one. `origin` is its path, or its URL. */
    pk_error *(*consider)(struct symbol_query *query, const char *file, const char *origin);
    const struct packed_file *packed; /* a list of files to try first */
    bool skips_servers;
    bool is_found;
};

/* Offers files until one is right: those that are here first, and then those of servers. */
pk_error *symbol_path_search(struct symbol_path *path, struct symbol_query *query);
