/* The recorder holds a lock on a file that names its trace, so the kernel tells whether it lives.
 */
#include "cli/windows/xperf_logger.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/file_claim.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/recording.h"
#include "wire/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define DEFAULT_PATH "kernel.pikes"

struct logger {
    char lock[PATH_MAX + 16];
    char messages[PATH_MAX + 16];
    char trace[PATH_MAX + 16];
    int fd;         /* of the lock */
    int start_pipe; /* the end that the recorder writes to */
};

static void logger_deinit(struct logger *logger)
{
    close_descriptor(&logger->fd);
}

static pk_error *logger_init(struct logger *logger)
{
    char folder[PATH_MAX];
    struct pk_registry *registry;
    /* Opening the registry makes the folder, and checks that it is private. */
    int errnum = pk_registry_open(&registry);
    if (errnum || (errnum = pk_runtime_directory(folder, sizeof folder)) != 0)
        return error_errno(errnum, "the runtime directory");
    snprintf(logger->lock, sizeof logger->lock, "%s/xperf.lock", folder);
    snprintf(logger->messages, sizeof logger->messages, "%s/xperf.log", folder);
    snprintf(logger->trace, sizeof logger->trace, "%s/xperf.pikes", folder);
    logger->fd = open(logger->lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return logger->fd < 0 ? error_errno(errno, "%s", logger->lock) : NULL;
}

/* 0 if there is none; -1 if it is in another PID namespace. */
static pid_t running_recorder(const struct logger *logger)
{
    struct flock lock = {.l_type = F_WRLCK};
    if (fcntl(logger->fd, F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
        return 0;
    return lock.l_pid > 0 ? lock.l_pid : -1;
}

static pk_error *forget_trace(const struct logger *logger)
{
    return ftruncate(logger->fd, 0) != 0 ? error_errno(errno, "%s", logger->lock) : NULL;
}

static pk_error *record(const struct logger *logger, const char *const *words, const char *path)
{
    if (fcntl(logger->fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0)
        return error_new("another recording has just been started");
    AUTO_FREE char *folder = getcwd(NULL, 0);
    bool is_relative = *path != '/' && folder;
    TRY(forget_trace(logger));
    if (dprintf(logger->fd, "%s%s%s", is_relative ? folder : "", is_relative ? "/" : "", path) < 0)
        return error_errno(errno, "%s", logger->lock);
    CLEANUP(arguments_deinit) struct arguments arguments = {0};
    TRY(arguments_parse(&command_record, (char **)words, &arguments, &(bool){false}));
    struct recording_result result;
    pk_error *error = recording_run(&arguments, path, logger->start_pipe, &result);
    char size[QUANTITY_TEXT_SIZE];
    if (result.has_started)
        console_note("%ju event%s, %ju lost, %s", (uintmax_t)result.events,
                     result.events == 1 ? "" : "s", (uintmax_t)result.lost,
                     format_size(result.size, size));
    return error;
}

static _Noreturn void become_recorder(const struct logger *logger, int messages,
                                      const char *const *words, const char *path)
{
    setsid();
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(messages, STDERR_FILENO);
    /* Whoever waits for a pipe of ours to close must not wait for the recording. */
    for (int fd = STDERR_FILENO + 1; fd < FD_SETSIZE; fd++) {
        if (fd != logger->fd && fd != logger->start_pipe)
            close(fd);
    }
    pk_error *error = record(logger, words, path);
    if (error)
        console_line("%s", error->message);
    _exit(error ? EXIT_FAILED : EXIT_DONE);
}

/* The pipe ends with no byte if the recorder does not start. */
static pk_error *await_start(const struct logger *logger, pid_t child, int start_pipe)
{
    if (TEMP_FAILURE_RETRY(read(start_pipe, &(char){0}, 1)) == 1)
        return NULL;
    waitpid(child, NULL, 0);
    AUTO_BUFFER struct buffer said = {0};
    TRY(file_read(logger->messages, 1 << 20, &said));
    TRY(running_recorder(logger) ? NULL : forget_trace(logger));
    return error_new("%.*s", (int)(said.size - (said.size > 0)), buffer_string(&said));
}

pk_error *xperf_logger_start(const char *const *words, const char *path)
{
    if (path && (!*path || strcmp(path, "-") == 0))
        return error_usage("-f takes a file");
    CLEANUP(logger_deinit) struct logger logger = {.fd = -1};
    TRY(logger_init(&logger));
    if (running_recorder(&logger))
        return error_new("a recording is running already; \"pikes xperf -d FILE\" ends it");
    AUTO_CLOSE int messages =
        open(logger.messages, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    if (messages < 0)
        return error_errno(errno, "%s", logger.messages);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(errno, "cannot start the recorder");
    AUTO_CLOSE int ours = ends[0];
    logger.start_pipe = ends[1];
    pid_t child = fork();
    if (child)
        close(logger.start_pipe);
    if (child < 0)
        return error_errno(errno, "cannot start the recorder");
    if (!child)
        become_recorder(&logger, messages, words, path ? path : logger.trace);
    TRY(await_start(&logger, child, ours));
    /* Only what it says from now on is repeated at the end. */
    if (ftruncate(messages, 0) != 0)
        return error_errno(errno, "%s", logger.messages);
    console_note("recording; end it with: pikes xperf -d FILE");
    return NULL;
}

static pk_error *copy_file(const char *from, const char *to)
{
    AUTO_CLOSE int in = open(from, O_RDONLY | O_CLOEXEC), out = -1;
    if (in < 0)
        return error_errno(errno, "%s", from);
    TRY(file_open_to_write(to, &out));
    /* EINVAL: it is a pipe or a device. */
    ssize_t sent = ftruncate(out, 0) == 0 || errno == EINVAL ? 1 : -1;
    while (sent > 0)
        sent = sendfile(out, in, NULL, 1 << 30);
    return sent < 0 ? error_errno(errno, "%s", to) : NULL;
}

static pk_error *move_file(const char *from, const char *to)
{
    if (file_is_same(from, to))
        return NULL;
    /* Another recording may have taken the name since ours was killed. */
    TRY(file_check_not_written(from));
    CLEANUP(file_claim_deinit) struct file_claim claim = {0};
    TRY(file_claim_init(&claim, to));
    struct stat status;
    bool is_plain = lstat(to, &status) != 0 || S_ISREG(status.st_mode);
    if (is_plain && rename(from, to) == 0)
        return NULL;
    file_claim_deinit(&claim);
    TRY(copy_file(from, to));
    unlink(from);
    return NULL;
}

static void repeat_messages(const struct logger *logger)
{
    AUTO_BUFFER struct buffer said = {0};
    error_destroy(file_read(logger->messages, 1 << 20, &said));
    char *rest = (char *)buffer_string(&said);
    for (char *line; (line = strtok_r(NULL, "\n", &rest));)
        console_line("%s", line);
}

pk_error *xperf_logger_stop(const char *path)
{
    CLEANUP(logger_deinit) struct logger logger = {.fd = -1};
    TRY(logger_init(&logger));
    pid_t pid = running_recorder(&logger);
    if (pid < 0)
        return error_new("the recording was started in another container; end it there");
    if (pid && kill(pid, SIGTERM) != 0 && errno != ESRCH)
        return error_errno(errno, "cannot end the recorder, process %d", pid);
    if (fcntl(logger.fd, F_SETLKW, &(struct flock){.l_type = F_WRLCK}) != 0)
        return error_errno(errno, "%s", logger.lock);
    char trace[sizeof logger.trace] = "";
    if (pread(logger.fd, trace, sizeof trace - 1, 0) <= 0)
        return error_new("nothing is being recorded; \"pikes xperf -on PROFILE\" starts");
    repeat_messages(&logger);
    if (!path)
        path = strstr(trace, logger.trace) ? DEFAULT_PATH : trace;
    pk_error *error = move_file(trace, path);
    if (error)
        return access(trace, F_OK) ? error : error_prefix(error, "the trace is still in %s", trace);
    console_note("wrote %s", path);
    return forget_trace(&logger);
}
