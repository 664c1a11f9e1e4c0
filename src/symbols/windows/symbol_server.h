/* Asks one symbol server for a file: plain, compressed, or through a file.ptr. */
#pragma once

#include "symbols/windows/symbol_path.h"

/* `name` is the query's, without its folders. What goes wrong with the server is a warning. */
pk_error *symbol_server_search(struct symbol_path *path, struct symbol_source *server,
                               const char *name, struct symbol_query *query);
