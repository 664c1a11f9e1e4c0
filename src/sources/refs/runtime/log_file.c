/*
 * Nothing is held back between records, so a crash loses none. System calls are made directly,
 * since libc's would let a thread be cancelled while it has the lock.
 */
#include "sources/refs/runtime/log_file.h"

#include "runtime/region.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
    TEXT_SIZE = 1 << 19,
    LONGEST_LINE = 2 * PATH_MAX,
    HIGH_DESCRIPTOR = 700 /* out of the way of those that a program expects to get */
};

struct log {
    char path[PATH_MAX]; /* empty for a standard stream */
    int fd;
    struct stat identity;
    bool is_inherited;
    const struct log *same_as;
};

static const char *const variables[PK_LOGS] = {"XPCOM_MEM_REFCNT_LOG", "XPCOM_MEM_COMPTR_LOG",
                                               "XPCOM_MEM_ALLOC_LOG", "XPCOM_MEM_BLOAT_LOG"};

static struct shared {
    struct log logs[PK_LOGS];
    pthread_mutex_t lock;
    unsigned targets;
    size_t size;
    char text[TEXT_SIZE];
} * shared;

static __thread bool is_writing __attribute__((tls_model("initial-exec")));

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool open_path(struct log *log)
{
    int fd = (int)syscall(SYS_openat, AT_FDCWD, log->path,
                          O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666);
    log->fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (log->fd >= 0)
        syscall(SYS_close, fd);
    else
        log->fd = fd;
    return log->fd >= 0 && fstat(log->fd, &log->identity) == 0;
}

static bool is_open(const struct log *log)
{
    struct stat now;
    return fstat(log->fd, &now) == 0 && is_same_file(&now, &log->identity);
}

/* Empties the file, unless another process is writing it. */
static bool claim(const struct log *log)
{
    if (!S_ISREG(log->identity.st_mode))
        return true;
    if (flock(log->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return false;
    return ftruncate(log->fd, 0) == 0;
}

/* "refs.log" becomes "refs_pid123.log". */
static bool open_for_this_process(struct log *log)
{
    char suffix[32];
    size_t length = strlen(log->path);
    bool has_extension = length > 4 && strcmp(log->path + length - 4, ".log") == 0;
    length -= has_extension ? 4 : 0;
    int added = snprintf(suffix, sizeof suffix, "_pid%d%s", getpid(), has_extension ? ".log" : "");
    if (length + (size_t)added >= sizeof log->path)
        return false;
    strcpy(log->path + length, suffix);
    if (!open_path(log))
        return false;
    claim(log);
    return true;
}

static bool open_log(struct log *log, const char *name)
{
    if (strcmp(name, "1") == 0 || strcmp(name, "2") == 0) {
        log->fd = *name - '0';
        return fstat(log->fd, &log->identity) == 0;
    }
    /* The program may change its directory before a child opens a file. */
    if (*name != '/' && getcwd(log->path, sizeof log->path - 1))
        strcat(log->path, "/");
    if (strlen(log->path) + strlen(name) >= sizeof log->path) {
        errno = ENAMETOOLONG;
        return false;
    }
    strcat(log->path, name);
    for (const struct log *other = shared->logs; other < log; other++) {
        if (*other->path && other->fd >= 0 && stat(log->path, &log->identity) == 0 &&
            is_same_file(&other->identity, &log->identity))
            return (log->same_as = other->same_as ?: other);
    }
    if (!open_path(log))
        return false;
    if (claim(log))
        return true;
    syscall(SYS_close, log->fd);
    return open_for_this_process(log);
}

static void after_fork_in_child(void)
{
    shared->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (struct log *log = shared->logs; log < shared->logs + PK_LOGS; log++) {
        if (!*log->path || log->same_as || !S_ISREG(log->identity.st_mode))
            continue;
        if (is_open(log))
            syscall(SYS_close, log->fd);
        log->fd = -1;
        log->is_inherited = true;
    }
}

bool pk_ref_logs_are_named(void)
{
    for (size_t i = 0; i < PK_LOGS; i++) {
        if (secure_getenv(variables[i]))
            return true;
    }
    return false;
}

unsigned pk_ref_logs_open(void)
{
    unsigned opened = 0;
    const char *names[PK_LOGS];
    for (size_t i = 0; i < PK_LOGS; i++) {
        if (!(names[i] = secure_getenv(variables[i])) || !*names[i] || !PK_REGION(shared))
            continue;
        struct log *log = &shared->logs[i];
        for (size_t j = 0; j < i && !log->same_as; j++) {
            if (opened & BIT(j) && strcmp(names[i], names[j]) == 0)
                log->same_as = &shared->logs[j];
        }
        if (log->same_as || open_log(log, names[i]))
            opened |= (unsigned)BIT(i);
        else
            dprintf(STDERR_FILENO, "pikes: %s: cannot write %s: %m\n", variables[i], names[i]);
    }
    return opened && pthread_atfork(NULL, NULL, after_fork_in_child) == 0 ? opened : 0;
}

/* A program may have closed the descriptor, and even have a file of its own there now. */
static bool make_ready(struct log *log)
{
    if (log->is_inherited) {
        log->is_inherited = false;
        return open_for_this_process(log);
    }
    return !*log->path || is_open(log) || open_path(log);
}

static void flush(void)
{
    for (size_t i = 0; i < PK_LOGS; i++) {
        struct log *log = &shared->logs[i];
        if (!(shared->targets & BIT(i)) || !make_ready(log))
            continue;
        for (size_t done = 0; done < shared->size;) {
            long count = syscall(SYS_write, log->fd, shared->text + done, shared->size - done);
            if (count <= 0 && errno != EINTR)
                break;
            done += (size_t)MAX(count, 0);
        }
    }
    shared->size = 0;
}

bool pk_ref_text_begin(unsigned logs)
{
    if (is_writing || !logs)
        return false;
    is_writing = true;
    pthread_mutex_lock(&shared->lock);
    shared->size = shared->targets = 0;
    for (const struct log *log = shared->logs; logs; log++, logs >>= 1)
        shared->targets |= (logs & 1) << ((log->same_as ?: log) - shared->logs);
    return true;
}

void pk_ref_text_add(const char *format, ...)
{
    if (TEXT_SIZE - shared->size < LONGEST_LINE)
        flush();
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(shared->text + shared->size, LONGEST_LINE, format, arguments);
    va_end(arguments);
    shared->size += (size_t)MIN(MAX(length, 0), LONGEST_LINE - 1);
}

void pk_ref_text_end(void)
{
    flush();
    pthread_mutex_unlock(&shared->lock);
    is_writing = false;
}
