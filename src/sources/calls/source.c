/* The calls of any function, and the static probes that programs carry. Both need no rebuild. */
#include "sources/source.h"

#include "cli/core/command.h"
#include "record/rule.h"
#include "sources/calls/events.h"
#include "sources/calls/probe/probe.h"

#include <strings.h>

static const struct option_spec options[] = {
    {"calls", 0, "FUNCTIONS", "time each call of these, as in 'parse_*,handle(id,path)'"},
    {NULL},
};

static const struct option_spec detailed_options[] = {
    {"usdt", 0, "PROBES",
     "with --provider usdt:NAME, only these probes, as in 'query__*(arg0:string)'"},
    {NULL},
};

static pk_error *read_list(const struct arguments *arguments, const char *option,
                           struct arena *arena, wish_list *out)
{
    size_t position = 0;
    for (const char *text; (text = arguments_next(arguments, option + strlen("--"), &position));)
        TRY(wishes_parse(option, text, arena, out));
    return NULL;
}

static pk_error *create_probe(const struct arguments *arguments, struct probe **out)
{
    CLEANUP(call_wishes_deinit) struct call_wishes wishes = {0};
    TRY(read_list(arguments, "--calls", &wishes.arena, &wishes.functions));
    TRY(read_list(arguments, "--usdt", &wishes.arena, &wishes.probes));
    size_t position = 0;
    for (const char *text; (text = arguments_next(arguments, "provider", &position));) {
        struct pk_rule rule;
        if (strncasecmp(text, PK_USDT_PREFIX, strlen(PK_USDT_PREFIX)) != 0)
            continue;
        TRY(rule_parse(text, &rule));
        memcpy(rule.pattern, PK_USDT_PREFIX, strlen(PK_USDT_PREFIX));
        TRY(wishes_parse("--provider", rule.pattern, &wishes.arena, &wishes.providers));
    }
    if (wishes.probes.count && !wishes.providers.count)
        return error_usage("--usdt is for --provider usdt:NAME");
    return wishes.functions.count || wishes.providers.count ? calls_probe_create(&wishes, out)
                                                            : NULL;
}

const struct source source_calls = {
    .name = "calls",
    .summary = "Each call of the functions that you name, as a region; and static probes (USDT).",
    .options = options,
    .detailed_options = detailed_options,
    .create_probe = create_probe,
    .is_profile = true,
};
