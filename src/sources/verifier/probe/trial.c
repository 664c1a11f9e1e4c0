/*
 * Runs one trial, and collects it only at its very end, so that its process group cannot become
 * another's.
 */
#include "sources/verifier/probe/trial.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/timestamp.h"
#include "record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define ABORT_GRACE (2 * NS_PER_SECOND)

/* It is ahead of the first run by at most what a pipe holds, so an endless input does no harm. */
static void copy_input(int saved, int pipe)
{
    static uint8_t data[1 << 16];
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (ssize_t got; (got = read(STDIN_FILENO, data, sizeof data)) > 0;) {
        struct bytes bytes = bytes_of(data, (size_t)got);
        if (file_write_all(saved, "", bytes) || file_write_all(pipe, "", bytes))
            break;
    }
    _exit(0);
}

pk_error *replay_init(struct replay *replay)
{
    *replay = (struct replay){-1, .first = -1};
    struct stat facts;
    if (fstat(STDIN_FILENO, &facts) != 0 || S_ISCHR(facts.st_mode))
        return NULL;
    if (S_ISREG(facts.st_mode)) {
        replay->offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
        replay->saved = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
        return replay->saved < 0 ? error_errno(errno, "standard input") : NULL;
    }
    int ends[2];
    TRY(file_create_temporary(&replay->saved));
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(errno, "cannot keep standard input");
    replay->first = ends[0];
    pid_t copier = fork();
    if (copier == 0)
        copy_input(replay->saved, ends[1]);
    pk_error *error = copier < 0 ? error_errno(errno, "cannot keep standard input") : NULL;
    replay->copier = MAX(copier, 0);
    close(ends[1]);
    return error;
}

void replay_stop_copying(struct replay *replay)
{
    if (replay->copier) {
        kill(replay->copier, SIGKILL);
        waitpid(replay->copier, NULL, 0);
    }
    close_descriptor(&replay->first);
    replay->first = -1;
    replay->copier = 0;
}

void replay_deinit(struct replay *replay)
{
    replay_stop_copying(replay);
    close_descriptor(&replay->saved);
}

/* Opened anew, so that each run has a position of its own. */
static int open_input(const struct replay *replay)
{
    if (replay->first >= 0)
        return replay->first;
    char path[40] = "/dev/null";
    if (replay->saved >= 0)
        snprintf(path, sizeof path, "/proc/self/fd/%d", replay->saved);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    lseek(fd, replay->offset, SEEK_SET);
    return fd;
}

struct start {
    const struct replay *replay;
    const sigset_t *mask;
};

static bool prepare(void *context)
{
    const struct start *start = context;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigprocmask(SIG_SETMASK, start->mask, NULL);
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    return dup2(open_input(start->replay), STDIN_FILENO) >= 0 &&
           dup2(nowhere, STDOUT_FILENO) >= 0 && dup2(nowhere, STDERR_FILENO) >= 0;
}

pk_error *trial_start(struct trial *trial, char *const *command, const struct replay *replay,
                      const sigset_t *mask, struct writer *writer)
{
    CLEANUP(environment_deinit) struct environment environment = {0};
    TRY(segment_export(&trial->segment, &environment));
    TRY(processes_init(&trial->processes, command, &environment, writer));
    struct child_options options = {.command = command,
                                    .environment = &environment,
                                    .prepare = prepare,
                                    .context = &(struct start){replay, mask}};
    pid_t pid;
    TRY(child_spawn(&options, &pid));
    return processes_add_command(&trial->processes, trial->pid = pid);
}

static void send_to_all(const struct trial *trial, int number)
{
    if (kill(-trial->pid, number) != 0 || getpgid(trial->pid) != trial->pid)
        kill(trial->pid, number);
}

static bool poll_command(struct trial *trial)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)trial->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid) {
        trial->status = info.si_code == CLD_EXITED ? info.si_status : 0;
        trial->ended_by = info.si_code == CLD_EXITED ? 0 : info.si_status;
        return true;
    }
    int64_t now = clock_now(CLOCK_MONOTONIC);
    if (now >= trial->deadline) {
        send_to_all(trial, trial->is_overdue ? SIGKILL : SIGABRT);
        trial->is_overdue = true;
        trial->deadline = now + ABORT_GRACE;
    }
    return false;
}

pk_error *trial_poll(struct trial *trial, bool *has_ended)
{
    if (!(*has_ended = poll_command(trial)))
        return processes_work(&trial->processes);
    int64_t now = clock_now(CLOCK_MONOTONIC);
    trial->ended_at = trial->ended_at ?: now;
    TRY(processes_any_running(&trial->processes, &trial->has_survivors));
    *has_ended =
        !trial->has_survivors || trial->is_overdue || now >= trial->ended_at + trial->patience;
    return *has_ended ? processes_finish(&trial->processes) : NULL;
}

void trial_deinit(struct trial *trial)
{
    size_t position = 0;
    for (pid_t pid; (pid = processes_next_running(&trial->processes, &position));)
        kill(pid, SIGKILL);
    if (trial->pid) {
        send_to_all(trial, SIGKILL);
        waitpid(trial->pid, NULL, 0);
    }
    processes_deinit(&trial->processes);
    segment_deinit(&trial->segment);
    *trial = (struct trial){0};
}
