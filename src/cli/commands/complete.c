/*
 * pikes complete: what the shells' completion scripts call. The first line says what else to offer:
 * "files", "nothing", or "command N" if a program's name is word N. Each later one is a word, a tab
 * and its description.
 */
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/core/help.h"
#include "query/table/table.h"

#include <stdio.h>
#include <string.h>

static void offer(const char *typed, const char *prefix, const char *word, size_t length,
                  const char *help)
{
    char whole[128];
    snprintf(whole, sizeof whole, "%s%.*s", prefix, (int)length, word);
    if (starts_with(whole, typed))
        printf("%s\t%.*s\n", whole, (int)strcspn(help, ";\n"), help);
}

static void offer_subcommands(const struct command *command, const char *typed, bool with_topics)
{
    puts("nothing");
    for (const struct command *const *sub = command->subcommands; *sub; sub++) {
        if (!(*sub)->is_hidden)
            offer(typed, "", (*sub)->name, strlen((*sub)->name), (*sub)->summary);
    }
    for (const struct source *const *source = all_sources; with_topics && *source; source++) {
        if (help_needs_topic(*source))
            offer(typed, "", (*source)->name, strlen((*source)->name), (*source)->summary);
    }
}

static void offer_options(const struct command *command, const char *typed)
{
    puts("nothing");
    const struct option_spec *spec;
    for (size_t group = 0; (spec = command_option_group(command, group)); group++) {
        for (; spec->name; spec++)
            offer(typed, "--", spec->name, strlen(spec->name), spec->help);
    }
    offer(typed, "--", "help", strlen("help"), "explain this command");
}

static bool is_path(const char *value)
{
    static const char *const words[] = {"FILE", "FOLDER", "PATH", "OUT", "BASE"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strstr(value, words[i]))
            return true;
    }
    return false;
}

/* `prefix` is what the shell keeps in the same word, such as "--format=". */
static void offer_values(const struct option_spec *spec, const char *prefix, const char *typed)
{
    puts(is_path(spec->value) ? "files" : "nothing");
    bool is_table = strcmp(spec->value, "TABLE") == 0;
    for (const struct table *const *table = all_tables; is_table && *table; table++)
        offer(typed, prefix, (*table)->name, strlen((*table)->name), (*table)->summary);
    if (!strchr(spec->value, '|'))
        return;
    for (const char *at = spec->value; *at; at += *at == '|') {
        size_t length = strcspn(at, "|");
        offer(typed, prefix, at, length, "");
        at += length;
    }
}

/* NULL unless the word is an option that takes the next word as its value. */
static const struct option_spec *option_before_value(const struct command *command,
                                                     const char *word)
{
    if (*word != '-' || !word[1] || (word[1] != '-' && word[2]))
        return NULL;
    const struct option_spec *spec =
        command_find_option(command, word[1] == '-' ? word + 2 : NULL, word[1], NULL);
    return spec && option_needs_value(spec) ? spec : NULL;
}

/* Offers options, or after "--name=" that option's values. */
static void offer_after_dash(const struct command *command, const char *typed)
{
    char prefix[64], name[sizeof prefix];
    int length = (int)strcspn(typed, "=");
    snprintf(name, sizeof name, "%.*s", length, typed);
    snprintf(prefix, sizeof prefix, "%.*s=", length, typed);
    const struct option_spec *spec = typed[length] ? option_before_value(command, name) : NULL;
    if (spec)
        offer_values(spec, prefix, typed);
    else
        offer_options(command, typed);
}

/* bash makes words of these, so that "--cpu=19" comes as three. */
static bool is_joint(const char *word)
{
    return *word && !word[strspn(word, "=:")];
}

/* The last word is the one being typed, and may be empty. */
static pk_error *run(char **words, int *status)
{
    (void)status;
    const struct command *command = &command_pikes;
    const struct option_spec *pending = NULL;
    size_t index = 0;
    if (!*words)
        return error_usage("give the words to complete");
    for (; words[index + 1]; index++) {
        const char *word = words[index];
        if (is_joint(word)) {
            static const struct option_spec rest = {.value = ""};
            pending = pending ? pending : &rest;
            continue;
        }
        bool is_dashes = !pending && strcmp(word, "--") == 0;
        if (is_dashes ? command->program != PROGRAM_NEVER
                      : !pending && *word != '-' && command->program == PROGRAM_IS_OPERAND) {
            printf("command %zu\n", index + 1 + is_dashes);
            return NULL;
        }
        pending = pending ? NULL : option_before_value(command, word);
        const struct command *sub = subcommand_named(command, word);
        command = sub ? sub : command;
    }
    if (pending)
        offer_values(pending, "", is_joint(words[index]) ? "" : words[index]);
    else if (command->subcommands)
        offer_subcommands(command, words[index], command == &command_pikes && index);
    else if (*words[index] == '-' && !command->run_raw)
        offer_after_dash(command, words[index]);
    else
        puts("files");
    return NULL;
}

const struct command command_complete = {
    .name = "complete",
    .summary = "Complete the last of the words, for a shell.",
    .operands = "WORD...",
    .is_hidden = true,
    .run_raw = run,
};
