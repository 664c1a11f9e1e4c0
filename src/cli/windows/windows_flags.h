/* The syntax of logman and tracerpt: -name or /name in any letter case, and then its values. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "cli/core/command.h"

struct given_flag {
    const struct windows_flag *flag;
    bool is_negated; /* by a second dash */
    const char *const *values;
    size_t count;
};

struct windows_flag {
    const char *name; /* NULL ends a list */
    int id;
    unsigned least, most; /* values; those past `least` end at the next flag */
    enum {
        NOT_NEGATED,
        NEGATED_BARE, /* --name takes no values */
        NEGATED_WITH_VALUES
    } negation;
};

/* Takes a flag and its values; or an operand, as the one value of a NULL flag. */
pk_error *windows_flag_next(const struct windows_flag *flags, const char *const **words,
                            struct given_flag *out);
/* Refuses a path that starts with a drive letter. */
pk_error *windows_path_check(const char *path);

/* Runs one of pikes' own commands. `words` ends in NULL. */
pk_error *windows_run(const struct command *command, const char *const *words, int *status);
