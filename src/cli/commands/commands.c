/* The root of the command table. */
#include "cli/commands/commands.h"

#include "sources/source.h"

#include <assert.h>

enum {
    MOST_COMMANDS = 64
};

static const struct command *commands[MOST_COMMANDS + 1];

static size_t append(size_t count, const struct command *const *more)
{
    for (; more && *more; more++) {
        assert(count < MOST_COMMANDS);
        commands[count++] = *more;
    }
    return count;
}

__attribute__((constructor)) static void gather_commands(void)
{
    size_t count = append(0, LIST_OF(command, &command_record, &command_session, &command_info,
                                     &command_dump, &command_report, &command_view));
    for (const struct source *const *source = all_sources; *source; source++)
        count = append(count, (*source)->commands);
    append(count, LIST_OF(command, &command_export, &command_sql, &command_manifest, &command_log,
                          &command_mc, &command_wevtutil, &command_logman, &command_tracerpt,
                          &command_tracefmt, &command_xperf, &command_doctor, &command_complete,
                          &command_man_pages));
}

const struct command command_pikes = {
    .name = "pikes",
    .summary = "Trace, profile and check C and C++ programs, and read traces from Windows.",
    .subcommands = commands,
    .details =
        "\"pikes COMMAND --help\" explains a command. \"pikes --version\" gives the version.\n",
};
