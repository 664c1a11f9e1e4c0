/* What the session commands and `pikes record` share: providers, their filters, and --user. */
#pragma once

#include "cli/core/command.h"
#include "record/control.h"
#include "record/join/tree.h"
#include "record/user.h"

/* --level, --keywords, --all-keywords, --pid, --event-ids and --exclude-event-ids. */
extern const struct option_spec filter_options[];
/* An entry for a list of options. read_providers reads it. */
#define STACKS_OPTION                                                          \
    {                                                                          \
        "stacks", 0, NULL, "record the stack with each event of the providers" \
    }
/* --user. */
extern const struct option_spec user_options[];

struct rule_set {
    struct pk_rule rules[PK_RULES];
    const char *texts[PK_RULES]; /* as typed; NULL for the rule that stands for every provider */
    size_t count;
};

/*
 * Reads each --provider, and the operands from `first_operand` on, and puts the filters on them.
 * If there are none, it gives one rule for every provider when there is a filter or `else_all`.
 */
pk_error *read_providers(const struct arguments *arguments, size_t first_operand, bool else_all,
                         struct rule_set *out);
pk_error *read_buffer_size(const struct arguments *arguments, uint64_t *out);
enum pk_on_full read_on_full(const struct arguments *arguments);
/* Leaves *out alone if --duration is not given. */
pk_error *read_duration(const struct arguments *arguments, int64_t *out);
pk_error *read_user(const struct arguments *arguments, struct user *out);

/* Warns of processes and providers that a rule names and that are not there. */
void warn_of_absent(const struct rule_set *set, const struct process_tree *tree);
/* Whether the recorder itself writes the events of that provider, which no program registers. */
bool is_recorder_provider(const char *name);
void warn_of_late_callback(const struct control *control);
/* "pikes: what: pikes COMMAND WORD REST", to be pasted into a shell. */
void suggest(const struct arguments *arguments, const char *what, const char *command,
             const char *word, const char *rest);
