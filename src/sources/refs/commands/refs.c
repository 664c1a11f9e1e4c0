/* pikes refs: its subcommands and their options. */
#include "cli/commands/commands.h"
#include "cli/core/judging.h"
#include "cli/core/live.h"
#include "cli/core/recording.h"
#include "sources/refs/commands/refs_run.h"
#include "cli/core/report_file.h"

static const struct option_spec format_options[] = {
    {"format", 0, "text|json", "text (the default) or JSON"},
    {NULL},
};

static const struct option_spec object_options[] = {
    {"object", 0, "OBJECT", "an address, or a class and a serial: Widget:3"},
    {NULL},
};

static const struct option_spec tree_options[] = {
    {"ignore-balanced", 0, NULL, "leave out subtrees whose balance is 0"},
    {"exclude", 0, "FILE", "leave out every stack with a function that the file lists"},
    {"comptrs", 0, "FILE", "subtract what the smart pointers in this log did"},
    {"ignore-holders", 0, NULL, "the same, for the smart pointers in the input itself"},
    {"collapse-to-method", 0, NULL, "one node for a function, whatever the line"},
    {"collapse-to-class", 0, NULL, "one node for a class, whatever the method"},
    {"prune-depth", 0, "N", "show N levels, the root included"},
    {"subtree-size", 0, "N", "print branches of more than N nodes apart"},
    {"reverse", 0, NULL, "start from the innermost frames"},
    {"old-style", 0, NULL, "has no effect: this is the only style"},
    {NULL},
};

static const struct option_spec blame_options[] = {
    {"exclude", 0, "FILE",
     "references taken under a function that the file lists are meant to stay"},
    {"comptrs", 0, "FILE", "a log of what smart pointers did"},
    {NULL},
};

#define REFS_COMMAND(word, ...)                                                      \
    .name = #word, .operands = "[FILE...] | --session NAME | -- COMMAND",            \
    .options = {__VA_ARGS__, judging_options, input_options, live_input_options, report_file_options, \
                recording_options},                                                  \
    .program = PROGRAM_AFTER_DASHES, .implied = "refs", .run = refs_run_##word

static const struct command blame = {
    REFS_COMMAND(blame, object_options, blame_options, format_options),
    .summary = "Name the AddRef that was never released, or the Release too many.",
    .details =
        "It pairs calls by holder, by scope, and by what balanced objects of the same class show,\n"
        "so give it all the objects of a class. An object at fault is a defect.\n" STATUS_HELP "\n"
        "Examples:\n"
        "  pikes refs blame --refs Widget -- ./app\n"
        "  pikes refs blame refcounts.log comptrs.log\n",
};

static const struct command leakers = {
    REFS_COMMAND(leakers, object_options, format_options),
    .summary = "List the objects that were never destroyed.",
};

static const struct command filter = {
    REFS_COMMAND(filter, object_options, format_options),
    .summary = "Write one object's records as a Firefox log.",
};

static const struct command tree = {
    REFS_COMMAND(tree, object_options, tree_options, format_options),
    .summary = "Show one object's call tree, with AddRefs less Releases at each node.",
    .details = "Without --object it shows the last object that leaked.\n",
};

static const struct command comptrs = {
    REFS_COMMAND(comptrs, object_options, format_options),
    .summary = "List the smart pointers that took a reference and never let go.",
};

static const struct command bloat = {
    REFS_COMMAND(bloat, format_options),
    .summary = "Count the objects of each class that were created and are still alive.",
};

static const struct command *const subcommands[] = {&blame,   &leakers, &filter, &tree,
                                                    &comptrs, &bloat,   NULL};

const struct command command_refs = {
    .name = "refs",
    .summary = "Find out why a reference-counted object leaked.",
    .subcommands = subcommands,
    .details = "Each reads traces or Firefox's text logs. \"-\" is standard input.\n",
};
