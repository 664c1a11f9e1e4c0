/* Accepts connections, and does what each asks. */
#include "record/host.h"

#include "base/cleanup.h"
#include "record/session_rules.h"
#include "record/snapshot.h"
#include "wire/atomic.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

struct request {
    int fd; /* -1 once a handler has answered and kept it */
    struct link_message message;
    struct pk_rule rule;
    bool is_answered;
};

void host_watch(int fd)
{
    fcntl(fd, F_SETOWN, getpid());
    fcntl(fd, F_SETFL, O_NONBLOCK | O_ASYNC);
}

static void update_file_status(const struct storage *store, struct session_status *status)
{
    status->events -= MIN(status->events, store->unsaved);
    status->lost += store->unsaved;
    status->dropped = store->dropped;
    status->file_size = store->output.size;
    status->files = store->files;
    strcpy(status->file, store->path);
    if (store->problem && !*status->problem)
        snprintf(status->problem, sizeof status->problem, "%s", store->problem->message);
}

void host_update_status(struct host *host)
{
    const struct recorder *recorder = host->recorder;
    const struct pk_pool *pool = recorder->pool.view;
    struct session_status *status = &host->status;
    status->rule_count = session_rules(&recorder->session, status->rules);
    status->events = recorder->writer.written - recorder->newest.dropped_events;
    status->lost = recorder->writer.lost + recorder->newest.dropped_events;
    status->lost_stacks = recorder->writer.lost_stacks;
    const struct note_set *notes = &recorder->writer.all_notes;
    status->unobserved = 0;
    for (size_t i = 0; i < notes->notes.count; i++)
        status->unobserved += notes->notes.items[i].kind == NOTE_UNOBSERVED;
    status->missed = host->live_feed.missed;
    status->chunks_missed = host->live_feed.chunks_missed;
    status->consumers = (uint32_t)host->live_feed.count;
    status->buffer_size = pool->shape.chunk_size;
    status->buffers = pool->shape.chunk_count;
    status->free_buffers = 0;
    uint64_t written = 0;
    for (uint32_t i = 0; i < pool->shape.chunk_count; i++) {
        status->free_buffers += LOAD(&pool->memory->chunks[i].lock) != PK_CHUNK_FULL;
        written += LOAD(&pool->memory->chunks[i].head) / PK_HEAD_EVENT;
    }
    if (status->settings.storage == STORAGE_MEMORY && !recorder->end_time &&
        !recorder->newest.limit)
        status->events = written;
    if (host->has_store)
        update_file_status(&host->store, status);
}

static void send_status(int fd, const struct session_status *status)
{
    link_send(fd, (struct link_header){.kind = LINK_DONE}, bytes_of(status, sizeof *status), -1);
}

void host_send_status(struct host *host, int fd)
{
    if (host->recorder)
        host_update_status(host);
    send_status(fd, &host->status);
}

static pk_error *not_in_this_mode(const struct host *host, const char *what)
{
    return error_with_errnum(
        error_new("session \"%s\" is not %s", host->status.settings.name, what), ENOTSUP);
}

static pk_error *subscribe(struct host *host, struct request *request)
{
    if (!host->status.settings.is_realtime)
        return not_in_this_mode(host, "real-time; it would have to be started with --realtime");
    if (host->live_feed.count == MOST_CONSUMERS)
        return error_with_errnum(error_new("a session has at most %d consumers", MOST_CONSUMERS),
                                 EMFILE);
    host_send_status(host, request->fd);
    live_feed_add(&host->live_feed, take_descriptor(&request->fd));
    request->is_answered = true;
    return NULL;
}

static pk_error *snapshot(struct host *host, struct request *request)
{
    struct link_message *message = &request->message;
    if (host->status.settings.storage != STORAGE_MEMORY)
        return not_in_this_mode(host, "in memory; it would have to be started with --memory");
    if (!message->has_descriptor && !host->has_store)
        return error_errno(EPROTO, "a snapshot needs a file");
    CLEANUP(output_deinit) struct output output = {.fd = -1};
    bool is_for_own_file = !message->has_descriptor;
    if (is_for_own_file)
        TRY(output_init_claimed(&output, host->store.path));
    else
        output_adopt(&output, message->descriptor, buffer_string(&message->body));
    message->has_descriptor = false;
    host_update_status(host);
    struct session_status status = host->status;
    TRY(snapshot_write(host->recorder, &host->preamble, &output, &status));
    if (is_for_own_file)
        TRY(storage_place_snapshot(&host->store, &output));
    status.file_size = output.size;
    send_status(request->fd, &status);
    request->is_answered = true;
    return NULL;
}

