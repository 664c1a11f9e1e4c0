/* Follows _Fork and clone, whose children would otherwise pass for those of a vfork. */
#include "agent/process/forks.h"

#include "agent/agent.h"
#include "agent/syscalls/syscalls.h"
#include "runtime/registration.h"
#include "runtime/side_call.h"
#include "wire/syscall.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <unistd.h>

static struct {
    void (*before)(void);
    void (*in_child)(void);
} handlers[16]; /* at most one for each agent, and the interposer's */
static size_t handler_count;

void pk_on_every_fork(void (*before)(void), void (*in_child)(void))
{
    /* A handler cannot be taken back, so a joined process has one for all. */
    if (!pk_is_joined())
        pthread_atfork(before, NULL, in_child);
    handlers[handler_count].before = before;
    handlers[handler_count++].in_child = in_child;
}

void pk_forks_forget(void)
{
    handler_count = 0;
}

void pk_forks_before(void)
{
    for (size_t i = handler_count; i--;) {
        if (handlers[i].before)
            handlers[i].before();
    }
}

void pk_forks_in_child(void)
{
    for (size_t i = 0; i < handler_count; i++)
        handlers[i].in_child();
}

static void before_fork(void *unused)
{
    (void)unused;
    if (!pk_are_agents_quiet || !pk_is_joined())
        pk_forks_before();
}

static void enter_child(void *unused)
{
    (void)unused;
    pk_registrations_after_fork();
    if (!pk_are_agents_quiet || !pk_is_joined())
        pk_forks_in_child();
}

/* From glibc 2.34. fork's own call of it does not come here. */
PK_HOOK pid_t _Fork(void); /* NOLINT(readability-redundant-declaration) */

pid_t _Fork(void)
{
    /* A program that looks it up finds this one in any glibc. */
    __typeof__(&_Fork) next = PK_NEXT(_Fork);
    if (!next)
        return fork();
    pk_side_call(before_fork, NULL);
    pid_t pid = next();
    if (!pid)
        pk_side_call(enter_child, NULL);
    return pid;
}

__attribute__((used)) long pk_fork_by_number(long number, long a, long b, long c, long d, long e)
{
    pk_side_call(before_fork, NULL);
    long result = pk_syscall_observed(PK_CALLER, number, (long[6]){a, b, c, d, e});
    if (!result)
        pk_side_call(enter_child, NULL);
    if (result >= 0)
        return result;
    errno = (int)-result;
    return -1;
}

struct child_start {
    int (*function)(void *);
    void *argument;
};

static int run_child(void *argument)
{
    const struct child_start *start = argument;
    pk_side_call(enter_child, NULL);
    int status = start->function(start->argument);
    /* libc would end the child without passing through _exit. */
    pk_agents_before_exit(status);
    return status;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
PK_HOOK int clone(int (*function)(void *), void *stack, int flags, void *argument, ...)
{
    va_list rest;
    va_start(rest, argument);
    void *parent_tid = va_arg(rest, void *), *tls = va_arg(rest, void *);
    void *child_tid = va_arg(rest, void *);
    va_end(rest);
    struct child_start start = {function, argument};
    if (function && !(flags & NOT_A_FORK)) {
        pk_side_call(before_fork, NULL);
        function = run_child;
        argument = &start;
    }
    return PK_NEXT(clone)(function, stack, flags, argument, parent_tid, tls, child_tid);
}
