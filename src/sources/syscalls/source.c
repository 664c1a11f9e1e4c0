/* System calls, and the I/O that they do. */
#include "sources/source.h"

#include "cli/core/command.h"
#include "sources/syscalls/events.h"
#include "sources/syscalls/output/line.h"
#include "sources/syscalls/probe/choice.h"
#include "sources/syscalls/probe/probe.h"
#include "sources/syscalls/probe/whole_system.h"

extern const struct table table_syscalls, table_io;

static const struct option_spec options[] = {
    {"syscalls", 0, "[=CALLS]",
     "record system calls; CALLS are names, patterns or the groups io, file and network"},
    {NULL},
};

static pk_error *create_probe(const struct arguments *arguments, struct probe **out)
{
    if (!arguments_has(arguments, "syscalls"))
        return NULL;
    struct pk_call_set chosen;
    TRY(calls_choose(arguments_value(arguments, "syscalls", ""), &chosen));
    if (arguments_has(arguments, "all"))
        return whole_system_probe_create(&chosen, arguments_value(arguments, "cgroup", NULL), out);
    return syscalls_probe_create(&chosen, out);
}

const struct source source_syscalls = {
    .name = "syscalls",
    .summary = "Each system call, with its file or peer, bytes, error, duration and stack.",
    .options = options,
    .create_probe = create_probe,
    .is_profile = true,
    .tables = LIST_OF(table, &table_syscalls, &table_io),
    .line_provider = PK_SYSCALLS_PROVIDER,
    .append_line = system_call_append_line,
};
