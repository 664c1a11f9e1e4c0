/* Parses a command's words against its options. */
#include "cli/core/command.h"

#include "base/arena.h"
#include "base/text.h"
#include "cli/core/recording.h"
#include "cli/core/symbols.h"
#include "sources/source.h"

#include <string.h>
#include <strings.h>

const struct command *subcommand_named(const struct command *command, const char *name)
{
    const struct command *const *sub = command->subcommands;
    while (sub && *sub && strcmp((*sub)->name, name) != 0)
        sub++;
    return sub ? *sub : NULL;
}

static bool has_own_option(const struct command *command, const char *name)
{
    const struct option_spec *spec = command->options[0];
    while (spec && spec->name && strcmp(spec->name, name) != 0)
        spec++;
    return spec && spec->name;
}

const struct option_spec *command_option_group(const struct command *command, size_t index)
{
    bool records = command->takes_sources;
    for (size_t i = 0; i < OPTION_GROUPS && command->options[i]; i++, index--) {
        if (!index)
            return command->options[i];
        records |= command->options[i] == recording_options;
    }
    if (records && command->program == PROGRAM_AFTER_DASHES && !command->has_own_pid && !index--)
        return joining_options;
    for (const struct source *const *source = all_sources; records && *source; source++) {
        bool is_hidden = command->takes_sources && (*source)->options &&
                         has_own_option(command, (*source)->options->name);
        if ((*source)->options && !is_hidden && !index--)
            return (*source)->options;
        if ((*source)->detailed_options && !index--)
            return (*source)->detailed_options;
    }
    return records && !index ? symbol_options : NULL;
}

const struct option_spec *command_find_option(const struct command *command, const char *name,
                                              char letter, struct suggestion *nearest)
{
    const struct option_spec *spec;
    for (size_t group = 0; (spec = command_option_group(command, group)); group++) {
        for (; spec->name; spec++) {
            if (name ? strcmp(name, spec->name) == 0 : letter == spec->letter)
                return spec;
            if (nearest)
                suggestion_offer(nearest, spec->name);
        }
    }
    return NULL;
}

static pk_error *check_choice(const struct option_spec *spec, const char *value)
{
    if (!strchr(spec->value, '|'))
        return NULL;
    AUTO_ARENA struct arena arena = {0};
    char *choices = arena_strdup(&arena, spec->value);
    TRY_ALLOC(choices);
    struct suggestion nearest = {.typed = value};
    for (const char *choice; (choice = strsep(&choices, "|"));) {
        if (strcmp(choice, value) == 0)
            return NULL;
        suggestion_offer(&nearest, choice);
    }
    return error_suggest(error_usage("--%s takes %s, not \"%s\"", spec->name, spec->value, value),
                         nearest.best, "");
}

/* Takes "--name", "--name=value", "--name value", "-x", "-xvalue" or "-x value". */
static pk_error *take_option(const struct command *command, char ***words, struct arguments *out)
{
    const char *word = *(*words)++;
    bool is_long = word[1] == '-';
    const char *start = word + 1 + is_long;
    size_t length = strcspn(start, "=");
    AUTO_ARENA struct arena arena = {0};
    const char *name = arena_copy(&arena, start, length);
    TRY_ALLOC(name);

    struct suggestion nearest = {.typed = name};
    const struct option_spec *spec = command_find_option(command, name, 0, &nearest);
    const char *value = start[length] ? start + length + 1 : NULL;
    if (!is_long) {
        /* "-output" is a slip, not -o with the value "utput". */
        if (spec)
            return error_usage("unknown option \"%s\" (did you mean \"--%s\"?)", word, name);
        spec = command_find_option(command, NULL, start[0], &nearest);
        value = start[1] ? start + 1 : NULL;
    }
    if (!spec && nearest.best)
        return error_usage("unknown option \"%s\" (did you mean \"--%s\"?)", word, nearest.best);
    if (!spec)
        return error_usage("unknown option \"%s\"", word);

    if (!spec->value && value)
        return error_usage("--%s takes no value", spec->name);
    if (option_needs_value(spec) && !value) {
        if (!**words || strcmp(**words, "--") == 0)
            return error_usage("--%s needs a value: %s", spec->name, spec->value);
        value = *(*words)++;
    }
    if (value)
        TRY(check_choice(spec, value));
    TRY_ALLOC(ARRAY_PUSH(&out->options, (struct given_option){spec, value ? value : ""}));
    return NULL;
}

