/* Lists and parses the options that choose and describe events. */
#include "cli/core/input_settings.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "cli/core/console.h"
#include "cli/core/input.h"
#include "trace/wpp/search.h"

#include <sys/stat.h>

const struct option_spec input_options[] = {
    {"from", 0, "TIME",
     "skip what is earlier: an offset from the start (1.5s) or an ISO 8601 time"},
    {"to", 0, "TIME", "skip what is later"},
    {"where", 0, "EXPR",
     "keep the events that match, such as 'level <= 3 && fields.path ~ \"/api/*\"'; if repeated, "
     "all must match"},
    {"manifest", 0, "FILE",
     "a manifest or a .tmf file, or a folder of them, for events whose trace has no schema; may be "
     "repeated"},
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

/* A file that is named must hold some format. Its other faults are told when it is used. */
static pk_error *check_formats(const char *path)
{
    CLEANUP(wpp_formats_deinit) struct wpp_formats formats = {0};
    pk_error *error = wpp_formats_add_file(&formats, path);
    if (!formats.all.count)
        return error ?: error_new("%s: it has no WPP formats; a public PDB has lost them", path);
    error_destroy(error);
    return NULL;
}

/* WPP's formats are found as symbols are, so a path that has some joins those of --symbols. */
static pk_error *add_manifest(struct input_settings *settings, const char *path)
{
    if (!wpp_path_has_formats(path))
        return manifest_set_add(&settings->manifests, path);
    struct symbolizer_options *symbols = &settings->symbols;
    const char **paths = ARENA_NEW(&settings->arena, const char *, symbols->path_count + 1);
    TRY_ALLOC(paths);
    paths[0] = path;
    memcpy(paths + 1, symbols->paths, symbols->path_count++ * sizeof *paths);
    symbols->paths = paths;
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
        return check_formats(path);
    pk_error *error = manifest_set_add(&settings->manifests, path);
    if (error && error->kind == ERROR_KIND_NO_MEMORY)
        return error;
    error_destroy(error); /* that the folder has no manifest */
    return NULL;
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
        TRY(add_manifest(settings, path));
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
