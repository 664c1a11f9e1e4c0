/* pikes manifest: the group of commands, how they print problems, and "manifest edit". */
#include "cli/commands/manifest.h"

#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/serving.h"
#include "viewer/editor/editor.h"

void manifest_print_problems(const struct manifest *manifest)
{
    for (size_t i = 0; i < manifest->problem_count; i++) {
        const struct manifest_problem *problem = &manifest->problems[i];
        console_line("%s:%u: %s%s", manifest->path, problem->line,
                     problem->is_error ? "" : "warning: ", problem->message);
    }
}

static pk_error *edit(const struct arguments *arguments, int *status)
{
    (void)status;
    if (arguments->operands.count != 1)
        return error_usage("give one manifest, such as MyApp.man");
    CLEANUP(viewer_deinit) struct viewer viewer;
    viewer_init(&viewer);
    const struct draft *draft;
    TRY(editor_open(&viewer, arguments->operands.items[0], &draft));
    if (!draft->has_file)
        console_note("%s does not exist; saving will create it", draft->path);
    TRY(serving_run(arguments, &viewer, "", NULL));
    if (draft_is_changed(draft))
        console_warning("the last changes to %s were not saved", draft->path);
    return NULL;
}

static const struct command command_manifest_edit = {
    .name = "edit",
    .summary = "Edit a manifest in a browser, and watch its events live.",
    .operands = "FILE",
    .details = "A FILE that does not exist starts as `pikes manifest new` would make it.\n"
               "It prints its address, which holds a secret, and serves on 127.0.0.1 until "
               "Ctrl-C.\n",
    .options = {serving_options},
    .run = edit,
};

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
