/*
 * A named session's recorder, from its start to its end. Its main thread sleeps on the
 * pool's doorbell; the sockets ring that through SIGIO.
 */
#include "record/host.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/guid.h"
#include "record/interrupts.h"
#include "record/protocol.h"
#include "record/user.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/random.h>

/* With a consumer. An event waits for at most the sum of these two. */
#define LIVE_INTERVAL (20 * NS_PER_MS)
#define LIVE_PATIENCE (60 * NS_PER_MS)
/* Without events for this long, the recorder has the next writer wake it. */
#define DOZE_AFTER (500 * NS_PER_MS)
#define REACHABLE_INTERVAL NS_PER_SECOND

enum {
    LEAST_QUEUE = 1 << 20,
    CHUNKS_IN_LIMITED_FILE = 8,
};

static pk_error *put(struct chunk_sink *sink, const struct chunk *chunk)
{
    struct host *host = CONTAINER_OF(sink, struct host, sink);
    bool is_preamble;
    TRY(preamble_add(&host->preamble, chunk, &is_preamble));
    if (is_preamble)
        return NULL;
    host->status.chunks_written += chunk->header.kind == CHUNK_EVENTS;
    if (host->status.settings.is_realtime)
        TRY(live_feed_put(&host->live_feed, chunk));
    return host->has_store ? storage_put(&host->store, chunk) : NULL;
}

static pk_error *settle_defaults(struct session_settings *settings)
{
    settings->buffer_size = settings->buffer_size ? settings->buffer_size : SESSION_DEFAULT_BUFFER;
    if (guid_is_zero(&settings->guid) && getrandom(&settings->guid, sizeof settings->guid, 0) < 0)
        return error_errno(errno, "cannot get a random number");
    return NULL;
}

static pk_error *start_recorder(struct host *host, const struct start_message *message)
{
    struct session_status *status = &host->status;
    const struct session_settings *settings = &status->settings;
    struct recorder_options options = {
        .sink = &host->sink,
        .rules = message->rules,
        .rule_count = MIN(message->rule_count, PK_RULES),
        .on_full = settings->storage == STORAGE_MEMORY ? PK_ON_FULL_OVERWRITE : settings->on_full,
        .buffer_size = settings->buffer_size,
        .session = settings->name,
    };
    if (host->sources)
        TRY(host->sources->prepare(host->sources, &options));
    TRY(recorder_create(&options, &host->recorder));
    struct recorder *recorder = host->recorder;
    if (settings->size_limit)
        recorder->writer.chunk_size =
            MIN(recorder->writer.chunk_size, settings->size_limit / CHUNKS_IN_LIMITED_FILE);
    recorder->drain.patience = settings->is_realtime ? LIVE_PATIENCE : 0;
    host->live_feed.preamble = &host->preamble;
    host->live_feed.queue_limit = MAX(settings->buffer_size / 4, LEAST_QUEUE);
    status->serial = recorder->session.serial;
    status->start = host->preamble.chunks.items[0].header.first_time;
    status->pid = (uint32_t)getpid();
    status->entry = (uint32_t)(recorder->session.entry - recorder->session.registry->session);
    return host->sources ? host->sources->start(host->sources, recorder) : NULL;
}

/* Root's one file is opened as root. Files that are made later can only be made as the user. */
static pk_error *start(struct host *host, const struct start_message *message)
{
    struct session_settings *settings = &host->status.settings;
    *settings = message->settings;
    TRY(settle_defaults(settings));
    struct user user;
    TRY(user_find(message->user, &user));
    bool makes_files =
        settings->storage == STORAGE_CIRCULAR || settings->storage == STORAGE_NEW_FILE;
    pk_error *(*act_for_files)(const struct user *) = makes_files ? user_enter : user_leave;

    TRY(user_enter(&user));
    TRY(session_reap_killed());
    char file[LINK_FILE_SIZE];
    TRY(link_file_name(settings->name, file));
    TRY(listener_init(&host->listener, file, settings->name));
    host->has_store = settings->storage != STORAGE_NONE && *settings->path;
    TRY(act_for_files(&user));
    if (host->has_store)
        TRY(storage_init(&host->store, settings, &host->preamble));
    TRY(user_enter(&user));
    TRY(start_recorder(host, message));
    TRY(act_for_files(&user));
    if (host->has_store)
        TRY(storage_place(&host->store));
    TRY(user_become(&user));
    /* So that it keeps no file system busy. */
    return chdir("/") == 0 ? NULL : error_errno(errno, "/");
}

/* Leaves the recorder's interval at how long it may now rest. */
static pk_error *work(struct host *host, int64_t quiet_for)
{
    struct recorder *recorder = host->recorder;
    int64_t asked = host->status.settings.flush_ms * NS_PER_MS;
    int64_t usual = asked ? MIN(asked, RECORDER_FLUSH_INTERVAL) : RECORDER_FLUSH_INTERVAL;
    if (recorder->trigger)
        usual = MIN(usual, RECORDER_TRIGGER_INTERVAL);
    bool dozes = host->live_feed.count && !host->sources && quiet_for > DOZE_AFTER &&
                 pool_doze(&recorder->pool);
    recorder->flush_interval = host->live_feed.count && !dozes ? MIN(usual, LIVE_INTERVAL) : usual;
    return dozes ? recorder_flush(recorder, false) : recorder_work(recorder);
}

