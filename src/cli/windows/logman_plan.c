/* Turns logman's flags into a session's settings. */
#include "cli/windows/logman.h"

#include "base/cleanup.h"
#include "base/guid.h"
#include "base/text.h"
#include "cli/core/console.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

const struct windows_flag logman_flags[] = {
    [LOGMAN_NAME] = {"n", LOGMAN_NAME, 1, 1},
    {"ets", LOGMAN_ETS},
    {"y", LOGMAN_YES},
    {"fd", LOGMAN_FLUSH},
    {"pid", LOGMAN_PID, 1, 1},
    {"p", LOGMAN_PROVIDER, 1, 3, NEGATED_WITH_VALUES},
    {"pf", LOGMAN_PROVIDER_FILE, 1, 1},
    {"o", LOGMAN_OUTPUT, 1, 1},
    {"ow", LOGMAN_OVERWRITE, 0, 0, NEGATED_BARE},
    {"rt", LOGMAN_REALTIME, 0, 0, NEGATED_BARE},
    {"max", LOGMAN_MAX, 1, 1, NEGATED_BARE},
    {"f", LOGMAN_FORMAT, 1, 1},
    {"mode", LOGMAN_MODE, 1, 4},
    {"cnf", LOGMAN_NEW_FILE, 0, 1, NEGATED_BARE},
    {"bs", LOGMAN_BUFFER_SIZE, 1, 1},
    {"nb", LOGMAN_BUFFERS, 2, 2},
    {"ft", LOGMAN_FLUSH_TIMER, 1, 1},
    {"ct", LOGMAN_CLOCK, 1, 1},
    {"v", LOGMAN_VERSION, 0, 1, NEGATED_BARE},
    {"name", LOGMAN_NAME, 1, 1},
    {NULL},
};

/* The bits are those of Windows' LogFileMode. */
static const struct mode {
    const char *name;
    uint64_t bit;
    enum session_storage storage; /* STORAGE_NONE stands for real time */
} modes[] = {
    {"sequential", 0x1, STORAGE_FILE},  {"circular", 0x2, STORAGE_CIRCULAR},
    {"newfile", 0x8, STORAGE_NEW_FILE}, {"realtime", 0x100, STORAGE_NONE},
    {"real-time", 0x100, STORAGE_NONE}, {"buffering", 0x400, STORAGE_MEMORY},
};

enum {
    USUAL_BUFFER_KB = 64,
    LEAST_POOL = 1 << 20
};

void logman_plan_deinit(struct logman_plan *plan)
{
    ARRAY_DEINIT(&plan->rules);
    buffer_deinit(&plan->words);
    manifest_set_deinit(&plan->installed);
}

static pk_error *read_number(const struct given_flag *given, size_t index, uint64_t *out)
{
    if (!parse_unsigned(given->values[index], out) || *out > INT32_MAX / 128)
        return error_usage("-%s takes a whole number below 16 million, not \"%s\"",
                           given->flag->name, given->values[index]);
    return NULL;
}

/* [[hh:]mm:]ss */
static bool is_time(const char *text)
{
    return *text && !text[strspn(text, "0123456789:")];
}

static pk_error *apply_mode(struct session_settings *settings, const char *text)
{
    uint64_t bits = 0, known = 0;
    bool is_number = parse_unsigned(text, &bits);
    for (const struct mode *mode = modes; mode < modes + COUNT_OF(modes); mode++) {
        if (is_number ? !(bits & mode->bit) : strcasecmp(text, mode->name) != 0)
            continue;
        known |= mode->bit;
        settings->is_realtime |= !mode->storage;
        settings->storage = mode->storage ? mode->storage : settings->storage;
    }
    if (is_number ? bits != known : !known)
        return error_usage("-mode %s is not supported; the modes are sequential, circular, "
                           "newfile, realtime and buffering",
                           text);
    return NULL;
}

static pk_error *apply_provider(struct logman_plan *plan, const struct given_flag *given)
{
    struct pk_rule rule;
    TRY(logman_read_provider(plan, given, &rule));
    rule.level = given->is_negated ? 0 : rule.level;
    size_t kept = 0;
    for (size_t i = 0; i < plan->rules.count; i++) {
        const struct pk_rule *old = &plan->rules.items[i];
        if (!guid_equal(&old->guid, &rule.guid) ||
            (guid_is_zero(&rule.guid) && strcasecmp(old->pattern, rule.pattern) != 0))
            plan->rules.items[kept++] = *old;
    }
    plan->rules.count = kept;
    if (kept == PK_RULES)
        return error_new("a session takes at most %d providers; a glob such as \"Acme-*\" counts "
                         "as one",
                         PK_RULES);
    TRY_ALLOC(ARRAY_PUSH(&plan->rules, rule));
    return NULL;
}

static pk_error *apply_output(struct session_settings *settings, const char *path)
{
    TRY(windows_path_check(path));
    AUTO_FREE char *folder = *path == '/' ? strdup("") : getcwd(NULL, 0);
    if (!folder)
        return error_errno(errno, "the current folder");
    bool is_complete = strchr(basename(path), '.') || strncmp(path, "/dev/", 5) == 0;
    if (!*basename(path))
        return error_usage("-o takes a file's name, not \"%s\"", path);
    if (snprintf(settings->path, PATH_MAX, "%s%s%s%s", folder, *folder && folder[1] ? "/" : "",
                 path, is_complete ? "" : ".etl") >= PATH_MAX)
        return error_errno(ENAMETOOLONG, "%s", path);
    return NULL;
}

