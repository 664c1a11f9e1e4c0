/* Prints the sections of `pikes report` once the traces are read. */
#pragma once

#include "query/table/scan.h"
#include "cli/commands/report_sections.h"
#include "trace/reader.h"

struct printing {
    const char *format;
    size_t width;
    bool colour;
    const struct scan *scans; /* by side */
    bool has_base;
    const struct reader *reader;
    const char *subject; /* the command that was recorded, or NULL */
};

pk_error *report_print(struct buffer *out, const struct sections *sections,
                       const struct printing *printing);
