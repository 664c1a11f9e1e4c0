/* Judges a trace: what each source that was on found, what was not checked, and how the run ended.
 */
#pragma once

#include "query/verdict/check.h"

enum {
    MOST_CHECKS = 16
};

/* Its results point into the reader, and it must not be moved. */
struct verdict {
    /* One for each source that has a check, and that source. */
    struct check_run runs[MOST_CHECKS];
    const struct source *sources[MOST_CHECKS];
    size_t count;

    /* The caller may set these before verdict_begin. */
    struct check_run *subject; /* what the command itself reports on: it is judged even if off */
    struct check_scope scope;  /* of every check */
    bool is_still_open; /* the trace's recorder is running, so the lack of an end is no damage */
    bool was_interrupted;

    /* The results, beside those in the runs. */
    struct note_set unobserved;
    struct note_set accepted; /* what an "unobserved:" suppression keeps out of that */
    struct note_set signalled;
    struct trace_note ending; /* of the first command that failed, or else any; kind 0 if unknown */
};

#define FOR_EACH_RUN(run, verdict)                                                           \
    for (__auto_type(run) = &(verdict)->runs[0]; (run) < (verdict)->runs + (verdict)->count; \
         (run)++)

/* The `source` of an entry of `unobserved` that is about a file. The others have none. */
#define UNOBSERVED_IN_FILE "file"

/* Call verdict_deinit also if it fails. */
pk_error *verdict_init(struct verdict *verdict);
void verdict_deinit(struct verdict *verdict);
struct check_run *verdict_run_of(struct verdict *verdict, const struct check *check);

/*
 * Judges the checks that the traces were recorded with; the caller may then change `is_judged`.
 * No event has been read yet. checks_read or checks_add comes next.
 */
pk_error *verdict_begin(struct verdict *verdict, const struct reader *reader);
/* Fills in the results. With no check judged, the events need not have been read. */
pk_error *verdict_finish(struct verdict *verdict, const struct reader *reader);

/* `name` is a program's, or that of whatever else was not checked. `pid` may be 0. */
pk_error *verdict_add_unobserved(struct verdict *verdict, uint32_t pid, const char *name,
                                 const char *format, ...) PRINTF(4, 5);

/* Part of a file is missing. No suppression accepts that, since it could have held anything. */
pk_error *verdict_add_file_gap(struct verdict *verdict, const char *name, const char *reason);

bool verdict_has_defects(const struct verdict *verdict);
/* As a shell gives it. It is 0 if unknown, and for a command that --duration ended. */
int verdict_command_status(const struct verdict *verdict);
