/* Prints a command's help from the command table. */
#include "cli/core/help.h"

#include "cli/commands/commands.h"
#include "cli/core/symbols.h"

#include <stdio.h>
#include <string.h>

enum {
    HELP_COLUMN = 28,
    LINE_WIDTH = 100
};

struct command help_topic(const struct source *source)
{
    return (struct command){
        .name = source->name,
        .summary = source->summary,
        .operands = "-- COMMAND [ARGUMENT...]",
        .details = "These options work on every command that records, such as report and leaks.\n",
        .options = {source->options},
    };
}

bool help_needs_topic(const struct source *source)
{
    return source->options && !subcommand_named(&command_pikes, source->name);
}

static bool is_detailed(const struct option_spec *group)
{
    for (const struct source *const *source = all_sources; *source; source++) {
        if (group == (*source)->detailed_options)
            return true;
    }
    return false;
}

const struct option_spec *help_option_group(const struct command *command, size_t index)
{
    const struct option_spec *group;
    for (size_t i = 0; (group = command_option_group(command, i)); i++) {
        if (!is_detailed(group) && !index--)
            return group;
    }
    const struct source *source = source_named(command->name);
    if (source && !command->options[0] && !index--)
        return source->options;
    return source && !index ? source->detailed_options : NULL;
}

/* Continues a line that has `column` characters on it, wrapping under HELP_COLUMN. */
static void print_beside(int column, const char *text)
{
    if (column + 2 > HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    while (*text) {
        int length = (int)strlen(text);
        if (length > LINE_WIDTH - HELP_COLUMN) {
            const char *space = memrchr(text, ' ', LINE_WIDTH - HELP_COLUMN);
            length = space ? (int)(space - text) : length;
        }
        printf("%*s%.*s\n", HELP_COLUMN - column, "", length, text);
        text += length + (text[length] == ' ');
        column = 0;
    }
}

static void print_option(const struct option_spec *spec)
{
    int column = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
    column += printf("--%s", spec->name);
    if (spec->value)
        column += printf("%s%s", option_needs_value(spec) ? " " : "", spec->value);
    print_beside(column, spec->help);
}

static void print_sources(void)
{
    printf(
        "\nSources that a recording can have; \"pikes help SOURCE\" gives the options of each:\n");
    for (const struct source *const *source = all_sources; *source; source++) {
        if ((*source)->options)
            printf("  %-12s%s\n", (*source)->name, (*source)->summary);
    }
}

static void print_sources_heading(void)
{
    printf("\nWhat to record beside the program's own events (more options: pikes help");
    char separator = ' ';
    for (const struct source *const *source = all_sources; *source; source++) {
        if ((*source)->detailed_options) {
            printf("%c%s", separator, (*source)->name);
            separator = '|';
        }
    }
    printf("):\n");
}

static void print_options(const struct command *command)
{
    const struct option_spec *spec;
    for (size_t group = 0; (spec = help_option_group(command, group)); group++) {
        if (is_detailed(spec))
            printf("\nDetailed options:\n");
        else if (!group)
            printf("\nOptions:\n");
        else if (spec == all_sources[0]->options)
            print_sources_heading();
        else if (spec == symbol_options)
            putchar('\n');
        for (; spec->name; spec++)
            print_option(spec);
    }
}

void command_print_help(const struct command *command, const char *path)
{
    printf("%s\n\nUsage: %s%s %s\n", command->summary, path,
           command->options[0] ? " [OPTIONS]" : "",
           command->subcommands ? "COMMAND ..." : command->operands);
    if (command->subcommands) {
        printf("\nCommands:\n");
        for (const struct command *const *sub = command->subcommands; *sub; sub++) {
            if (!(*sub)->is_hidden)
                printf("  %-12s%s\n", (*sub)->name, (*sub)->summary);
        }
    }
    if (command == &command_pikes)
        print_sources();
    print_options(command);
    if (command->details)
        printf("\n%s", command->details);
}
