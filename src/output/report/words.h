/* How a report's keys and figures are spelled, in every format. Nothing here is escaped. */
#pragma once

#include "base/text.h"
#include "output/report.h"

#define QUANTITY_ROOM ((char[QUANTITY_TEXT_SIZE]){0})

/* For people: "1,204", "3.20 ms", "1.5 MB", "12.5%". Empty for NaN. Returns `text`. */
char *format_figure(const struct aggregate *aggregate, struct amount amount, bool with_sign,
                    char *text);
char *format_amount(enum cell_type type, double value, char *text);
/* For programs: durations are milliseconds. Nothing for NaN. */
void append_exact_figure(struct buffer *out, const struct aggregate *aggregate,
                         struct amount amount);

/* For programs: a time is seconds from the trace's start. Returns whether it is a number. */
bool append_exact_cell(struct buffer *out, enum cell_type type, union cell cell);
/* For people. */
void append_cell(struct buffer *out, const struct table_column *column, union cell cell);
/* The function, or "MODULE!?" if it has no name. */
void append_frame_name(struct buffer *out, const struct group *frame);
/* A frame's name, or the cells of a level: "sqlite3 (4711)". */
void append_label(struct buffer *out, const struct plan *plan, const struct group *group);
/* The frames from the first to this one, with `separator` between. */
void append_path(struct buffer *out, const struct group *frame, const char *separator);
/* "1,204 samples, 1.20 s; 0.3% of stacks are cut" */
void append_caption(struct buffer *out, const struct report *report);

static inline union cell group_cell(const struct group *holder, size_t key)
{
    return holder->cells[key - holder->key];
}

static inline const char *frame_module(const struct group *frame)
{
    return frame->cells[0].text && *frame->cells[0].text ? frame->cells[1].text : "";
}

static inline bool report_shows(const struct report *report, const struct group *group, size_t rank)
{
    return (!report->limit || rank < report->limit) &&
           result_share(report->result, group->size) >= report->min_percent;
}
/* False if the rows may lack the measure, and it adds up to 0. */
bool is_whole_known(const struct result *result, enum side side);