/* A query from a file often starts with one, and no option looks like it. */
static bool is_sql_comment(const char *word)
{
    return strncmp(word, "-- ", 3) == 0;
}

static bool add_default(struct arguments *arguments, const struct option_spec *spec)
{
    return ARRAY_PUSH(&arguments->options,
                      (struct given_option){.spec = spec, .value = "", .is_default = true});
}

static pk_error *add_implied(const struct command *command, struct arguments *out)
{
    if (command->implied && !arguments_has(out, command->implied)) {
        const struct option_spec *spec = command_find_option(command, command->implied, 0, NULL);
        TRY_ALLOC(!spec || ARRAY_PUSH(&out->options, (struct given_option){spec, ""}));
    }
    for (const struct source *const *source = all_sources; *source; source++) {
        if ((*source)->replaces_default && arguments_first_of(out, (*source)->options))
            return NULL;
    }
    for (const struct source *const *source = all_sources; *source; source++) {
        const struct option_spec *spec = (*source)->options;
        if (command->implies_default_sources && (*source)->is_default &&
            !arguments_first_of(out, spec))
            TRY_ALLOC(add_default(out, spec));
    }
    return NULL;
}

pk_error *arguments_add_summary_sources(struct arguments *arguments)
{
    for (const struct source *const *source = all_sources; *source; source++) {
        if ((*source)->is_default
                ? !arguments_is_default(arguments, (*source)->options->name)
                : (*source)->check && arguments_first_of(arguments, (*source)->options))
            return NULL;
    }
    for (const struct source *const *source = all_sources; *source; source++) {
        if ((*source)->serves_summary && !arguments_first_of(arguments, (*source)->options))
            TRY_ALLOC(add_default(arguments, (*source)->options));
    }
    return NULL;
}

bool arguments_is_default(const struct arguments *arguments, const char *name)
{
    for (size_t i = 0; i < arguments->options.count; i++) {
        if (strcmp(arguments->options.items[i].spec->name, name) == 0)
            return arguments->options.items[i].is_default;
    }
    return false;
}

pk_error *arguments_parse(const struct command *command, char **words, struct arguments *out,
                          bool *wants_help)
{
    for (bool options_ended = false; *words;) {
        const char *word = *words;
        if (options_ended || word[0] != '-' || !word[1] || is_sql_comment(word)) {
            if (command->program == PROGRAM_IS_OPERAND ||
                (command->program == PROGRAM_AFTER_DASHES && options_ended)) {
                out->program = words;
                break;
            }
            TRY_ALLOC(ARRAY_PUSH(&out->operands, *words++));
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
            if (!*++words && command->program != PROGRAM_NEVER)
                return error_usage("a command must follow \"--\"");
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            *wants_help = true;
            break;
        } else {
            TRY(take_option(command, &words, out));
        }
    }
    const struct option_spec *joining = arguments_first_of(out, joining_options);
    out->joins = joining == joining_options;
    if (!*wants_help && arguments_has(out, "no-children") && !arguments_has(out, "pid"))
        return error_usage("--no-children is for -p PID");
    if (out->joins && (out->program || arguments_has(out, "session")))
        return error_usage("-p records a running process: give no command or --session");
    return arguments_record(out) ? add_implied(command, out) : NULL;
}

void arguments_deinit(struct arguments *arguments)
{
    ARRAY_DEINIT(&arguments->options);
    ARRAY_DEINIT(&arguments->operands);
}

const char *arguments_next(const struct arguments *arguments, const char *name, size_t *position)
{
    while (*position < arguments->options.count) {
        const struct given_option *given = &arguments->options.items[(*position)++];
        if (strcmp(given->spec->name, name) == 0)
            return given->value;
    }
    return NULL;
}

const char *arguments_value(const struct arguments *arguments, const char *name,
                            const char *fallback)
{
    const char *last = fallback;
    size_t position = 0;
    for (const char *value; (value = arguments_next(arguments, name, &position));)
        last = value;
    return last;
}

bool arguments_has(const struct arguments *arguments, const char *name)
{
    return arguments_value(arguments, name, NULL) != NULL;
}

const struct option_spec *arguments_first_of(const struct arguments *arguments,
                                             const struct option_spec *list)
{
    for (; list && list->name; list++) {
        for (size_t i = 0; i < arguments->options.count; i++) {
            if (arguments->options.items[i].spec == list)
                return list;
        }
    }
    return NULL;
}
