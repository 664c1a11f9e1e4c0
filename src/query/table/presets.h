/* The named views: each table's own, and those of users' files. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "query/table/table.h"

struct preset {
    struct query query; /* `table` is NULL only in a user's that does not name one */
    const char *origin; /* "FILE:LINE", or NULL if it is built in */
};

/* Start it zeroed. */
struct presets {
    ARRAY(struct preset) list;
    struct arena arena;
};

void presets_deinit(struct presets *presets);

pk_error *presets_add_built_in(struct presets *presets);
/* A preset replaces an earlier one of its name. docs/reference/tables.md has the format. */
pk_error *presets_add_file(struct presets *presets, const char *path);
pk_error *presets_add_text(struct presets *presets, const char *path, struct bytes content);

/* Letter case, and spaces or underscores for hyphens, do not matter. The error gives the nearest.
 */
pk_error *presets_find(const struct presets *presets, const char *name, const struct preset **out);
/* For the file's reader. */
pk_error *presets_put(struct presets *presets, const struct preset *preset);

/*
 * Sets a member of the query by the name that it has in a file and on the command line, such as
 * "by". The value is kept. A switch takes "yes", "no" and the like.
 */
pk_error *query_set(struct query *query, const char *key, const char *value);