static pk_error *run(struct host *host)
{
    struct recorder *recorder = host->recorder;
    int64_t next_check = 0, last_event = 0;
    for (uint64_t written = 0;;) {
        uint32_t doorbell = pool_doorbell(&recorder->pool);
        int64_t now = clock_now(CLOCK_MONOTONIC);
        if (interrupts_take_news() || now >= next_check) {
            TRY(host_serve(host));
            next_check = now + REACHABLE_INTERVAL;
            if (!listener_is_reachable(&host->listener) ||
                poll(&(struct pollfd){host->tether, POLLIN}, 1, 0) > 0)
                return NULL;
        }
        if (host->stopper >= 0 || interrupts_want_end() || host->store.is_full ||
            recorder_is_triggered(recorder))
            return NULL;
        TRY(work(host, now - last_event));
        last_event = written != recorder->writer.written ? now : last_event;
        written = recorder->writer.written;
        const struct joining *joining = host->sources ? host->sources->joining : NULL;
        recorder_rest(recorder, doorbell, joining ? joining_next_work(joining) : INT64_MAX);
    }
}

/* Whoever asked hears of the end once the file is whole, the memory freed and the name free. */
static void stop(struct host *host, pk_error *error)
{
    error = recorder_stop(host->recorder, error);
    int64_t end_time = host->recorder->end_time;
    if (host->has_store)
        storage_finish(&host->store, end_time);
    host_update_status(host);
    interrupts_deinit();
    recorder_destroy(&host->recorder);
    listener_deinit(&host->listener);
    if (error)
        link_send_error(host->stopper, error);
    else
        host_send_status(host, host->stopper);
    close_descriptor(&host->stopper);
    while (host->caller_count)
        close(host->callers[--host->caller_count]);
    live_feed_finish(&host->live_feed, end_time);
}

static void host_destroy(struct host *host)
{
    recorder_destroy(&host->recorder);
    listener_deinit(&host->listener);
    if (host->has_store)
        storage_deinit(&host->store);
    preamble_deinit(&host->preamble);
    free(host);
}

static void close_inherited(int kept)
{
    AUTO_FOLDER DIR *entries = opendir("/proc/self/fd");
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        long fd = strtol(entry->d_name, NULL, 10);
        if (fd > RECORDER_DESCRIPTOR && fd != dirfd(entries) && fd != kept)
            close((int)fd);
    }
}

static void silence(int first, int last)
{
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = first; fd <= last; fd++)
        dup2(nothing, fd);
    if (nothing > RECORDER_DESCRIPTOR)
        close(nothing);
}

static int live(const struct start_message *message, int tether, struct host_sources *sources)
{
    prctl(PR_SET_NAME, "pikes");
    close_inherited(tether);
    /* Sources may have something to say as they start. */
    silence(STDIN_FILENO, sources ? STDOUT_FILENO : STDERR_FILENO);
    signal(SIGIO, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct host *host = calloc(1, sizeof *host);
    if (!host)
        return 1;
    host->sources = sources;
    host->sink.put = put;
    host->tether = tether;
    host->stopper = host->listener.fd = host->listener.directory = host->store.output.fd = -1;
    pk_error *error = start(host, message);
    silence(STDERR_FILENO, STDERR_FILENO);
    if (error) {
        host_destroy(host);
        link_send_error(RECORDER_DESCRIPTOR, error);
        return 1;
    }
    interrupts_init(&host->recorder->pool);
    host_watch(host->listener.fd);
    if (tether >= 0)
        host_watch(tether);
    host_send_status(host, RECORDER_DESCRIPTOR);
    close(RECORDER_DESCRIPTOR);
    stop(host, run(host));
    host_destroy(host);
    return 0;
}

int host_main(struct host_sources *sources)
{
    CLEANUP(link_message_deinit) struct link_message request = {0};
    struct start_message message;
    if (link_receive(RECORDER_DESCRIPTOR, &request) != 0)
        return 2;
    if (request.header.version != LINK_VERSION || request.body.size != sizeof message) {
        link_send_error(RECORDER_DESCRIPTOR,
                        error_errno(EPROTO, "the pikes executable is of another version"));
        return 1;
    }
    memcpy(&message, request.body.data, sizeof message);
    /* Above the descriptors that the recorder points at /dev/null. */
    int tether = request.has_descriptor
                     ? fcntl(request.descriptor, F_DUPFD_CLOEXEC, RECORDER_DESCRIPTOR + 1)
                     : -1;
    setsid();
    pid_t pid = fork();
    if (pid < 0)
        link_send_error(RECORDER_DESCRIPTOR, error_errno(errno, "cannot start a recorder"));
    return pid ? pid < 0 : live(&message, tether, sources);
}
