/* The part of a report that every command shares. See docs/reference/statuses.md. */
#pragma once

#include "output/listing.h"
#include "query/verdict/verdict.h"
#include "sources/source.h"

enum {
    DEFECT_STACKS = 9
};

struct baseline;
struct json_t;

/* A row of a check's result, in the terms that all sources share. */
struct defect {
    const char *rule; /* NULL for a row that is no defect */
    /* These four say which defect it is, in this run or in another. */
    bool is_doubtful;
    struct suppression_target target;
    const struct stack *cause; /* a second stack that tells it from others, or NULL */
    uint64_t size;             /* of a block, or 0 */

    uint64_t count;
    uint64_t bytes;
    uint64_t group;                  /* rows that have the same are one entry; or 0 */
    uint32_t pid;                    /* of the first process that has it */
    const char *command;             /* of that, or NULL */
    const char *reproduce;           /* a shell command, or NULL */
    const struct stack_frame *place; /* in the target's stack, or NULL */
    struct related_stack stacks[DEFECT_STACKS];

    /* verdict_list_defects sets the rest. */
    bool is_compared, is_known;                      /* with a baseline, and in it */
    bool is_folded;                                  /* it is counted in an earlier row */
    uint64_t total_count, total_bytes, other_stacks; /* with the rows that are folded into it */
};

/* Whether a short report has an entry for it. */
static inline bool defect_is_entry(const struct defect *defect)
{
    return defect->rule && !defect->is_folded;
}

struct defect_rule {
    const char *id; /* NULL after the last */
    const char *description;
    const char *help; /* what to do about it, in whole sentences */
};

/* The rows that a report in JSON or the page asks a source for. */
struct defect_list {
    struct listing listing;
    struct json *out;
    bool is_for_page;          /* if not, it is of every defect, and the rest is zero */
    size_t index;              /* in the source's `lists` */
    const char *search;        /* or NULL */
    int64_t origin;            /* of the page's times */
    const struct defect *rows; /* those of the check's run, or NULL */
};

/* How what a check found reaches text, JSON, SARIF, JUnit and the page. `state` is the check's. */
struct check_output {
    const char *command; /* that reports on it */
    const char *key;     /* in another command's JSON */
    const char *heading; /* in another command's text */
    /* Part of a line: "100 bytes in 1 block leaked". */
    void (*summary)(struct buffer *out, const void *state);
    /* With `rows`, it leaves out those that are known or folded. */
    void (*text)(struct buffer *out, const void *state, const struct defect *rows);

    struct defect_rule (*rule)(size_t index);
    /* Fills in a zeroed defect. False after the last row. */
    bool (*describe)(const void *state, size_t row, struct defect *out);
    /* One sentence without its full stop, which covers the row's totals. */
    void (*message)(struct buffer *out, const void *state, size_t row, const struct defect *defect);
    /* Says which defect a row of an earlier report in JSON is. False if it is none. */
    bool (*read_row)(struct baseline *baseline, const struct json_t *row, struct defect *out);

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

/* Fills in the runs' rows. A check has no defects left if the baseline has them all. */
pk_error *verdict_list_defects(struct verdict *verdict, struct baseline *baseline);

struct entry_counts {
    size_t all, known, failing; /* a doubtful one is neither of the last two */
};

struct entry_counts check_count_entries(const struct check_run *run);

/* "overrun in parse_row", not escaped. The place may be NULL. */
void defect_append_name(struct buffer *out, const struct defect *defect,
                        const struct stack_frame *place);
/* Of one of the run's rows, not escaped. */
void defect_append_message(struct buffer *out, const struct check_output *output,
                           const struct check_run *run, const struct defect *defect);
/* Lines under a defect: unless the command is NULL, and if other rows are folded into it. */
void defect_append_command(struct buffer *out, const char *command);
void defect_append_others(struct buffer *out, const struct defect *defect);
/* The key "new", if the row was compared with a baseline. */
void defect_put_state(const struct defect_list *list, size_t row);

/* What one check found, as text or as a JSON object. */
void check_append_text(struct buffer *out, const struct check_output *output,
                       const struct check_run *run);
void check_append_json(struct buffer *buffer, const struct check_output *output,
                       const struct check_run *run);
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
/* The same. With `keeps_status`, what was not checked is skipped, and is no error. */
void verdict_append_junit(struct buffer *out, const struct verdict *verdict, bool keeps_status);

/* Takes the end off the document in the buffer, so that more keys can follow. */
struct json json_reopen(struct buffer *buffer);
