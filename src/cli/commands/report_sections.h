/* Turns the options of `pikes report` into the queries to run. */
#pragma once

#include "cli/core/command.h"
#include "query/table/pipeline.h"
#include "query/table/presets.h"

struct section {
    struct plan plan;
    struct pipeline pipelines[2]; /* for the traces, and for the base of --diff */
    const char *title;
};

/* Start it zeroed. */
struct sections {
    /* An overview prints all that have rows. Otherwise the first whose table has any is printed. */
    ARRAY(struct section *) list;
    bool is_overview;
    struct query asked; /* the options alone */
    struct presets presets;
    struct arena arena;
};

/* Reads the presets: the built-in ones, the user's own, and those of --presets. */
pk_error *sections_load_presets(struct sections *sections, const struct arguments *arguments);
pk_error *sections_choose(struct sections *sections, const struct arguments *arguments);
void sections_deinit(struct sections *sections);

/* For --view list and --table list. */
void report_list_views(struct buffer *out, const struct presets *presets);
void report_list_tables(struct buffer *out);
