/* Each trial opens or maps something of the tool's own, and records nothing. */
#include "record/abilities.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/linux.h"
#include "record/session.h"
#include "record/timeline.h"
#include "symbols/symbolizer.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <sched.h>

/* INT_MAX if the kernel has no such setting. */
static long setting(const char *path)
{
    AUTO_BUFFER struct buffer text = {0};
    error_destroy(file_read(path, 64, &text));
    return text.size ? strtol(buffer_string(&text), NULL, 10) : INT_MAX;
}

pk_error *ability_try_perf(struct perf_event_attr attributes, pid_t pid, int needed,
                           const char **remedy)
{
    static const char *const commands[] = {"sudo sysctl kernel.perf_event_paranoid=0",
                                           "sudo sysctl kernel.perf_event_paranoid=1",
                                           "sudo sysctl kernel.perf_event_paranoid=2"};
    attributes.size = sizeof attributes;
    attributes.disabled = attributes.exclude_hv = 1;
    AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attributes, pid,
                                     pid ? sched_getcpu() : -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0)
        return NULL;
    int failure = errno;
    long paranoid = setting("/proc/sys/kernel/perf_event_paranoid");
    if (failure == EACCES && paranoid > needed && paranoid != INT_MAX) {
        *remedy = commands[needed];
        return error_new("kernel.perf_event_paranoid is %ld", paranoid);
    }
    bool is_refused =
        failure == EACCES || failure == EPERM || (failure == ENOSYS && paranoid != INT_MAX);
    *remedy = is_refused ? "allow the call, as with: docker run --cap-add PERFMON"
                         : "use a kernel and a (virtual) machine that support it";
    return error_errno(failure, "perf_event_open");
}

static pk_error *try_clock(const char **remedy)
{
    *remedy = "unset PIKES_CLOCK, or boot with clocksource=" PK_COUNTER_SOURCE
              " if the machine's counter is steady";
    return timeline_best_clock() == PK_CLOCK_COUNTER
               ? NULL
               : error_new("the clock source is not " PK_COUNTER_SOURCE);
}

static pk_error *try_debug_symbols(const char **remedy)
{
    *remedy = "install libc6-dbg (and the -dbgsym packages of other libraries), or set "
              "DEBUGINFOD_URLS to your distribution's server";
    Dl_info libc;
    if (!dladdr((void *)gnu_get_libc_version, &libc))
        return error_new("the C library was not found");
    AUTO_SYMBOLIZER struct symbolizer *symbolizer = NULL;
    struct code_names names = {0};
    struct code_module module = {.path = libc.dli_fname, .bias = (uintptr_t)libc.dli_fbase};
    TRY(symbolizer_create(&(struct symbolizer_options){0}, &symbolizer));
    TRY(symbolizer_name(symbolizer, &module, (uintptr_t)libc.dli_saddr, &names));
    return names.count && names.places[0].line ? NULL
                                               : error_new("%s has no debug file", libc.dli_fname);
}

static pk_error *try_sessions(const char **remedy)
{
    *remedy = "set PIKES_RUNTIME_DIR to a folder of your own, for pikes and for the programs";
    return session_reap_killed();
}

static pk_error *try_descriptors(const char **remedy)
{
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, getpid(), 0);
    AUTO_CLOSE int copy = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, process, 0);
    *remedy = "use Linux 5.6 or later; in a container, docker run --cap-add SYS_PTRACE";
    return copy < 0 ? error_errno(errno, "pidfd_getfd") : NULL;
}

static pk_error *try_finding_libraries(const char **remedy)
{
    *remedy = "use glibc 2.35 or later";
    return dlsym(RTLD_DEFAULT, "_dl_find_object")
               ? NULL
               : error_new("glibc %s has no _dl_find_object", gnu_get_libc_version());
}

static pk_error *try_downloads(const char **remedy)
{
    *remedy = "install libcurl4 and libdebuginfod1, or your system's packages of them";
    if (!dlopen("libcurl.so.4", RTLD_LAZY) && !dlopen("libcurl-gnutls.so.4", RTLD_LAZY))
        return error_new("libcurl.so.4 is not installed");
    return dlopen("libdebuginfod.so.1", RTLD_LAZY)
               ? NULL
               : error_new("libdebuginfod.so.1 is not installed");
}

const struct ability recorder_abilities[] = {
    {"cycle_counter", "Cycle counter as clock", "each event costs more", try_clock},
    {"sockets", "Looking at a program's sockets",
     "a static program's peers have no names, and a pointer that waits in a socket holds no block",
     try_descriptors},
    {"library_lookup", "Quick lookup of libraries",
     "each event costs more, and so does a stack through generated code", try_finding_libraries},
    {"debug_symbols", "Debug symbols for libc", "its inner functions have no names or lines",
     try_debug_symbols},
    {"downloads", "Downloading symbols", "symbol servers cannot be used", try_downloads},
    {"runtime_directory", "Runtime directory", "only \"-- COMMAND\" can be recorded", try_sessions},
    {NULL},
};
