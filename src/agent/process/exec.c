/*
 * Gives the agents to each program that the process starts, or says why it cannot have them. Every
 * exec and spawn of libc ends in one of these hooks, often in the child of a vfork.
 */
#include "agent/process/children.h"

#include "agent/agent.h"
#include "agent/inherited_filters.h"
#include "agent/patch/detour.h"
#include "agent/process/environment.h"
#include "agent/process/exec_memory.h"
#include "agent/process/process_log.h"
#include "agent/sandbox.h"
#include "agent/syscalls/syscalls.h"
#include "base/macros.h"
#include "runtime/side_call.h"
#include "runtime/stack_bounds.h"
#include "wire/syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>

struct exec {
    long number; /* SYS_execve or SYS_execveat */
    int folder;
    int flags;
    const char *path;
    char *const *words;
    char *const *given;
    struct pk_caller caller;

    char *const *environment;
    struct pk_exec_memory *memory; /* which holds that, unless it is the given one */
    bool is_announced;
    bool lacks_room;
};

/* A sandbox may forbid geteuid. */
static void find_user(struct pk_program *program)
{
    struct stat status = {0};
    bool is_known = PK_SYSCALL(SYS_newfstatat, AT_FDCWD, "/proc/self", &status, 0) == 0;
    program->user = is_known ? status.st_uid : (uid_t)getauxval(AT_EUID);
    program->group = is_known ? status.st_gid : (gid_t)getauxval(AT_EGID);
}

