/* What --help and the manual pages show. A source's detailed options are only under its topic. */
#pragma once

#include "cli/core/command.h"
#include "sources/source.h"

/*
 * A source's topic is the command that has its name. For a source without one, this stands in. It
 * cannot be run, and its usage line starts with TOPIC_PATH.
 */
struct command help_topic(const struct source *source);
bool help_needs_topic(const struct source *source);
#define TOPIC_PATH "pikes record"

/* Like command_option_group, for the options that are shown. */
const struct option_spec *help_option_group(const struct command *command, size_t index);

/* `path` is the words that lead to the command: "pikes manifest check". */
void command_print_help(const struct command *command, const char *path);
