/* --verify */
#include "sources/source.h"
#include "sources/verifier/commands/verifier_options.h"
#include "record/verifier/probe.h"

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

const struct probe_kind probe_verifier = {options, create};
