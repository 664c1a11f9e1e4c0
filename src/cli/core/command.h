/* The command table's types. Parsing and help both come from it. */
#pragma once

#include "base/array.h"
#include "base/error.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_DEFECT = 3,
    EXIT_UNCHECKED = 4
};

struct option_spec {
    const char *name; /* without the dashes; NULL ends a list */
    char letter;      /* or 0 */
    /* "FILE"; "a|b|c" allows only those; "[=HZ]" may be left out; NULL if it takes none. */
    const char *value;
    const char *help;
};

static inline bool option_needs_value(const struct option_spec *spec)
{
    return spec->value && *spec->value != '[';
}

struct given_option {
    const struct option_spec *spec;
    const char *value;
    bool is_default; /* the user did not give it */
};

struct arguments {
    ARRAY(struct given_option) options;
    ARRAY(const char *) operands;
    char **program; /* what follows "--", ending in NULL; NULL if nothing does */
    bool joins;     /* in its place, running processes are to be recorded and then read */
};

/* Whether the trace is to be made now. */
static inline bool arguments_record(const struct arguments *arguments)
{
    return arguments->program || arguments->joins;
}

enum program_rule {
    PROGRAM_NEVER,        /* "--" only ends the options */
    PROGRAM_AFTER_DASHES, /* what follows "--" is a program to run */
    PROGRAM_IS_OPERAND,   /* so is everything from the first operand on */
};

enum {
    OPTION_GROUPS = 8
};

struct command {
    const char *name;
    const char *summary;  /* one line */
    const char *operands; /* "FILE..." in the usage line */
    const char *details;  /* paragraphs and examples that follow the options, or NULL */
    const struct option_spec *options[OPTION_GROUPS];
    enum program_rule program;
    bool has_own_pid;             /* its -p is not that of joining_options */
    bool takes_sources;           /* their options, though it has no recording_options */
    bool is_hidden;               /* for scripts that come with pikes, and left out of help */
    const char *implied;          /* an option that is added, with no value, if it records */
    bool implies_default_sources; /* so are the options that turn those on */
    /* A command has either subcommands, ending in NULL, or `run`. */
    const struct command *const *subcommands;
    /* *status starts as EXIT_DONE. A returned error is printed and decides the status. */
    pk_error *(*run)(const struct arguments *arguments, int *status);
    /*
     * In place of `run`, for a Windows tool with a syntax of its own. `words` ends in NULL. A link
     * to pikes that has the command's name runs it too.
     */
    pk_error *(*run_raw)(char **words, int *status);
};

/* NULL if it has none of that name. */
const struct command *subcommand_named(const struct command *command, const char *name);

/* Its own groups, then with recording_options the sources' and --symbols. NULL after the last. */
const struct option_spec *command_option_group(const struct command *command, size_t index);

struct suggestion;
/* By name, or by letter if that is NULL. It offers the names that it passes to `nearest`, if any.
 */
const struct option_spec *command_find_option(const struct command *command, const char *name,
                                              char letter, struct suggestion *nearest);

/* `words` ends in NULL. *wants_help is set by -h or --help. */
pk_error *arguments_parse(const struct command *command, char **words, struct arguments *out,
                          bool *wants_help);
void arguments_deinit(struct arguments *arguments);

/* For a command that shows a summary: turns on the cheap sources, unless the user chose others. */
pk_error *arguments_add_summary_sources(struct arguments *arguments);
/* Whether the option is there only by default. */
bool arguments_is_default(const struct arguments *arguments, const char *name);

bool arguments_has(const struct arguments *arguments, const char *name);
/* The first of a list of options that was given, or NULL. The list may be NULL. */
const struct option_spec *arguments_first_of(const struct arguments *arguments,
                                             const struct option_spec *list);
/* The last value given, or `fallback`. */
const char *arguments_value(const struct arguments *arguments, const char *name,
                            const char *fallback);
/* Each value in turn, then NULL. Start *position at 0. */
const char *arguments_next(const struct arguments *arguments, const char *name, size_t *position);
