/* Reads /proc/PID, a process's clock and its pidfd. */
#include "sources/processes/probe/reading.h"

#include "base/proc.h"
#include "base/timestamp.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_STATE = 3,
    STAT_PPID = 4,
    STAT_FLAGS = 9,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_START_STACK = 28,
    STAT_EXIT_CODE = 52,
};

/* The kernel's own, and those that are newer than some of its headers. */
enum {
    PF_EXITING = 0x4,
    PF_FORKNOEXEC = 0x40,
    PIDFD_OPEN_CALL = 434,
    PIDFD_WANTS_EXIT = 1 << 3,
};

struct pidfd_answer {
    uint64_t mask;
    uint64_t cgroup;
    uint32_t ids[11];
    int32_t status;
};

bool process_read_state(struct buffer *text, uint32_t pid, struct process_state *out)
{
    char *line = proc_read(text, "/proc/%u/stat", pid);
    char *name = strchr(line, '('), *at = strrchr(line, ')');
    if (!proc_has_our_pids() || !name || !at || strlen(at) < sizeof ") R")
        return false;
    *out = (struct process_state){0};
    memcpy(out->name, name + 1, MIN((size_t)(at - name - 1), sizeof out->name - 1));
    char state = at[2];
    at += strlen(") R");
    uint64_t fields[STAT_EXIT_CODE + 1];
    for (size_t i = STAT_STATE + 1; i <= STAT_EXIT_CODE; i++)
        fields[i] = strtoull(at, &at, 10);
    out->ppid = (uint32_t)fields[STAT_PPID];
    out->is_exiting = fields[STAT_FLAGS] & PF_EXITING;
    out->has_ended = (state == 'Z' || state == 'X') && fields[STAT_THREADS] <= 1;
    out->is_forked = fields[STAT_FLAGS] & PF_FORKNOEXEC;
    out->birth = fields[STAT_START_TIME];
    out->stack = fields[STAT_START_STACK];
    out->status = (int)fields[STAT_EXIT_CODE];
    /* One that is collected while the file is made shows no threads, and nothing else either. */
    return fields[STAT_THREADS] > 0;
}

uint64_t process_read_peak(struct buffer *text, uint32_t pid)
{
    uint64_t peak = proc_bytes(proc_read(text, "/proc/%u/status", pid), "\nVmHWM:");
    return peak && proc_has_our_pids() ? peak : PK_NOT_KNOWN;
}

uint64_t process_read_cpu_time(uint32_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid((pid_t)pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return PK_NOT_KNOWN;
    return (uint64_t)(used.tv_sec * NS_PER_SECOND + used.tv_nsec);
}

bool process_exists(uint32_t pid)
{
    return getpgid((pid_t)pid) >= 0;
}

int process_open(uint32_t pid)
{
    return (int)syscall(PIDFD_OPEN_CALL, pid, 0);
}

int process_read_status(int pidfd)
{
    struct pidfd_answer answer = {.mask = PIDFD_WANTS_EXIT};
    bool is_known = pidfd >= 0 && ioctl(pidfd, _IOWR(0xff, 11, struct pidfd_answer), &answer) == 0;
    return is_known && answer.mask & PIDFD_WANTS_EXIT ? answer.status : STATUS_NOT_KNOWN;
}
