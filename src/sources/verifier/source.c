/* Checks of a program's memory, locks and I/O as it runs. */
#include "sources/source.h"

#include "base/linux.h"
#include "cli/core/command.h"
#include "record/abilities.h"
#include "sources/verifier/commands/verifier_options.h"
#include "sources/verifier/events.h"
#include "sources/verifier/probe/probe.h"
#include "viewer/server/routes.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

extern const struct table table_verifier_findings, table_verifier_summary, table_verifier_modules,
    table_verifier_blocks, table_verifier_faults, table_verifier_levels, table_verifier_hangs,
    table_verifier_pending, table_verifier_pool, table_verifier_requests;
extern const struct check verifier_check;
extern const struct check_output verifier_output;
extern const struct command command_verifier;

static const struct option_spec options[] = {
    {"verify", 0, "CHECKS", "run the command under the verifier, with checks such as standard"},
    {NULL},
};

static pk_error *create(const struct arguments *arguments, struct probe **out)
{
    const struct option_spec *setting = arguments_first_of(arguments, verifier_options);
    if (!arguments_has(arguments, "verify"))
        return setting ? error_usage("--%s is for --verify", setting->name) : NULL;
    CLEANUP(verifier_request_deinit) struct verifier_request request;
    TRY(verifier_request_init(&request, arguments, 0));
    return verifier_probe_create(&request.settings, verifier_request_reproduction(&request), out);
}

static pk_error *try_guard_pages(const char **remedy)
{
    size_t size = (size_t)getpagesize();
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    TRY_ALLOC(page != MAP_FAILED);
    int failure = madvise(page, size, MADV_GUARD_INSTALL) == 0 ? 0 : errno;
    munmap(page, size);
    *remedy = "use Linux 6.13 or later, or raise vm.max_map_count";
    return failure ? error_errno(failure, "MADV_GUARD_INSTALL") : NULL;
}

static pk_error *try_dispatch(const char **remedy)
{
    const int set_dispatch = 59, off = 0;
    *remedy = "use Linux 5.11 or later, on x86-64";
    return prctl(set_dispatch, off, 0L, 0L, 0L) == 0
               ? NULL
               : error_errno(errno, "PR_SET_SYSCALL_USER_DISPATCH");
}

static const struct ability abilities[] = {
    {"guard_pages", "Guard pages without limit", "the verifier guards fewer blocks",
     try_guard_pages},
    {"traps", "Traps around heap blocks",
     "the verifier finds a stray read by the program's own code only if it reaches a guard page",
     try_dispatch},
    {NULL},
};

const struct source source_verifier = {
    .name = "verifier",
    .summary = "Checks of a program's memory, locks and I/O as it runs.",
    .options = options,
    .detailed_options = verifier_options,
    .create_probe = create,
    .recorder_provider = PK_VERIFIER_PROVIDER,
    .abilities = abilities,
    .tables = LIST_OF(table, &table_verifier_findings, &table_verifier_summary,
                      &table_verifier_modules, &table_verifier_blocks, &table_verifier_faults,
                      &table_verifier_levels, &table_verifier_hangs, &table_verifier_pending,
                      &table_verifier_pool, &table_verifier_requests),
    .check = &verifier_check,
    .check_output = &verifier_output,
    .commands = LIST_OF(command, &command_verifier),
    .routes = (const struct route[]){{"verifier", ROUTE_TRACE, .source = "verifier"}, {NULL}},
    .tab = "sources/verifier/page/verifier_tab.js",
};
