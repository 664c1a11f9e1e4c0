/* Decides the status of every command that runs a program or judges a trace. See
 * docs/reference/statuses.md.
 */
#pragma once

#include "cli/core/input.h"
#include "cli/core/report_file.h"
#include "output/verdict/baseline.h"

/* --keep-status and --suppressions. */
extern const struct option_spec judging_options[];

/* --format, --baseline and --write-suppressions, for the commands that call judging_report. */
extern const struct option_spec defect_report_options[];

/* For the --help of those commands. */
#define STATUS_HELP                                                                          \
    "The status is 3 if a source that was on found a defect; else the command's own if it\n" \
    "failed; else 4 if part of the run was not checked; else 0.\n"

#define RUN_STATUS_HELP                                                                   \
    "After a command, the status is 3 if a source that was on found a defect; else the\n" \
    "command's own if it failed; else 4 if part of the run was not checked; else 0.\n"

/* Declare it after the input, so that it is destroyed first. It must not be moved. */
struct judging {
    struct verdict verdict;
    struct suppressions suppressions;
    struct baseline baseline;
    const struct arguments *arguments;
    struct input *input;
    struct reader *own_reader;
    bool is_query;   /* about a part of a saved trace: only the subject's defects count */
    bool is_bare;    /* its text is in another tool's form, and so has no notes */
    bool is_written; /* the notes are in a report on standard output, as text */
};

/* Call it before anything is run, so that a bad file fails at once; and judging_deinit regardless.
 */
pk_error *judging_init(struct judging *judging, const struct arguments *arguments);
void judging_deinit(struct judging *judging);

/*
 * For a command whose subject is one check. Its state and the verdict's scope may be set between
 * the first two calls. A query leaves the other checks out.
 */
void *judging_choose(struct judging *judging, const struct check *subject);
pk_error *judging_begin(struct judging *judging, struct input *input, bool is_query);
pk_error *judging_read(struct judging *judging);

/*
 * For the commands that only show a trace. A program that they have run is judged in a pass of its
 * own. A saved trace is not judged, and only its notes are taken.
 */
pk_error *judging_run_aside(struct judging *judging, struct input *input);

/* Set a command's status from it before writing, since a closed pipe ends the command. */
int judging_status(const struct judging *judging);

/* Compares with the baseline, sets the status, and writes the whole report in the --format. */
pk_error *judging_report(struct judging *judging, struct report_file *file, int *status);
/* In place of that, completes a report whose first part a command has put in `out` itself. */
void judging_complete_report(struct judging *judging, struct buffer *out);
/* Says on standard error what other sources found, and the notes that the report lacks. */
void judging_tell(const struct judging *judging);
