/* A filter may kill for any call, so none is made on trial: each filter is read and run here. */
#include "record/join/filters.h"

#include "base/proc.h"
#include "runtime/sandbox/filter.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#define UNREADABLE "it has a seccomp filter, which only root can read, and which might kill it"

/* Before Linux 5.9 there is only the mode. */
static uint64_t filter_count(const char *status)
{
    return proc_number(status, "\nSeccomp_filters:", 10) ?: proc_number(status, "\nSeccomp:", 10);
}

pk_error *filters_init(struct filters *filters, const thread_list *threads)
{
    *filters = (struct filters){0};
    AUTO_BUFFER struct buffer text = {0};
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < threads->count; i++) {
        const char *status = proc_read(&text, "/proc/%u/status", threads->items[i]);
        if (proc_number(status, "\nSeccomp:", 10) == SECCOMP_MODE_STRICT)
            return error_new("it is in strict seccomp mode");
        least = *status ? MIN(least, filter_count(status)) : least;
        most = MAX(most, filter_count(status));
    }
    uint64_t ours = filter_count(proc_read(&text, "/proc/self/status"));
    /* Those of a container that we are in too let a program load a library. */
    if (!most || (most == ours && ours == filter_count(proc_read(&text, "/proc/1/status"))))
        return NULL;
    if (least != most)
        return error_new("its threads have different seccomp filters");
    filters->are_unread = true;
    return geteuid() == 0 && !ours ? NULL : error_new(UNREADABLE);
}

#define CALL(name, may_fail)                                      \
    {                                                             \
        SYS_##name, may_fail, "its seccomp filter forbids " #name \
    }

/* Those of the stub, of dlopen, of the allocator that dlopen calls, and of the agents. */
static const struct {
    short number;
    bool may_fail;
    const char *refusal;
} needed[] = {
    CALL(mmap, false),     CALL(munmap, false),
    CALL(mprotect, false), CALL(rt_sigprocmask, false),
    CALL(tgkill, false),   CALL(futex, false),
    CALL(getpid, false),   CALL(gettid, false),
    CALL(openat, false),   CALL(read, false),
    CALL(fstat, false),    CALL(newfstatat, false),
    CALL(close, false),    CALL(shmat, false),
    CALL(shmctl, false),   CALL(brk, true),
    CALL(madvise, true),   CALL(msync, true),
    CALL(prctl, true),     CALL(pread64, true),
    CALL(pwrite64, true),  CALL(sched_getaffinity, true),
};

static void judge(struct filters *filters, pid_t tid)
{
    struct sock_filter program[BPF_MAXINSNS];
    long length;
    for (uintptr_t i = 0; (length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, (void *)i, program)) > 0;
         i++) {
        struct sock_fprog filter = {(unsigned short)length, program};
        filters->verdicts.has_filter = true;
        pk_filter_judge(&filter, &filters->verdicts);
        if (pk_filter_punishes_loading(&filter))
            filters->refusal = "its seccomp filter forbids loading a library";
    }
}

void filters_read(struct filters *filters, pid_t tid)
{
    const struct pk_sandbox *verdicts = &filters->verdicts;
    filters->are_unread = false;
    judge(filters, tid);
    if (!verdicts->has_filter)
        filters->refusal = UNREADABLE;
    filters->forbid_restart =
        !verdicts->has_filter || pk_call_set_has(&verdicts->forbidden, SYS_restart_syscall);
    for (size_t i = COUNT_OF(needed); i--;) {
        if (pk_call_set_has(needed[i].may_fail ? &verdicts->fatal : &verdicts->forbidden,
                            needed[i].number))
            filters->refusal = needed[i].refusal;
    }
}
