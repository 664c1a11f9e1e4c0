/* Looks for a named perf event among the generic ones, in tracefs and in sysfs. */
#include "sources/counter/probe/names.h"

#include "base/arena.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "record/perf/tracefs.h"
#include "trace/perf/event_names.h"

#include <errno.h>
#include <glob.h>
#include <strings.h>

#define DEVICES "/sys/bus/event_source/devices"

struct search {
    struct perf_event_attr *attributes;
    struct suggestion nearest;
    struct arena arena;
};

static void search_deinit(struct search *search)
{
    arena_deinit(&search->arena);
}

/* The file's first line, or NULL. */
static char *read_line(struct search *search, const char *path)
{
    AUTO_BUFFER struct buffer text = {0};
    error_destroy(path ? file_read(path, 4096, &text) : NULL);
    const char *line = buffer_string(&text);
    return *line ? arena_copy(&search->arena, line, strcspn(line, "\n")) : NULL;
}

#define READ_LINE(search, ...) read_line(search, arena_printf(&(search)->arena, __VA_ARGS__))

static pk_error *unknown(const struct search *search, const char *what, const char *advice)
{
    if (search->nearest.best)
        return error_usage("there is no such %s (did you mean \"%s\"?)", what,
                           search->nearest.best);
    return error_usage("there is no such %s; %s", what, advice);
}

/* Offers the last part of each path that matches. */
static void offer_files(struct search *search, const char *pattern)
{
    CLEANUP(globfree) glob_t files = {0};
    for (size_t i = 0; pattern && (i || glob(pattern, 0, NULL, &files) == 0) && i < files.gl_pathc;
         i++) {
        const char *name = arena_strdup(&search->arena, strrchr(files.gl_pathv[i], '/') + 1);
        if (name)
            suggestion_offer(&search->nearest, name);
    }
}

/* A format is such as "config:0-7,32-35". */
static pk_error *set_bits(struct perf_event_attr *attributes, const char *term, char *format,
                          uint64_t value)
{
    char *at = strchr(format, ':');
    __u64 *word = starts_with(format, "config:")    ? &attributes->config
                  : starts_with(format, "config1:") ? &attributes->config1
                  : starts_with(format, "config2:") ? &attributes->config2
                                                    : NULL;
    if (!word)
        return error_new("%s goes in %s, which pikes cannot set", term, format);
    do {
        unsigned long first = strtoul(at + 1, &at, 10);
        unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;
        for (unsigned long bit = first; bit <= MIN(last, 63); bit++, value >>= 1)
            *word = (*word & ~(1ULL << bit)) | (value & 1) << bit;
    } while (*at == ',');
    return value ? error_usage("the value of %s is too large", term) : NULL;
}

static pk_error *set_term(struct search *search, const char *device, char *term)
{
    char *equals = strchr(term, '=');
    uint64_t value = 1;
    if (equals)
        *equals = 0;
    if (equals && !parse_unsigned(equals + 1, &value))
        return error_usage("%s needs a number", term);
    char *format = starts_with(term, "config")
                       ? arena_printf(&search->arena, "%s:0-63", term)
                       : READ_LINE(search, DEVICES "/%s/format/%s", device, term);
    if (format)
        return set_bits(search->attributes, term, format, value);
    search->nearest = (struct suggestion){.typed = term};
    offer_files(search, arena_printf(&search->arena, DEVICES "/%s/events/*", device));
    offer_files(search, arena_printf(&search->arena, DEVICES "/%s/format/*", device));
    return unknown(search, "event or term", "they are in the device's folder in " DEVICES);
}

static pk_error *find_in_device(struct search *search, const char *device, char *terms)
{
    const char *type = READ_LINE(search, DEVICES "/%s/type", device);
    if (!type) {
        search->nearest = (struct suggestion){.typed = device};
        offer_files(search, DEVICES "/*");
        return unknown(search, "device", "they are in " DEVICES);
    }
    search->attributes->type = (uint32_t)strtoul(type, NULL, 10);
    for (char *term; (term = strtok_r(NULL, ",", &terms));) {
        char *meaning = READ_LINE(search, DEVICES "/%s/events/%s", device, term) ?: term;
        for (char *part; (part = strtok_r(NULL, ",", &meaning));)
            TRY(set_term(search, device, part));
    }
    return NULL;
}

