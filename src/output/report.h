/* Prints a result of the table engine. See docs/reference/tables.md. */
#pragma once

#include "query/table/result.h"

struct report {
    const struct result *result;  /* flat for CSV and JSON, and for text if its query says so */
    const struct result *tree;    /* for JSON with stacks: the same, not flat; else NULL */
    const struct result *callers; /* for text with a focus: the same, inverted; else NULL */
    const char *title;
    const char *notes; /* lines, not escaped */
    uint64_t idle_count;
    /* Which groups are shown. 0 is no limit. */
    size_t limit;
    double min_percent;

    size_t width;      /* of text, in columns */
    size_t most_lines; /* if not 0, min_percent is raised until a tree is this short */
    bool colour;
    bool repeats_totals; /* the section before it has told how many rows there are */
};

void report_append_text(struct buffer *out, const struct report *report);
void report_append_csv(struct buffer *out, const struct report *report);
void report_append_json(struct buffer *buffer, const struct report *report);
/* A timeline if the query draws one, or else a flame graph. */
void report_append_svg(struct buffer *out, const struct report *report);

/* How many intervals a timeline has room for in text of this width. */
size_t report_timeline_room(size_t width);
