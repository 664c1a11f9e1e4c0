/* The root of the command table. */
#include "cli/commands/commands.h"

/* clang-format off */
static const struct command *const commands[] = {
    &command_record,
    &command_session,
    &command_info,
    &command_dump,
    &command_report,
    &command_view,
    &command_leaks,
    &command_refs,
    &command_verifier,
    &command_export,
    &command_sql,
    &command_manifest,
    &command_log,
    &command_mc,
    &command_wevtutil,
    &command_logman,
    &command_tracerpt,
    &command_xperf,
    &command_doctor,
    &command_complete,
    &command_man_pages,
    NULL,
};
/* clang-format on */

const struct command command_pikes = {
    .name = "pikes",
    .summary = "Trace, profile and check C and C++ programs, and read traces from Windows.",
    .subcommands = commands,
    .details =
        "\"pikes COMMAND --help\" explains a command. \"pikes --version\" gives the version.\n",
};
