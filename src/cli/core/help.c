/* Prints a command's help from the command table. */
#include "cli/core/command.h"
#include "sources/source.h"

#include <stdio.h>
#include <string.h>

enum {
    HELP_COLUMN = 28,
    LINE_WIDTH = 100
};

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
    if (command->options[0])
        printf("\nOptions:\n");
    const struct option_spec *spec;
    for (size_t group = 0; (spec = command_option_group(command, group)); group++) {
        if (spec == all_sources[0]->options)
            printf("\nWhat to record beside the program's own events:\n");
        else if (group >= OPTION_GROUPS || !command->options[group])
            putchar('\n');
        for (; spec->name; spec++)
            print_option(spec);
    }
    if (command->details)
        printf("\n%s", command->details);
}
