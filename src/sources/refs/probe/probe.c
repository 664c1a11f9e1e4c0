/* Passes the choice to the program in its environment, and answers its agents' requests. */
#include "sources/refs/probe/probe.h"

#include "base/cleanup.h"
#include "base/thread.h"
#include "record/preload.h"
#include "record/recorder.h"
#include "sources/refs/events.h"
#include "sources/refs/probe/site.h"
#include "sources/refs/wire/refs_choice.h"
#include "sources/refs/wire/watchpoint.h"
#include "trace/live/link.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    MOST_NOTE_BYTES = 16 << 10,
    PATIENCE_SECONDS = 10
};

struct refs_probe {
    struct probe probe;
    struct refs_options options;
    int socket; /* of wire/socket.h, or -1. A thread answers, so a program never waits for a pass.
                 */
    pthread_t thread;
    bool is_serving;
    /* The thread's, until the socket is closed. */
    struct watch_site site;
    struct buffer notes; /* each ends in a NUL */
    pk_error *error;
};

static struct refs_probe *refs_of(struct probe *probe)
{
    return CONTAINER_OF(probe, struct refs_probe, probe);
}

static pk_error *open_socket(struct refs_probe *refs, struct environment *environment)
{
    /* An address with no name has the kernel choose one. */
    struct sockaddr_un address = {AF_UNIX};
    socklen_t size = sizeof address - 1;
    refs->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (refs->socket < 0 ||
        bind(refs->socket, (struct sockaddr *)&address, sizeof(sa_family_t)) != 0 ||
        listen(refs->socket, SOMAXCONN) != 0 ||
        getsockname(refs->socket, (struct sockaddr *)&address, &size) != 0)
        return error_errno(errno, "cannot open a socket for the program's reports");
    return environment_set(environment, PK_REFS_SOCKET_VARIABLE, address.sun_path + 1);
}

/* Anyone can reach an abstract socket, so only the recorder's own user is answered. */
static pk_error *answer(struct refs_probe *refs, int connection)
{
    struct timeval patience = {PATIENCE_SECONDS};
    if (link_peer(connection) < 0 ||
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0)
        return NULL;
    uint8_t request[PK_REFS_REQUEST_SIZE];
    ssize_t size = recv(connection, request, sizeof request, 0);
    if (size <= 0)
        return NULL;
    struct bytes body = bytes_of(request + 1, (size_t)size - 1);
    bool verdict = false;
    if (request[0] == PK_REFS_NOTE && refs->notes.size < MOST_NOTE_BYTES) {
        buffer_append(&refs->notes, body.data, body.size);
        buffer_append_byte(&refs->notes, 0);
    } else if (request[0] != PK_REFS_NOTE && refs->options.site) {
        TRY(watch_site_judge(&refs->site, request[0], body, &verdict));
    }
    send(connection, &verdict, 1, MSG_NOSIGNAL);
    return buffer_check(&refs->notes);
}

static void *serve(void *context)
{
    struct refs_probe *refs = context;
    for (;;) {
        AUTO_CLOSE int connection = accept4(refs->socket, NULL, NULL, SOCK_CLOEXEC);
        if (connection >= 0)
            refs->error = error_first(refs->error, answer(refs, connection));
        else if (errno == EINVAL) /* it was shut down */
            return NULL;
    }
}

static void close_socket(struct refs_probe *refs)
{
    if (refs->socket < 0)
        return;
    shutdown(refs->socket, SHUT_RDWR);
    if (refs->is_serving)
        pthread_join(refs->thread, NULL);
    close(refs->socket);
    refs->socket = -1;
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
    TRY(open_socket(refs, target->environment));
    if (refs->options.site)
        return start_watching(refs, recorder, target);
    static const struct preloaded_agent agent = {
        .name = "gobject", .source = "refs", .has_macros = true};
    return preload_add(target->environment, &agent);
}

static pk_error *attach(struct probe *probe, struct recorder *recorder, pid_t child)
{
    (void)recorder, (void)child;
    struct refs_probe *refs = refs_of(probe);
    TRY(start_quiet_thread(&refs->thread, serve, refs));
    refs->is_serving = true;
    return NULL;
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
    close_socket(refs);
    TRY(TAKE_POINTER(refs->error));
    const char *notes = (const char *)refs->notes.data;
    for (size_t at = 0; at < refs->notes.size; at += strlen(notes + at) + 1)
        warning_send(&recorder->notes, "%s", notes + at);
    if (refs->options.site && !refs->site.has_matched)
        explain_site(&refs->site, &recorder->notes);
    return NULL;
}

static void destroy(struct probe *probe)
{
    struct refs_probe *refs = refs_of(probe);
    close_socket(refs);
    buffer_deinit(&refs->notes);
    error_destroy(refs->error);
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
                                .socket = -1};
    *out = &refs->probe;
    return NULL;
}
