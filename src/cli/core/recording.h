/* Records the command after "--", for `pikes record` and for commands that record and then read. */
#pragma once

#include "base/buffer.h"
#include "cli/core/command.h"
#include "cli/core/session_options.h"
#include "record/probe.h"

/* --provider, --on-full, --buffer and --duration. A command that has them has the sources' too. */
extern const struct option_spec recording_options[];
/* -p and --no-children, which each command has that records a command and then reads the trace. */
extern const struct option_spec joining_options[];
#define NO_CHILDREN_OPTION                                           \
    {                                                                \
        "no-children", 0, NULL, "with -p, leave out its descendants" \
    }
#define STOP_WHEN_OPTION                                                                     \
    {                                                                                        \
        "stop-when", 0, "EXPR", "stop at the first event or region that matches this filter" \
    }
/* The name of one of all those that was given, or NULL. `except` is an option or a source. */
const char *recording_option_given(const struct arguments *arguments, const char *except);

struct recording_result {
    bool has_started;
    int status; /* the command's */
    uint64_t events;
    uint64_t lost;
    uint64_t size;
    bool was_signalled; /* the command was ended so, and that has been said */
};

/*
 * Records a command, or what -p or -a names. For those, unless `start_pipe` is -1, a byte on it
 * says that the recording has started, in place of the note. The result is filled in also after an
 * error.
 */
pk_error *recording_run(const struct arguments *arguments, const char *path, int start_pipe,
                        struct recording_result *result);

/* The same for a command that goes on to read the trace. It says so if the program failed.
 */
pk_error *recording_run_to_read(const struct arguments *arguments, const char *path);

/* Makes the probes that the options ask for, and adds a rule for the provider of each. */
pk_error *recording_create_probes(const struct arguments *arguments, struct rule_set *set,
                                  probe_list *out);
pk_error *recording_note_sources(const struct arguments *arguments, struct recorder *recorder);
