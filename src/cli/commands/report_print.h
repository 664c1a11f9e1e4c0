/* Prints the sections of `pikes report` once the traces are read. */
#pragma once

#include "cli/core/command.h"
#include "query/sections.h"

struct printing {
    const char *format;
    size_t width;
    bool colour;
    const struct reader *reader;
    const struct arguments *arguments; /* with the sources that are on by default */
    const char *subject;               /* the command that was recorded, or NULL */
};

pk_error *report_print(struct buffer *out, const struct sections *sections,
                       const struct printing *printing);

/* For --view list and --table list. */
void report_list_views(struct buffer *out, const struct presets *presets);
void report_list_tables(struct buffer *out);
