/* Checks of a program's memory, locks and I/O as it runs. */
#include "sources/source.h"

#include "cli/core/command.h"
#include "record/verifier/probe.h"
#include "sources/verifier/commands/verifier_options.h"
#include "viewer/server/routes.h"

extern const struct table table_verifier_findings, table_verifier_summary, table_verifier_modules,
    table_verifier_blocks, table_verifier_faults, table_verifier_levels, table_verifier_hangs,
    table_verifier_pending, table_verifier_pool, table_verifier_requests;
extern const struct command command_verifier;
extern const struct route verifier_routes[];

static const struct option_spec options[] = {
    {"verify", 0, "CHECKS",
     "run the command under the verifier, with checks such as standard; see pikes verifier --help"},
    {NULL},
};

/* Another command may have an option of the same name. */
static pk_error *refuse_settings(const struct arguments *arguments)
{
    for (size_t i = 0; i < arguments->options.count; i++) {
        for (const struct option_spec *spec = verifier_options; spec->name; spec++) {
            if (arguments->options.items[i].spec == spec)
                return error_usage("--%s is for --verify", spec->name);
        }
    }
    return NULL;
}

static pk_error *create(const struct arguments *arguments, struct probe **out)
{
    if (!arguments_has(arguments, "verify"))
        return refuse_settings(arguments);
    CLEANUP(verifier_request_deinit) struct verifier_request request;
    TRY(verifier_request_init(&request, arguments, 0));
    return verifier_probe_create(&request.settings, verifier_request_reproduction(&request), out);
}

const struct source source_verifier = {
    .name = "verifier",
    .summary = "Checks of a program's memory, locks and I/O as it runs.",
    .options = options,
    .create_probe = create,
    .tables = LIST_OF(table, &table_verifier_findings, &table_verifier_summary,
                      &table_verifier_modules, &table_verifier_blocks, &table_verifier_faults,
                      &table_verifier_levels, &table_verifier_hangs, &table_verifier_pending,
                      &table_verifier_pool, &table_verifier_requests),
    .commands = LIST_OF(command, &command_verifier),
    .routes = verifier_routes,
};
