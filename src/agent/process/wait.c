/* Tells the tool how each child ended. From glibc 2.31, each way to wait comes to wait4 or waitid.
 */
#include "agent/process/children.h"

#include "agent/patch/detour.h"
#include "agent/process/process_log.h"
#include "base/macros.h"

#include <gnu/libc-version.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* They stay points of cancellation by calling libc's own. */
static __typeof__(wait4) *libc_wait4;
static __typeof__(waitid) *libc_waitid;

static pid_t hook_wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    int own_status;
    status = status ? status : &own_status;
    struct rusage own_usage;
    usage = usage ? usage : &own_usage;
    pid_t child = libc_wait4(pid, status, options, usage);
    if (child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)))
        pk_process_tell_collected((uint32_t)child, *status, pk_process_usage_of(usage));
    return child;
}

static int hook_waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
    siginfo_t own_info;
    info = info ? info : &own_info;
    int result = libc_waitid(type, id, info, options);
    if (result != 0 || !info->si_pid)
        return result;
    if (info->si_code == CLD_EXITED)
        pk_process_tell(PK_PROCESS_ENDED, (uint32_t)info->si_pid, W_EXITCODE(info->si_status, 0),
                        "");
    else if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
        pk_process_tell(PK_PROCESS_ENDED, (uint32_t)info->si_pid, W_EXITCODE(0, info->si_status),
                        "");
    return result;
}

/* The wait4 of those versions is no point of cancellation, and this is how they make one. */
static pid_t hook_waitpid(pid_t pid, int *status, int options)
{
    int type;
    /* NOLINTNEXTLINE(cert-pos47-c,concurrency-thread-canceltype-asynchronous) */
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
    pid_t child = hook_wait4(pid, status, options, NULL);
    pthread_setcanceltype(type, &type);
    return child;
}

static pid_t hook_wait(int *status)
{
    return hook_waitpid(-1, status, 0);
}

const char *pk_wait_hooks_install(void)
{
    const struct pk_detour detours[] = {{"wait4", (void *)hook_wait4, (void **)&libc_wait4},
                                        {"waitid", (void *)hook_waitid, (void **)&libc_waitid}};
    const struct pk_detour older[] = {{"waitpid", (void *)hook_waitpid},
                                      {"wait", (void *)hook_wait}};
    const char *obstacle = pk_detours_install(pk_libc(), detours, COUNT_OF(detours));
    if (obstacle || strverscmp(gnu_get_libc_version(), "2.31") >= 0)
        return obstacle;
    const struct link_map *threads = pk_libpthread();
    if (pk_function_find(threads, "waitpid").start)
        obstacle = pk_detours_install(threads, older, COUNT_OF(older));
    return obstacle ?: pk_detours_install(pk_libc(), older, COUNT_OF(older));
}