static pk_error *apply_storage(struct session_settings *settings, const struct given_flag *given)
{
    const char *value = given->count ? given->values[0] : "0";
    if (given->flag->id == LOGMAN_FORMAT) {
        bool is_circular = strcasecmp(value, "bincirc") == 0;
        if (!is_circular && strcasecmp(value, "bin") != 0)
            return error_usage("-f %s is not supported; the formats are bin and bincirc", value);
        settings->storage = is_circular ? STORAGE_CIRCULAR : settings->storage;
    } else if (value[strspn(value, "0:")]) {
        return error_usage(
            "-cnf with a time is not supported; alone, it starts a new file at -max");
    } else {
        settings->storage = given->is_negated ? STORAGE_FILE : STORAGE_NEW_FILE;
    }
    return NULL;
}

static pk_error *apply(struct logman_plan *plan, const struct given_flag *given)
{
    struct session_settings *settings = &plan->settings;
    uint64_t number = 0;
    switch (given->flag->id) {
    case LOGMAN_PROVIDER:
        return apply_provider(plan, given);
    case LOGMAN_OUTPUT:
        return apply_output(settings, given->values[0]);
    case LOGMAN_OVERWRITE:
        plan->overwrites = !given->is_negated;
        return NULL;
    case LOGMAN_REALTIME:
        settings->is_realtime = !given->is_negated;
        return NULL;
    case LOGMAN_MAX:
        TRY(given->is_negated ? NULL : read_number(given, 0, &number));
        settings->size_limit = number << 20;
        return NULL;
    case LOGMAN_FORMAT:
    case LOGMAN_NEW_FILE:
        return apply_storage(settings, given);
    case LOGMAN_MODE:
        for (size_t i = 0; i < given->count; i++)
            TRY(apply_mode(settings, given->values[i]));
        return NULL;
    case LOGMAN_BUFFER_SIZE:
        return read_number(given, 0, &plan->buffer_kb);
    case LOGMAN_BUFFERS:
        TRY(read_number(given, 0, &number));
        TRY(read_number(given, 1, &plan->buffers));
        plan->buffers = MAX(plan->buffers, number);
        return NULL;
    case LOGMAN_FLUSH_TIMER: /* Events reach the file sooner than any whole second. */
        return is_time(given->values[0])
                   ? NULL
                   : error_usage("-ft takes [[hh:]mm:]ss, not \"%s\"", given->values[0]);
    case LOGMAN_CLOCK:
        console_note("-ct has no effect: all sessions share one clock");
        return NULL;
    default:
        return given->is_negated ? NULL : error_usage("the flag -v is not supported");
    }
}

pk_error *logman_plan_apply(struct logman_plan *plan, const struct given_flag *given)
{
    if (given->flag->id == LOGMAN_PROVIDER_FILE)
        return logman_read_provider_file(plan, given->values[0]);
    TRY(apply(plan, given));
    buffer_printf(&plan->words, "%s%s%c", given->is_negated ? "--" : "-", given->flag->name, 0);
    for (size_t i = 0; i < given->count; i++) {
        bool is_path = given->flag->id == LOGMAN_OUTPUT;
        buffer_printf(&plan->words, "%s%c", is_path ? plan->settings.path : given->values[i], 0);
    }
    return buffer_check(&plan->words);
}

pk_error *logman_plan_finish(struct logman_plan *plan, const char *name)
{
    struct session_settings *settings = &plan->settings;
    char unused[LINK_FILE_SIZE];
    TRY(link_file_name(name, unused));
    snprintf(settings->name, sizeof settings->name, "%s", name);
    if (!settings->storage && (*settings->path || settings->size_limit || !settings->is_realtime))
        settings->storage = STORAGE_FILE;
    if (!*settings->path && settings->storage && settings->storage != STORAGE_MEMORY) {
        char file[sizeof settings->name + sizeof ".etl"];
        snprintf(file, sizeof file, "%s.etl", name);
        if (strchr(name, '/'))
            return error_usage("-o is needed, since \"%s\" cannot be a file's name", name);
        TRY(apply_output(settings, file));
        buffer_printf(&plan->words, "-o%c%s%c", 0, settings->path, 0);
    }
    bool needs_limit =
        settings->storage == STORAGE_CIRCULAR || settings->storage == STORAGE_NEW_FILE;
    if (needs_limit && !settings->size_limit)
        return error_usage("a circular file, or a new file by size, needs -max MB");
    if (settings->storage == STORAGE_MEMORY && settings->size_limit)
        console_note("-max has no effect in memory, whose size is -bs times -nb");
    if (plan->buffer_kb && !plan->buffers)
        console_note("-bs has no effect without -nb");
    uint64_t kb = plan->buffers * (plan->buffer_kb ? plan->buffer_kb : USUAL_BUFFER_KB);
    settings->buffer_size = kb ? MAX(kb << 10, LEAST_POOL) : 0;
    return buffer_check(&plan->words);
}
