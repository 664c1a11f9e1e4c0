/* pikes manifest: the group of commands that work on manifests. */
#include "cli/commands/commands.h"

static const struct command *const subcommands[] = {
    &command_manifest_new,     &command_manifest_edit,
    &command_manifest_check,   &command_manifest_compile,
    &command_manifest_install, &command_manifest_uninstall,
    &command_manifest_list,    NULL,
};

const struct command command_manifest = {
    .name = "manifest",
    .summary = "Work with instrumentation manifests, which describe a program's events.",
    .subcommands = subcommands,
};