static pk_error *stop(struct host *host, struct request *request)
{
    host->stopper = take_descriptor(&request->fd);
    request->is_answered = true;
    return NULL;
}

static const struct handler {
    pk_error *(*run)(struct host *host, struct request *request);
    enum link_kind kind;
    bool takes_long;
    bool flushes; /* first, so that counts are exact */
    /* In place of `run`, for a request whose body is a rule. */
    pk_error *(*apply_rule)(struct session *session, const struct pk_rule *rule);
} handlers[] = {
    {subscribe, LINK_SUBSCRIBE},
    {NULL, LINK_QUERY, .flushes = true},
    {NULL, LINK_ENABLE, .apply_rule = session_enable},
    {NULL, LINK_DISABLE, .apply_rule = session_disable},
    {NULL, LINK_CAPTURE, .apply_rule = session_capture},
    {NULL, LINK_FLUSH, .takes_long = true, .flushes = true},
    {snapshot, LINK_SNAPSHOT, .takes_long = true, .flushes = true},
    {stop, LINK_STOP, .takes_long = true},
};

static pk_error *understand(const struct host *host, struct request *request,
                            const struct handler **out)
{
    const struct link_message *message = &request->message;
    const char *name = host->status.settings.name;
    if (message->header.serial && message->header.serial != host->status.serial)
        return error_with_errnum(error_new("session \"%s\" has been stopped", name), ENOENT);
    for (size_t i = 0; i < COUNT_OF(handlers) && message->header.version == LINK_VERSION; i++) {
        *out = &handlers[i];
        if (handlers[i].kind != message->header.kind ||
            (handlers[i].apply_rule && message->body.size != sizeof request->rule))
            continue;
        if (handlers[i].apply_rule)
            memcpy(&request->rule, message->body.data, sizeof request->rule);
        request->rule.pattern[PK_NAME_SIZE - 1] = 0;
        return NULL;
    }
    return error_with_errnum(error_new("session \"%s\" belongs to another version of pikes", name),
                             EPROTO);
}

static pk_error *answer(struct host *host, struct request *request)
{
    const struct handler *handler = NULL;
    pk_error *refusal = understand(host, request, &handler);
    if (!refusal && handler->takes_long)
        link_send(request->fd, (struct link_header){.kind = LINK_WORKING}, (struct bytes){0}, -1);
    if (!refusal && handler->flushes)
        TRY(recorder_flush(host->recorder, handler->kind == LINK_FLUSH));
    if (!refusal && handler->apply_rule)
        refusal = handler->apply_rule(&host->recorder->session, &request->rule);
    if (!refusal && handler->run)
        refusal = handler->run(host, request);
    if (refusal)
        link_send_error(request->fd, refusal);
    else if (!request->is_answered)
        host_send_status(host, request->fd);
    return NULL;
}

static int take_caller(struct host *host, size_t index)
{
    int fd = host->callers[index];
    memmove(&host->callers[index], &host->callers[index + 1],
            (--host->caller_count - index) * sizeof fd);
    return fd;
}

static pk_error *hear_callers(struct host *host)
{
    for (size_t i = 0; i < host->caller_count && host->stopper < 0;) {
        struct request request = {0};
        int failure = link_receive(host->callers[i], &request.message);
        pk_error *error = NULL;
        if (failure == EAGAIN) {
            i++;
        } else {
            request.fd = take_caller(host, i);
            /* A caller that gave up waiting has told its user that nothing was done. */
            if (!failure && poll(&(struct pollfd){request.fd}, 1, 0) <= 0)
                error = answer(host, &request);
            close_descriptor(&request.fd);
        }
        link_message_deinit(&request.message);
        TRY(error);
    }
    return NULL;
}

pk_error *host_serve(struct host *host)
{
    live_feed_serve(&host->live_feed);
    TRY(hear_callers(host));
    for (int fd; host->stopper < 0 && (fd = accept4(host->listener.fd, NULL, NULL, 0)) >= 0;) {
        if (link_peer(fd) < 0) {
            close(fd);
            continue;
        }
        if (host->caller_count == MOST_CALLERS)
            close(take_caller(host, 0));
        host_watch(fd);
        host->callers[host->caller_count++] = fd;
        TRY(hear_callers(host));
    }
    return NULL;
}
