/* A thread and the signal handler only raise the watch's flag. The reading thread does the rest. */
#include "cli/core/progress.h"

#include "base/macros.h"
#include "base/thread.h"
#include "base/timestamp.h"
#include "cli/core/console.h"
#include "wire/atomic.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FIRST_DELAY_US = 500 * 1000,
    INTERVAL_US = 200 * 1000
};

static pk_error *tell(struct watch *watch, enum watch_stage stage, double done);

static struct {
    struct watch watch;
    int64_t start; /* CLOCK_MONOTONIC; 0 before any reading */
    bool is_hidden;
    enum on_interrupt choice;
    int signal;  /* the one that came, or 0 */
    double done; /* when the reading was cut short */
} progress = {{.tell = tell}};

static void show(enum watch_stage stage, double done)
{
    /* A job in the background has no claim to the line. -1: it is not our controlling terminal. */
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (progress.is_hidden || (foreground != -1 && foreground != getpgrp()))
        return;
    char share[8] = "", text[64];
    if (done >= 0)
        snprintf(share, sizeof share, " %d%%", (int)(done * 100));
    snprintf(text, sizeof text, "pikes: %s%s (%d s)",
             stage == WATCH_OPENING ? "opening" : "reading", share,
             (int)((clock_now(CLOCK_MONOTONIC) - progress.start) / NS_PER_SECOND));
    console_status(text);
}

static pk_error *tell(struct watch *watch, enum watch_stage stage, double done)
{
    /* Cleared before `signal` is read, and set after it is written, so no signal is missed. */
    STORE(&watch->is_due, false);
    if (!LOAD(&progress.signal)) {
        show(stage, done);
        return NULL;
    }
    STORE(&watch->is_due, true);
    console_status(NULL);
    if (progress.choice == INTERRUPT_FAILS_READING)
        return error_new("interrupted");
    progress.done = watch->wants_end ? progress.done : done;
    watch->wants_end = true;
    return NULL;
}

static void *tick(void *unused)
{
    for (usleep(FIRST_DELAY_US);; usleep(INTERVAL_US))
        STORE(&progress.watch.is_due, true);
    return unused;
}

struct watch *progress_watch(void)
{
    if (progress.start)
        return &progress.watch;
    progress.start = clock_now(CLOCK_MONOTONIC);
    pthread_t thread;
    if (isatty(STDERR_FILENO)) {
        pk_error *error = start_quiet_thread(&thread, tick, NULL);
        if (!error)
            pthread_detach(thread);
        error_destroy(error);
    }
    return &progress.watch;
}

void progress_yield_to(int fd)
{
    struct stat status;
    progress.is_hidden = fstat(fd, &status) != 0 || S_ISFIFO(status.st_mode) ||
                         S_ISSOCK(status.st_mode) || isatty(fd);
    console_status(NULL);
}

static void on_signal(int number)
{
    STORE(&progress.signal, number);
    STORE(&progress.watch.is_due, true);
}

void progress_catch_interrupts(enum on_interrupt choice)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    /* Only Ctrl-C asks for a result. The others are caught so that a failure can clean up. */
    size_t count = choice == INTERRUPT_FAILS_READING ? COUNT_OF(numbers) : 1;
    progress.choice = choice;
    for (size_t i = 0; progress.start && i < count; i++) {
        struct sigaction action = {.sa_handler = on_signal,
                                   .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

bool progress_was_interrupted(void)
{
    return LOAD(&progress.signal);
}

void progress_exit_if_interrupted(bool has_failed)
{
    console_status(NULL);
    if (!progress_was_interrupted())
        return;
    if (has_failed)
        console_note("interrupted before there was a result");
    else if (progress.watch.wants_end)
        console_note("interrupted: the result covers only the first %d%% of the time",
                     (int)(MAX(progress.done, 0) * 100));
    signal(progress.signal, SIG_DFL);
    raise(progress.signal);
}
