/* The choice reaches the program through its environment, and the events come as a provider's. */
#include "sources/refs/probe/probe.h"

#include "base/cleanup.h"
#include "record/preload.h"
#include "record/recorder.h"
#include "sources/refs/events.h"
#include "sources/refs/probe/socket.h"
#include "sources/refs/wire/refs_choice.h"
#include "sources/refs/wire/watchpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

struct refs_probe {
    struct probe probe;
    struct refs_options options;
    struct refs_socket server;
    struct watch_site site;
};

static struct refs_probe *refs_of(struct probe *probe)
{
    return CONTAINER_OF(probe, struct refs_probe, probe);
}

static pk_error *check_watchpoints(void)
{
    AUTO_CLOSE int fd = pk_watchpoint_open();
    if (fd >= 0)
        return NULL;
    int failure = errno;
    const char *advice = "they need Linux 5.17, and a processor or virtual machine that has them";
    if (failure == EACCES || failure == EPERM)
        advice = "kernel.perf_event_paranoid must be 2 or less, and a container must allow "
                 "perf_event_open";
    else if (failure == ENOSPC)
        advice = "a debugger or a profiler is using them all";
    return error_errno(failure, "--watch: hardware watchpoints are refused here (%s)", advice);
}

static pk_error *start_watching(struct refs_probe *refs, struct recorder *recorder,
                                const struct probe_target *target)
{
    char offset[24] = "";
    if (refs->options.offset >= 0)
        snprintf(offset, sizeof offset, "%" PRId64, refs->options.offset);
    TRY(check_watchpoints());
    refs->site = (struct watch_site){refs->options.site, *offset};
    refs->server.site = &refs->site;
    struct symbolizer_options symbols = recorder->naming.options;
    symbols.warnings = (struct warning_sink){0};
    TRY(symbolizer_create(&symbols, &refs->site.symbolizer));
    TRY(environment_set(target->environment, PK_WATCH_SITE_VARIABLE, refs->options.site));
    TRY(environment_set(target->environment, PK_WATCH_OFFSET_VARIABLE, offset));
    static const struct preloaded_agent agent = {
        .name = "watch", .source = "refs", .library = LIBRARY_HEAP};
    return preload_add(target->environment, &agent);
}

static pk_error *start(struct probe *probe, struct recorder *recorder,
                       const struct probe_target *target)
{
    struct refs_probe *refs = refs_of(probe);
    if (!target->command)
        return error_usage("reference counts are recorded from a program's start, so give "
                           "\"-- COMMAND\"");
    TRY(environment_set(target->environment, PK_REFS_CLASSES_VARIABLE, refs->options.classes));
    TRY(environment_set(target->environment, PK_REFS_OBJECTS_VARIABLE, refs->options.serials));
    TRY(refs_socket_open(&refs->server, target->environment));
    if (refs->options.site)
        return start_watching(refs, recorder, target);
    static const struct preloaded_agent agent = {
        .name = "gobject", .source = "refs", .has_macros = true};
    return preload_add(target->environment, &agent);
}

static pk_error *attach(struct probe *probe, struct recorder *recorder, pid_t child)
{
    (void)recorder, (void)child;
    return refs_socket_serve(&refs_of(probe)->server);
}

static void explain_site(struct watch_site *site, const struct warning_sink *notes)
{
    if (site->has_plain_blocks && !site->takes_any_block)
        warning_send(notes,
                     "%s allocates no std::shared_ptr or GObject; say where its counter is with "
                     "--watch-offset BYTES",
                     site->text);
    else
        warning_send(notes, "nothing to watch was allocated at %s (is it built with -g?)",
                     site->text);
    if (site->others.size)
        warning_send(notes, "counted objects were made at%.*s", (int)site->others.size - 1,
                     buffer_string(&site->others));
}

static pk_error *finish(struct probe *probe, struct recorder *recorder)
{
    struct refs_probe *refs = refs_of(probe);
    refs_socket_close(&refs->server);
    TRY(TAKE_POINTER(refs->server.error));
    const char *notes = (const char *)refs->server.notes.data;
    for (size_t at = 0; at < refs->server.notes.size; at += strlen(notes + at) + 1)
        warning_send(&recorder->notes, "%s", notes + at);
    if (refs->options.site && !refs->site.has_matched)
        explain_site(&refs->site, &recorder->notes);
    return NULL;
}

static void destroy(struct probe *probe)
{
    struct refs_probe *refs = refs_of(probe);
    refs_socket_deinit(&refs->server);
    watch_site_deinit(&refs->site);
    free(refs);
}

pk_error *refs_probe_create(const struct refs_options *options, struct probe **out)
{
    struct refs_probe *refs = malloc(sizeof *refs);
    TRY_ALLOC(refs);
    *refs = (struct refs_probe){{.provider = REFS_PROVIDER_NAME,
                                 .start = start,
                                 .attach = attach,
                                 .finish = finish,
                                 .destroy = destroy},
                                *options,
                                {.fd = -1}};
    *out = &refs->probe;
    return NULL;
}
