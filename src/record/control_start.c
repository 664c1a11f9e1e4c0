/* Checks a session's settings, and runs the pikes executable to be its recorder. */
#include "base/cleanup.h"
#include "base/file_claim.h"
#include "base/guid.h"
#include "base/text.h"
#include "record/pool.h"
#include "record/programs.h"
#include "record/protocol.h"
#include "record/user.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    START_PATIENCE_MS = 30 * 1000
};

static pk_error *check_settings(const struct session_settings *settings)
{
    bool has_file = settings->storage != STORAGE_NONE && settings->storage != STORAGE_MEMORY;
    bool needs_limit =
        settings->storage == STORAGE_CIRCULAR || settings->storage == STORAGE_NEW_FILE;
    char file[LINK_FILE_SIZE], size[QUANTITY_TEXT_SIZE];
    TRY(link_file_name(settings->name, file));
    if (settings->storage > STORAGE_MEMORY || settings->on_full > PK_ON_FULL_WAIT)
        return error_usage("the session's mode is not known");
    if (settings->storage == STORAGE_NONE && !settings->is_realtime)
        return error_usage("a session needs a file, memory or real-time delivery");
    if (has_file && !*settings->path)
        return error_usage("a session of this mode needs a file");
    if (settings->storage == STORAGE_MEMORY && settings->is_realtime)
        return error_usage("a session in memory cannot also be real-time");
    if (has_file && (needs_limit || settings->size_limit) &&
        settings->size_limit < SESSION_MIN_FILE_SIZE)
        return error_usage("a file's size limit is at least %s",
                           format_size(SESSION_MIN_FILE_SIZE, size));
    if (settings->buffer_size > POOL_MAX_SIZE)
        return error_usage("the buffer may be at most %s", format_size(POOL_MAX_SIZE, size));
    return NULL;
}

static pk_error *make_absolute(char path[PATH_MAX])
{
    if (!*path || *path == '/')
        return NULL;
    AUTO_FREE char *folder = getcwd(NULL, 0);
    if (!folder)
        return error_with_errnum(error_errno(errno, "the current folder"), ENOTDIR);
    AUTO_BUFFER struct buffer whole = {0};
    buffer_printf(&whole, "%s/%s", folder[1] ? folder : "", path);
    if (whole.size >= PATH_MAX)
        return error_errno(ENAMETOOLONG, "%s", path);
    strcpy(path, buffer_string(&whole));
    return buffer_check(&whole);
}

/* The file that a session is writing may have a number that its settings lack. */
static bool writes_file(const struct session_status *session, const char *path)
{
    return (strcmp(path, session->settings.path) == 0 && strcmp(path, "/dev/null") != 0) ||
           file_is_same(path, session->file);
}

/* Two recorders would take the file from each other. */
static pk_error *check_clash(const struct session_settings *ours,
                             const struct session_status *other)
{
    const struct session_settings *theirs = &other->settings;
    char file[LINK_FILE_SIZE], other_file[LINK_FILE_SIZE];
    TRY(link_file_name(ours->name, file));
    TRY(link_file_name(theirs->name, other_file));
    if (strcmp(file, other_file) == 0)
        return error_with_errnum(error_new("session \"%s\" is already running", theirs->name),
                                 EEXIST);
    if (guid_equal(&ours->guid, &theirs->guid))
        return error_with_errnum(error_new("session \"%s\" has the same GUID", theirs->name),
                                 EEXIST);
    if (*ours->path && writes_file(other, ours->path))
        return error_with_errnum(
            error_new("%s: session \"%s\" is writing it", ours->path, theirs->name), EBUSY);
    return NULL;
}

static pk_error *check_others(const struct session_settings *settings)
{
    AUTO_ARRAY session_list others = {0};
    /* The recorder explains a runtime directory that cannot be used. */
    error_destroy(control_list(&others, NULL));
    for (size_t i = 0; i < others.count; i++)
        TRY(check_clash(settings, &others.items[i]));
    return NULL;
}

static const char *find_executable(char path[PATH_MAX])
{
    static const char *const places[] = {"pikes", "../bin/pikes"};
    Dl_info self;
    const char *slash = dladdr(places, &self) ? strrchr(self.dli_fname, '/') : NULL;
    for (size_t i = 0; slash && i < COUNT_OF(places); i++) {
        snprintf(path, PATH_MAX, "%.*s/%s", (int)(slash - self.dli_fname), self.dli_fname,
                 places[i]);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return path;
    }
    return "pikes";
}

/* The process forks the recorder and ends at once. */
static pk_error *spawn(const char *executable, const char *name, char *const *options, int fd)
{
    size_t count = 0;
    while (options && options[count])
        count++;
    AUTO_FREE char **words = calloc(count + 4, sizeof *words);
    TRY_ALLOC(words);
    words[0] = (char *)"pikes";
    words[1] = (char *)RECORDER_ARGUMENT;
    words[2] = (char *)name;
    for (size_t i = 0; i < count; i++)
        words[3 + i] = options[i];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    pid_t pid = 0;
    int failure = posix_spawn_file_actions_adddup2(&actions, fd, RECORDER_DESCRIPTOR);
    failure = failure ? failure : posix_spawnp(&pid, executable, &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return error_with_errnum(error_errno(failure, "cannot run %s", executable), ENOEXEC);
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    return NULL;
}

static pk_error *run_recorder(const char *executable, const struct start_message *message,
                              char *const *words, int tether, struct session_status *out)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(errno, "cannot start a recorder");
    AUTO_CLOSE int ours = ends[0];
    int failure = link_send(ours, (struct link_header){.kind = LINK_START},
                            bytes_of(message, sizeof *message), tether);
    pk_error *error = failure ? error_errno(failure, "cannot start a recorder")
                              : spawn(executable, message->settings.name, words, ends[1]);
    close(ends[1]);
    return error ? error : control_await(ours, message->settings.name, START_PATIENCE_MS, out);
}

pk_error *control_start(const struct control_start *request, struct control *out)
{
    struct start_message message = {.settings = request->settings};
    struct session_settings *settings = &message.settings;
    TRY(error_with_errnum(check_settings(settings), EINVAL));
    if (request->rule_count > PK_RULES)
        return error_with_errnum(error_usage("a session has at most %d rules", PK_RULES), EMFILE);
    for (; message.rule_count < request->rule_count; message.rule_count++)
        message.rules[message.rule_count] = request->rules[message.rule_count];
    snprintf(message.user, sizeof message.user, "%s", request->user ? request->user : "");
    TRY(make_absolute(settings->path));
    struct user user;
    TRY(user_find(request->user, &user));
    TRY(user_enter(&user));
    pk_error *clash = check_others(settings);
    TRY(error_first(clash, user_leave(&user)));

    char path[PATH_MAX];
    *out = (struct control){.patience = CALLBACK_PATIENCE};
    TRY(run_recorder(request->executable ? request->executable : find_executable(path), &message,
                     request->words, request->tether ? *request->tether : -1, &out->status));
    strcpy(out->name, settings->name);
    out->serial = out->status.serial;
    TRY(user_enter(&user));
    out->late_process = programs_await_callbacks(message.rules, message.rule_count, out->patience);
    return user_leave(&user);
}
