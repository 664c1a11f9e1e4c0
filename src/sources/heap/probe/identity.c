/* Finds a recorded process in /proc, and reads its state there. */
#include "sources/heap/probe/identity.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/proc.h"
#include "wire/owner.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

uint32_t identity_own_id(pid_t tid)
{
    return proc_status_number((uint32_t)tid, "\nNSpid:");
}

bool identity_is_in_other_namespace(const struct heap_process *process)
{
    static uint64_t self;
    self = self ?: pk_owner_self();
    /* A process that has no /proc cannot tell its namespace, and is mostly in ours. */
    return !pk_owner_same_namespace(process->start.owner, 0) &&
           !pk_owner_same_namespace(process->start.owner, self);
}

static bool has_mark(pid_t pid, const struct pk_heap_start *start)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t mark;
    return pread(fd, &mark, sizeof mark, (off_t)start->mark_address) == sizeof mark &&
           mark == start->mark;
}

pid_t identity_find(const struct heap_process *process)
{
    if (!identity_is_in_other_namespace(process))
        return (pid_t)process->pid;
    AUTO_FOLDER DIR *folder = opendir("/proc");
    pid_t found = 0;
    for (const struct dirent *entry; folder && !found && (entry = readdir(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && pid != (pid_t)process->pid && identity_own_id(pid) == process->pid &&
            has_mark(pid, &process->start))
            found = pid;
    }
    return found;
}

bool identity_assume(pid_t tid)
{
    char path[32];
    struct stat facts;
    snprintf(path, sizeof path, "/proc/%d/mem", tid);
    if (geteuid() != 0 || stat(path, &facts) != 0 || (!facts.st_uid && facts.st_gid == getegid()))
        return false;
    setfsgid(facts.st_gid);
    setfsuid(facts.st_uid);
    return true;
}

void identity_resume(void)
{
    setfsuid(geteuid());
    setfsgid(getegid());
}

uint64_t identity_peak_rss(pid_t tid)
{
    AUTO_BUFFER struct buffer text = {0};
    return proc_bytes(proc_read(&text, "/proc/%d/status", tid), "\nVmHWM:");
}

/* One that has given up its memory has no size. */
bool identity_is_ending(pid_t tid)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *status = proc_read(&text, "/proc/%d/status", tid);
    uint64_t pending = proc_number(status, "\nSigPnd:", 16) | proc_number(status, "\nShdPnd:", 16);
    return !strstr(status, "\nVmSize:") || (pending >> (SIGKILL - 1) & 1);
}

bool identity_has_own_filter(pid_t tid)
{
    AUTO_BUFFER struct buffer their_text = {0}, our_text = {0};
    const char *theirs = proc_read(&their_text, "/proc/%d/status", tid);
    const char *ours = proc_read(&our_text, "/proc/self/status");
    /* Before Linux 5.9 there is only the mode. */
    const char *label = strstr(ours, "\nSeccomp_filters:") ? "\nSeccomp_filters:" : "\nSeccomp:";
    return proc_number(theirs, label, 10) > proc_number(ours, label, 10);
}