/* Offers "group:name". One whose own name was typed is the best there can be. */
static void offer_tracepoints(struct search *search, const char *folder)
{
    CLEANUP(globfree) glob_t files = {0};
    const char *pattern = arena_printf(&search->arena, "%s/*/*/id", folder);
    const char *typed = search->nearest.typed, *own = strchr(typed, ':');
    if (!pattern || glob(pattern, 0, NULL, &files) != 0)
        return;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *start = files.gl_pathv[i] + strlen(folder) + 1;
        char *name = arena_copy(&search->arena, start, strlen(start) - strlen("/id"));
        if (!name)
            return;
        char *colon = strchr(name, '/');
        *colon = ':';
        suggestion_offer(&search->nearest, name);
        if (strcmp(colon + 1, own ? own + 1 : typed) == 0) {
            search->nearest.best = name;
            return;
        }
    }
}

/* The descriptor of tracefs leads to it even where it is not mounted. */
static const char *events_folder(struct search *search, int tracefs)
{
    return arena_printf(&search->arena, "/proc/self/fd/%d/events", tracefs);
}

static pk_error *find_tracepoint(struct search *search, const char *name, const char *colon)
{
    AUTO_CLOSE int tracefs = tracefs_open();
    const char *folder = events_folder(search, tracefs);
    TRY_ALLOC(folder);
    const char *path =
        arena_printf(&search->arena, "%s/%.*s/%s/id", folder, (int)(colon - name), name, colon + 1);
    TRY_ALLOC(path);
    if (tracefs < 0 || (access(path, R_OK) != 0 && errno == EACCES))
        return error_new("tracepoints need root, or the right to read /sys/kernel/tracing");
    const char *id = read_line(search, path);
    if (!id) {
        offer_tracepoints(search, folder);
        return unknown(search, "tracepoint", "they are in /sys/kernel/tracing/available_events");
    }
    search->attributes->type = PERF_TYPE_TRACEPOINT;
    search->attributes->config = strtoull(id, NULL, 10);
    return NULL;
}

static pk_error *find_plain(struct search *search, char *name)
{
    struct generic_event event;
    for (size_t i = 0; perf_generic_event(i, &event); i++) {
        if (strcasecmp(event.name, name) == 0) {
            search->attributes->type = event.type;
            search->attributes->config = event.config;
            return NULL;
        }
        const char *kept = arena_strdup(&search->arena, event.name);
        TRY_ALLOC(kept);
        suggestion_offer(&search->nearest, kept);
    }
    CLEANUP(globfree) glob_t files = {0};
    bool has_files = glob(DEVICES "/*/events/*", 0, NULL, &files) == 0;
    for (size_t i = 0; has_files && i < files.gl_pathc; i++) {
        char *device = files.gl_pathv[i] + strlen(DEVICES "/"), *last = strrchr(device, '/') + 1;
        *strchr(device, '/') = 0;
        if (strcmp(last, name) == 0)
            return find_in_device(search, arena_strdup(&search->arena, device) ?: "", name);
        suggestion_offer(&search->nearest, last);
    }
    uint64_t number;
    if (*name == 'r' && parse_hex(name + 1, &number)) {
        search->attributes->type = PERF_TYPE_RAW;
        search->attributes->config = number;
        return NULL;
    }
    AUTO_CLOSE int tracefs = search->nearest.best ? -1 : tracefs_open();
    const char *folder = tracefs < 0 ? NULL : events_folder(search, tracefs);
    if (folder)
        offer_tracepoints(search, folder);
    return unknown(search, "event",
                   "give one such as cache-misses, page-faults, sched:sched_switch or r01c2");
}

/* Takes them off the end of the name. */
static void take_modes(char *name, struct perf_event_attr *attributes)
{
    char *mark = strrchr(name, strchr(name, '/') ? '/' : ':');
    if (!mark || !mark[1] || mark[1 + strspn(mark + 1, "ukp")])
        return;
    attributes->exclude_user = strchr(mark, 'k') && !strchr(mark, 'u');
    attributes->exclude_kernel = strchr(mark, 'u') && !strchr(mark, 'k');
    for (const char *mode = mark; *mode; mode++)
        attributes->precise_ip += *mode == 'p' && attributes->precise_ip < 3;
    mark[*mark == '/'] = 0;
}

pk_error *counter_find(const char *name, struct perf_event_attr *out)
{
    CLEANUP(search_deinit) struct search search = {.attributes = out};
    char *text = arena_strdup(&search.arena, name);
    TRY_ALLOC(text);
    take_modes(text, out);
    search.nearest.typed = text;
    char *slash = strchr(text, '/'), *colon = strchr(text, ':');
    if (!slash)
        return colon ? find_tracepoint(&search, text, colon) : find_plain(&search, text);
    char *end = strchr(slash + 1, '/');
    if (!end || end[1] || end == slash + 1)
        return error_usage("write a device's event as in cpu/event=0x3c,umask=0/");
    *slash = *end = 0;
    return find_in_device(&search, text, slash + 1);
}
