/* The part of a report that every command shares. See docs/reference/statuses.md. */
#pragma once

#include "output/listing.h"
#include "query/verdict/verdict.h"
#include "sources/source.h"

enum {
    DEFECT_STACKS = 9
};

/* A defect in the terms that all sources share, which are those of SARIF. */
struct defect {
    const char *rule; /* NULL for a row that is no defect, or is counted in an earlier one */
    bool is_doubtful;
    struct buffer message;
    uint64_t count;
    const char *reproduce;           /* a shell command, or NULL */
    const char *command;             /* of the process that has it, or NULL */
    const struct stack_frame *place; /* or NULL */
    struct related_stack stacks[DEFECT_STACKS];
};

struct defect_rule {
    const char *id; /* NULL after the last */
    const char *description;
};

/* The rows that a report in JSON or the page asks a source for. */
struct defect_list {
    struct listing listing;
    struct json *out;
    bool is_for_page;   /* if not, it is of every defect, and the rest is zero */
    size_t index;       /* in the source's `lists` */
    const char *search; /* or NULL */
    int64_t origin;     /* of the page's times */
};

/* How what a check found reaches text, JSON, SARIF and the page. `state` is the check's. */
struct check_output {
    const char *command; /* that reports on it */
    const char *key;     /* in another command's JSON */
    const char *heading; /* in another command's text */
    /* Part of a line: "100 bytes in 1 block leaked". */
    void (*summary)(struct buffer *out, const void *state);
    void (*text)(struct buffer *out, const void *state);

    struct defect_rule (*rule)(size_t index);
    /* Fills in a zeroed defect. False after the last row. */
    bool (*describe)(const void *state, size_t row, struct defect *out);

    const char *rows_key;     /* in JSON */
    const char *const *lists; /* that the page can ask for, the usual one first; then NULL */
    int saved_rows;           /* of each, in a saved page; 0 for the usual number */
    /* Writes an object for each row that listing_takes. Only a bad search may fail. */
    pk_error *(*put_rows)(struct defect_list *list, const void *state);
    /* Writes the keys that follow the rows. */
    void (*put_totals)(const struct defect_list *list, const void *state);
};

static inline const struct check_output *check_output_of(const struct verdict *verdict,
                                                         const struct check_run *run)
{
    return verdict->sources[run - verdict->runs]->check_output;
}

/* One line, without its end and not escaped: "./tool (process 12): it is linked statically". */
void note_append_message(struct buffer *out, const struct trace_note *note);
void note_put_message(struct json *out, const char *key, const struct trace_note *note);

/* A line under a defect, unless the command is NULL. */
void defect_append_command(struct buffer *out, const char *command);
/* What one check found, as a JSON object. */
void check_append_json(struct buffer *buffer, const struct check_output *output, const void *state);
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

/* Takes the end off the document in the buffer, so that more keys can follow. */
struct json json_reopen(struct buffer *buffer);
