/* The part of a report that every command shares. See docs/reference/statuses.md. */
#pragma once

#include "base/json.h"
#include "query/verdict/verdict.h"
#include "sources/source.h"

/* A log that is being written, and what a source calls to put its rules and results in it. */
struct sarif;

struct sarif_result {
    const char *rule;
    const char *level; /* "error" or "warning" */
    const char *message;
    uint64_t count;
    const char *reproduce;           /* a shell command, or NULL */
    const struct stack_frame *place; /* or NULL */
};

void sarif_add_rule(struct sarif *log, const char *id, const char *description);

void sarif_begin_result(struct sarif *log, const struct sarif_result *result);
void sarif_add_stack(struct sarif *log, const char *role, const struct stack *stack);
void sarif_end_result(struct sarif *log);

/* How a source writes what its check found. */
struct check_output {
    const char *command; /* that reports on it */
    const char *key;     /* in another command's JSON */
    const char *heading; /* in another command's text */
    /* Part of a line: "100 bytes in 1 block leaked". */
    void (*defects)(struct buffer *out, const void *state);
    void (*text)(struct buffer *out, const void *state);
    void (*json)(struct buffer *out, const void *state);
    void (*sarif_rules)(struct sarif *log);
    void (*sarif_results)(struct sarif *log, const void *state);
};

static inline const struct check_output *check_output_of(const struct verdict *verdict,
                                                         const struct check_run *run)
{
    return verdict->sources[run - verdict->runs]->check_output;
}

/* One line, without its end and not escaped: "./tool (process 12): it is linked statically". */
void note_append_message(struct buffer *out, const struct trace_note *note);
void note_put_message(struct json *out, const char *key, const struct trace_note *note);

/* The reports of the judged checks, but for the subject, which the command has put in `out`. */
void verdict_append_reports(struct buffer *out, const struct verdict *verdict);
/* A line for each thing that was not checked and each child that a signal ended. */
void verdict_append_notes(struct buffer *out, const struct verdict *verdict, bool with_files);
/* The same for what a recorder's notes say was not checked. */
void unobserved_append_lines(struct buffer *out, const struct note_set *notes);
/* Adds keys to the object that `buffer` ends with; with `has_reports`, also for those reports. */
void verdict_extend_json(struct buffer *buffer, const struct verdict *verdict, bool has_reports);
/* A whole log, of every check that was judged. The subject names the tool. */
void verdict_append_sarif(struct buffer *buffer, const struct verdict *verdict, int status);
