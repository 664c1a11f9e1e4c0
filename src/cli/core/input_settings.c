/* Lists and parses the options that choose and describe events. */
#include "cli/core/input_settings.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "cli/core/console.h"
#include "cli/core/input.h"

const struct option_spec input_options[] = {
    {"from", 0, "TIME",
     "skip what is earlier: an offset from the start (1.5s) or an ISO 8601 time"},
    {"to", 0, "TIME", "skip what is later"},
    {"where", 0, "EXPR",
     "keep the events that match, such as 'level <= 3 && fields.path ~ \"/api/*\"'; if repeated, "
     "all must match"},
    {"manifest", 0, "FILE",
     "a manifest, or a folder of them, for events whose trace has no schema; may be repeated"},
    {"strict", 0, NULL, "fail if a trace is damaged"},
    {NULL},
};

static pk_error *parse_bound(const struct arguments *arguments, const char *name, struct bound *out)
{
    const char *text = arguments_value(arguments, name, NULL);
    if (!text || timestamp_parse(text, &out->value))
        return NULL;
    out->is_offset = parse_duration(text, &out->value);
    if (out->is_offset)
        return NULL;
    return error_usage("--%s takes an offset such as 1.5s or a time such as 2026-01-02T03:04:05Z, "
                       "not \"%s\"",
                       name, text);
}

static void resolve_bound(struct bound *bound, int64_t start)
{
    if (bound->is_offset && __builtin_add_overflow(bound->value, start, &bound->value))
        bound->value = INT64_MAX;
}

pk_error *input_settings_init(struct input_settings *settings, const struct arguments *arguments)
{
    settings->strict = arguments_has(arguments, "strict");
    TRY(symbol_options_read(arguments, &settings->arena, &settings->symbols));
    settings->from.value = INT64_MIN;
    settings->to.value = INT64_MAX;
    TRY(parse_bound(arguments, "from", &settings->from));
    TRY(parse_bound(arguments, "to", &settings->to));
    if (settings->from.is_offset == settings->to.is_offset &&
        settings->from.value > settings->to.value)
        return error_usage("--from is later than --to");

    size_t position = 0;
    for (const char *text; (text = arguments_next(arguments, "where", &position));) {
        TRY_ALLOC(ARRAY_PUSH(&settings->filters, NULL));
        TRY(error_prefix(filter_create(text, &settings->filters.items[settings->filters.count - 1]),
                         "--where"));
    }
    settings->manifests =
        (struct manifest_set){.uses_installed = true, .warnings = console_warnings};
    position = 0;
    for (const char *path; (path = arguments_next(arguments, "manifest", &position));)
        TRY(manifest_set_add(&settings->manifests, path));
    return NULL;
}

void input_settings_deinit(struct input_settings *settings)
{
    for (size_t i = 0; i < settings->filters.count; i++)
        filter_destroy(settings->filters.items[i]);
    ARRAY_DEINIT(&settings->filters);
    manifest_set_deinit(&settings->manifests);
    arena_deinit(&settings->arena);
}

void input_settings_resolve(struct input_settings *settings, int64_t start)
{
    resolve_bound(&settings->from, start);
    resolve_bound(&settings->to, start);
}
