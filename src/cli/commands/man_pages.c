/* pikes man-pages: writes a manual page for each command in the command table. */
#include "base/arena.h"
#include "base/buffer.h"
#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/core/help.h"

static const char root_sections[] =
    ".SH EXIT STATUS\n"
    ".TP\n0\nDone. A damaged trace gives its readable part and a warning.\n"
    ".TP\n1\nIt could not be done. The message names the file, place and cause.\n"
    ".TP\n2\nWrong usage.\n"
    ".TP\n3\nIt ran, and found a defect in the program: a leak, an imbalance or a finding.\n"
    ".TP\n4\nNothing was found, but part of what was asked was not checked.\n";

/* On one line, with nothing that roff would act on. */
static void append_text(struct buffer *out, const char *text, size_t length)
{
    if (length && (*text == '.' || *text == '\''))
        buffer_append_string(out, "\\&");
    for (const char *at = text; at < text + length; at++) {
        const char *escape = *at == '\\'   ? "\\e"
                             : *at == '-'  ? "\\-"
                             : *at == '\'' ? "\\(aq"
                                           : NULL;
        buffer_append(out, escape ? escape : at, escape ? strlen(escape) : 1);
    }
}

static void append_line(struct buffer *out, const char *before, const char *text, const char *after)
{
    buffer_append_string(out, before);
    append_text(out, text, strlen(text));
    buffer_append_string(out, after);
}

/* Help is laid out for a terminal: indented lines keep their shape, and the others are filled. */
static void append_details(struct buffer *out, const char *details)
{
    bool is_literal = false, needs_break = false;
    for (const char *line = details; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        if (length && is_literal != (*line == ' '))
            buffer_append_string(out, (is_literal = !is_literal) ? ".nf\n" : ".fi\n");
        if (length) {
            buffer_append_string(out, needs_break ? ".sp\n" : "");
            append_text(out, line, length);
            buffer_append_byte(out, '\n');
        }
        needs_break = !length;
        line += length;
    }
    buffer_append_string(out, is_literal ? ".fi\n" : "");
}

static void append_options(struct buffer *out, const struct command *command)
{
    const struct option_spec *spec;
    for (size_t group = 0; (spec = help_option_group(command, group)); group++) {
        buffer_append_string(out, group ? "" : ".SH OPTIONS\n");
        for (; spec->name; spec++) {
            buffer_append_string(out, ".TP\n");
            if (spec->letter)
                buffer_printf(out, "\\fB\\-%c\\fR, ", spec->letter);
            append_line(out, "\\fB\\-\\-", spec->name, "\\fR");
            if (spec->value)
                append_line(out, option_needs_value(spec) ? " \\fI" : "\\fI", spec->value, "\\fR");
            append_line(out, "\n", spec->help, "\n");
        }
    }
}

static void append_link(struct buffer *out, const char *parent, const char *name,
                        const char *summary)
{
    append_line(out, ".TP\n\\fB", parent, "\\-");
    append_line(out, "", name, "\\fR(1)\n");
    append_line(out, "", summary, "\n");
}

/* `name` is the page's, and `words` the same with spaces. */
static void append_page(struct buffer *out, const struct command *command, const char *name,
                        const char *words)
{
    buffer_printf(out, ".TH \"%s\" 1 \"\" \"pikes " PIKES_VERSION "\"\n.nh\n.ad l\n", name);
    append_line(out, ".SH NAME\n", name, " \\- ");
    append_line(out, "", command->summary, "\n");
    append_line(out, ".SH SYNOPSIS\n\\fB", words, command->options[0] ? "\\fR [OPTIONS]" : "\\fR");
    const char *operands = command->subcommands ? "COMMAND ..." : command->operands;
    append_line(out, *operands ? " " : "", operands, "\n");
    if (command->details) {
        buffer_append_string(out, ".SH DESCRIPTION\n");
        append_details(out, command->details);
    }
    append_options(out, command);
    buffer_append_string(out, command->subcommands ? ".SH COMMANDS\n" : "");
    for (const struct command *const *sub = command->subcommands; sub && *sub; sub++) {
        if (!(*sub)->is_hidden)
            append_link(out, name, (*sub)->name, (*sub)->summary);
    }
    if (command != &command_pikes) {
        buffer_append_string(out, ".SH SEE ALSO\n\\fBpikes\\fR(1)\n");
        return;
    }
    buffer_append_string(out, ".SH SOURCES\n");
    for (const struct source *const *source = all_sources; *source; source++) {
        if ((*source)->options)
            append_link(out, name, (*source)->name, (*source)->summary);
    }
    buffer_append_string(out, root_sections);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the command table */
static pk_error *write_pages(const struct command *command, const char *folder, const char *name,
                             const char *words)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer page = {0};
    append_page(&page, command, name, words);
    TRY(buffer_check(&page));
    const char *path = arena_printf(&arena, "%s/%s.1", folder, name);
    TRY_ALLOC(path);
    TRY(file_replace(path, buffer_bytes(&page)));
    for (const struct command *const *sub = command->subcommands; sub && *sub; sub++) {
        const char *sub_name = arena_printf(&arena, "%s-%s", name, (*sub)->name);
        const char *sub_words = arena_printf(&arena, "%s %s", words, (*sub)->name);
        TRY_ALLOC(sub_name && sub_words);
        if (!(*sub)->is_hidden)
            TRY(write_pages(*sub, folder, sub_name, sub_words));
    }
    return NULL;
}

static pk_error *run(const struct arguments *arguments, int *status)
{
    (void)status;
    if (arguments->operands.count != 1)
        return error_usage("name one folder for the pages");
    const char *folder = arguments->operands.items[0];
    AUTO_ARENA struct arena arena = {0};
    for (const struct source *const *source = all_sources; *source; source++) {
        struct command topic = help_topic(*source);
        const char *name = arena_printf(&arena, "pikes-%s", topic.name);
        TRY_ALLOC(name);
        TRY(help_needs_topic(*source) ? write_pages(&topic, folder, name, TOPIC_PATH) : NULL);
    }
    return write_pages(&command_pikes, folder, "pikes", "pikes");
}

const struct command command_man_pages = {
    .name = "man-pages",
    .summary = "Write the manual pages into a folder.",
    .operands = "FOLDER",
    .is_hidden = true,
    .run = run,
};
