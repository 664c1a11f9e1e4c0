/* Judges a trace: what each source that was on found, what was not checked, and how the run ended.
 */
#pragma once

#include "sources/heap/tables/leaks.h"
#include "sources/refs/tables/blame.h"
#include "sources/verifier/tables/run.h"

/* The sources that can find a defect. Sets of them are masks of BIT(check). */
enum check {
    CHECK_HEAP,
    CHECK_VERIFIER,
    CHECK_REFS,
    CHECKS
};

struct heap_check {
    struct survivors survivors;
    struct leak_report report;
    range_set spans;          /* the times that must be read */
    const char *if_unscanned; /* the reason for a process whose scan was not read */
};

struct refs_check {
    struct ref_event_reader reader;
    struct ref_ledger ledger;
    struct blame blame;
};

/* Its results point into the reader, and it must not be moved. */
struct verdict {
    /* The caller may change these between verdict_begin and the reading. */
    unsigned on;        /* the checks that the traces were recorded with */
    unsigned judged;    /* those whose events are analysed */
    unsigned filtered;  /* those that leave out the events that are not wanted */
    uint32_t pid;       /* the only process that matters, or 0 */
    bool is_still_open; /* the trace's recorder is running, so the lack of an end is no damage */

    struct leak_suppressions suppressions;
    struct heap_check heap;
    struct verifier_run verifier;
    struct refs_check refs;

    /* The results. */
    uint64_t defects[CHECKS];
    struct note_set unobserved;
    struct note_set accepted; /* what an "unobserved:" suppression keeps out of that */
    struct note_set signalled;
    struct trace_note ending; /* of the first command that failed, or else any; kind 0 if unknown */
};

/* The `source` of an entry of `unobserved` that is about a file. The others have none. */
#define UNOBSERVED_IN_FILE "file"

/* Suppressions may be read into it afterwards. */
void verdict_init(struct verdict *verdict);
void verdict_deinit(struct verdict *verdict);

/* Sets `on` and `judged` to what the traces say and `also`. No event has been read yet. */
pk_error *verdict_begin(struct verdict *verdict, const struct reader *reader, unsigned also);

/* Says whether an event is wanted. It is called for each that is read. */
struct event_test {
    pk_error *(*test)(void *context, const struct event *event, bool *is_wanted); /* or NULL */
    void *context;
};

/* Reads as little as the judged checks need. */
pk_error *verdict_read(struct verdict *verdict, struct reader *reader, struct event_test test);
/* In place of that, for a caller that reads every event itself. */
pk_error *verdict_add(struct verdict *verdict, const struct event *event, bool is_wanted);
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
