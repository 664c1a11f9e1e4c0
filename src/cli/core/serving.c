/* Runs the viewer's server for a command. */
#include "cli/core/serving.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "cli/core/console.h"
#include "cli/core/progress.h"
#include "cli/core/scratch_trace.h"
#include "viewer/live/live_routes.h"
#include "viewer/server/server.h"

#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <unistd.h>

const struct option_spec serving_options[] = {
    {"port", 0, "N", "listen on this port of 127.0.0.1; by default a free one"},
    {"no-open", 0, NULL, "print the address, but start no browser"},
    {NULL},
};

static struct viewer *served;
static sem_t stop_wanted;

static void on_stop_signal(int number)
{
    (void)number;
    viewer_stop(served);
    sem_post(&stop_wanted);
}

/* The second signal of a kind ends the process, whatever it is doing. */
static void catch_stop_signals(struct viewer *viewer)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    served = viewer;
    sem_init(&stop_wanted, 0, 0);
    struct sigaction action = {.sa_handler = on_stop_signal, .sa_flags = SA_RESTART | SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction old;
        bool is_under_nohup =
            numbers[i] == SIGHUP && sigaction(SIGHUP, NULL, &old) == 0 && old.sa_handler == SIG_IGN;
        if (!is_under_nohup)
            sigaction(numbers[i], &action, NULL);
    }
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

/* The browser gets a session of its own, so that Ctrl-C here leaves it running. */
static void open_browser(char *address)
{
    char *chosen = getenv("BROWSER");
    bool has_chosen = chosen && *chosen;
    if (!has_chosen && !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY"))
        return;
    char *words[] = {has_chosen ? chosen : "xdg-open", address, NULL};
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    pid_t pid;
    int problem = posix_spawnp(&pid, words[0], &actions, &attributes, words, environ);
    if (problem)
        console_warning("cannot start %s: %s", words[0], strerror(problem));
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
}

static pk_error *announce(const struct arguments *arguments, const struct server *server,
                          const char *fragment)
{
    printf("%s%s\n", server_address(server), fragment);
    fflush(stdout);
    console_note("serving that address until Ctrl-C");
    if (arguments_has(arguments, "no-open"))
        return NULL;
    AUTO_ARENA struct arena arena = {0};
    char *address = arena_printf(&arena, "%s%s", server_ticket(server), fragment);
    TRY_ALLOC(address);
    open_browser(address);
    return NULL;
}

static pk_error *keep_unsaved_events(struct viewer *viewer)
{
    if (!viewer_end_watching(viewer))
        return NULL;
    CLEANUP(scratch_trace_deinit) struct scratch_trace trace = {0};
    TRY(scratch_trace_init(&trace));
    TRY(viewer_save_watched(viewer, trace.path));
    console_note("the live events were not saved, so they are kept in %s", trace.path);
    free(TAKE_POINTER(trace.path));
    return NULL;
}

pk_error *serving_run(const struct arguments *arguments, struct viewer *viewer,
                      const char *fragment, struct reader *readers[2])
{
    const char *text = arguments_value(arguments, "port", "0");
    uint64_t port;
    if (!parse_unsigned(text, &port) || port > UINT16_MAX)
        return error_usage("--port takes a number up to 65535, not \"%s\"", text);
    catch_stop_signals(viewer);
    struct server *server;
    TRY(server_create(viewer, (uint16_t)port, &server));
    pk_error *error = announce(arguments, server, fragment);
    const pk_error *failure = readers ? viewer_load(viewer, readers) : NULL;
    progress_yield_to(STDERR_FILENO);
    if (failure && !viewer->is_stopping)
        error = error_first(error, error_new("%s", failure->message));
    while (!error && !viewer->is_stopping)
        sem_wait(&stop_wanted);
    server_destroy(server);
    return error_first(error, keep_unsaved_events(viewer));
}