/* Having no descriptor to spare says nothing: the exec may close some. */
static bool is_library_readable(void)
{
    long fd = PK_SYSCALL(SYS_openat, AT_FDCWD, pk_process_settings(), O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        PK_SYSCALL(SYS_close, fd);
    return fd != -ENOENT && fd != -ENOTDIR && fd != -EACCES;
}

static enum pk_obstacle find_obstacle(const struct exec *exec, struct pk_program *program)
{
    enum pk_obstacle in_file = pk_program_inspect(program);
    if (in_file == PK_OBSTACLE_ABSENT || pk_obstacle_forbids_preload(in_file))
        return in_file;
    const char *log = pk_environment_find(exec->given, PK_PROCESS_LOG_VARIABLE);
    if (log && pk_is_other_process_log(log))
        return PK_OBSTACLE_NESTED;
    if (in_file != PK_OBSTACLE_STATIC &&
        pk_environment_find(exec->given, "LD_TRACE_LOADED_OBJECTS"))
        return PK_OBSTACLE_NOT_RUN;
    /* These hold for the program's own children too. */
    enum pk_obstacle around = pk_process_log_obstacle(program->user);
    if (!around && !is_library_readable())
        around = PK_OBSTACLE_LIBRARY;
    return around ?: in_file ?: exec->lacks_room ? PK_OBSTACLE_ROOM : PK_OBSTACLE_NONE;
}

static bool rewrite_environment(struct exec *exec, char **(*rewrite)(char *const *, void *))
{
    if ((exec->memory = pk_exec_memory_take(pk_environment_room(exec->given))))
        exec->environment = rewrite(exec->given, exec->memory->data);
    return exec->memory;
}

static void prepare(void *argument)
{
    struct exec *exec = argument;
    /* The tool joins the new program in its turn. */
    if (pk_is_joined()) {
        const char *name =
            exec->path && pk_is_readable((uintptr_t)exec->path & -8ul) ? exec->path : "";
        pk_process_tell(PK_PROCESS_EXEC, 0, PK_OBSTACLE_NONE, name);
        pk_agents_before_exec(name);
        exec->is_announced = true;
        return;
    }
    if (!pk_sandbox_admits_new_agents()) {
        pk_agent_unobserved(
            "", "it starts a program under a seccomp filter that pikes cannot start under");
        if (pk_environment_has_library(exec->given))
            rewrite_environment(exec, pk_environment_without_library);
        exec->is_announced = true;
        return;
    }
    pk_filters_pass_on();
    struct pk_program program = {exec->folder, exec->path, exec->words};
    char descriptor[32];
    if ((exec->flags & AT_EMPTY_PATH) && exec->path && !*exec->path) {
        snprintf(descriptor, sizeof descriptor, "/proc/self/fd/%d", exec->folder);
        program.path = descriptor;
    }
    find_user(&program);
    enum pk_obstacle obstacle = find_obstacle(exec, &program);
    /* Without /proc, a descriptor's file only seems to be absent. */
    if (obstacle == PK_OBSTACLE_ABSENT && program.path != descriptor)
        return;
    if (!obstacle || (obstacle == PK_OBSTACLE_ABSENT && is_library_readable())) {
        bool has_all = pk_environment_is_complete(exec->given) ||
                       (!exec->lacks_room && rewrite_environment(exec, pk_environment_complete));
        obstacle = has_all ? PK_OBSTACLE_NONE : PK_OBSTACLE_ROOM;
    } else if (obstacle == PK_OBSTACLE_ABSENT) {
        obstacle = PK_OBSTACLE_LIBRARY;
    }
    if (pk_obstacle_forbids_preload(obstacle) && pk_environment_has_library(exec->given))
        rewrite_environment(exec, pk_environment_without_library);

    /* A script goes by its own name, unless its interpreter is at fault. */
    const char *name = !obstacle && program.path == program.interpreter ? exec->path : program.path;
    if (name == descriptor || !*name)
        name = exec->words && *exec->words ? *exec->words : descriptor;
    pk_process_tell_exec(name, obstacle, exec->words);
    pk_agents_before_exec(name);
    exec->is_announced = true;
}

static void take_back(void *argument)
{
    struct exec *exec = argument;
    if (exec->memory)
        pk_exec_memory_release(exec->memory);
    pk_process_tell(PK_PROCESS_EXEC_FAILED, 0, 0, "");
    pk_agents_after_failed_exec();
}

/* Returns an errno. */
static int attempt(struct exec *exec)
{
    exec->environment = exec->given;
    exec->memory = NULL;
    exec->is_announced = false;
    if (pk_process_log_is_open())
        pk_side_call(prepare, exec);
    /* Those of execve are these, less the first. */
    long arguments[7] = {exec->folder, (long)exec->path, (long)exec->words, (long)exec->environment,
                         exec->flags};
    long result =
        pk_syscall_observed(exec->caller, exec->number, arguments + (exec->number == SYS_execve));
    if (exec->is_announced)
        pk_side_call(take_back, exec);
    return (int)-result;
}

static int run(struct exec *exec)
{
    int failure = attempt(exec);
    if (failure == E2BIG && exec->memory) {
        exec->lacks_room = true;
        failure = attempt(exec);
    }
    errno = failure;
    return -1;
}

static int hook_execve(const char *path, char *const *words, char *const *environment)
{
    return run(&(struct exec){SYS_execve, AT_FDCWD, 0, path, words, environment, PK_CALLER});
}

static int hook_execveat(int folder, const char *path, char *const *words, char *const *environment,
                         int flags)
{
    return run(&(struct exec){SYS_execveat, folder, flags, path, words, environment, PK_CALLER});
}

static int hook_fexecve(int fd, char *const *words, char *const *environment)
{
    if (fd >= 0 && words && environment)
        return hook_execveat(fd, "", words, environment, AT_EMPTY_PATH);
    errno = EINVAL;
    return -1;
}

__attribute__((used)) long pk_exec_by_number(long number, long a, long b, long c, long d, long e)
{
    if (number == SYS_execve)
        return hook_execve((const char *)a, (char *const *)b, (char *const *)c);
    return hook_execveat((int)a, (const char *)b, (char *const *)c, (char *const *)d, (int)e);
}

const char *pk_exec_hooks_install(void)
{
    const struct pk_detour detours[] = {{"execve", (void *)hook_execve},
                                        {"fexecve", (void *)hook_fexecve},
                                        {"execveat", (void *)hook_execveat}};
    /* The last came with glibc 2.34. */
    const struct link_map *libc = pk_libc();
    return pk_detours_install(libc, detours,
                              COUNT_OF(detours) - !pk_function_find(libc, "execveat").start);
}
