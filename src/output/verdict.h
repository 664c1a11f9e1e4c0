/* The part of a report that every command shares. See docs/statuses.md. */
#pragma once

#include "query/verdict/verdict.h"

/* One line, without its end and not escaped: "./tool (process 12): it is linked statically". */
void note_append_message(struct buffer *out, const struct trace_note *note);
/* The same for the defects of one check: "100 bytes were lost in 1 block". */
void verdict_append_defects(struct buffer *out, const struct verdict *verdict, enum check check);

/* `others` are the checks to report on, beside what the command has already put in `out`. */
void verdict_append_reports(struct buffer *out, const struct verdict *verdict, unsigned others);
/* A line for each thing that was not checked and each child that a signal ended. */
void verdict_append_notes(struct buffer *out, const struct verdict *verdict, bool with_files);
/* The same for what a recorder's notes say was not checked. */
void unobserved_append_lines(struct buffer *out, const struct note_set *notes);
/* Adds keys to the object that `out` ends with. */
void verdict_extend_json(struct buffer *out, const struct verdict *verdict, unsigned others);
/* A whole log, of every check that was judged. The first of `subject` names the tool. */
void verdict_append_sarif(struct buffer *out, const struct verdict *verdict, unsigned subject,
                          int status);
