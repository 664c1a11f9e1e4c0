/*
 * An agent is the part of a source that runs inside a program. One preloaded library holds the
 * interposer and the agents, and the interposer tells those that are on what the process does.
 */
#pragma once

#include "agent/join/join.h"
#include "agent/next.h"
#include "wire/sandbox.h"

#include <link.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <ucontext.h>

#pragma GCC visibility push(hidden)

/* Any function may be NULL. */
struct pk_agent {
    const char *name; /* it is on if PK_AGENTS_VARIABLE lists this; NULL for always */

    /*
     * At the first hook, which may be inside malloc and before any constructor. There is one
     * thread. These four run with pk_busy set. In a joined process there are other threads, the
     * first two run at each join, and the other two never do; see docs/architecture.md.
     */
    void (*start)(void);
    /* Right after every agent's `start`. */
    void (*started)(void);
    /* From the library's constructor, where exit handlers may be added. */
    void (*load)(void);
    /* Before a module's constructors, the one moment at which no thread can be in its code. */
    void (*module_loaded)(const struct link_map *module);
    /* From the library's destructor. */
    void (*unload)(void);
    /* On a side stack, perhaps in the child of a vfork. The second follows if the exec fails. */
    void (*before_exec)(const char *path);
    void (*after_failed_exec)(void);
    /* From _exit, however that was reached. Not in the child of a vfork, nor is the next. */
    void (*before_exit)(int status);
    /*
     * A signal is about to end the process. This runs in its handler with signals blocked, at any
     * point of the program or of a hook, perhaps on a small stack and in several threads at once.
     */
    void (*before_death)(int signal, const ucontext_t *context);
    /*
     * The program is about to confine itself, and any call may still be made. If
     * pk_are_agents_quiet is set by now, none of these functions is called again.
     */
    void (*before_sandbox)(const struct pk_sandbox *next);
    /*
     * pikes leaves a process that it has joined. This runs on a side stack, from any point of the
     * program, with pk_are_agents_quiet set. Other threads may stay inside hooks for long after.
     */
    void (*leave)(void);
};

/* PK_AGENT(heap) = {"heap", .start = start}; */
#define PK_AGENT(identifier)                        \
    static const struct pk_agent identifier##_agent \
        __attribute__((section("pk_agents"), used, aligned(sizeof(void *))))

/*
 * Set while the thread runs pikes' own code or an allocator, whose allocations are not the
 * program's. In static TLS, since the first use of any other kind may call malloc.
 */
extern __thread bool pk_busy;

/*
 * Set once the program's sandbox forbids what the agents need, which has then been reported, and
 * between joins. Hooks only pass their calls on: they make no system call and read no clock.
 */
extern bool pk_are_agents_quiet;

/*
 * Set once libc is asked to free its own blocks, as the process ends. The loader then forgets or
 * unloads libraries that the program has left open.
 */
extern bool pk_is_libc_freed;

/* It does nothing the second time, or before libc knows the environment. */
void pk_agents_start(void);
/* In its place, for each join and each leaving. */
void pk_agents_join(void);
void pk_agents_leave(void);
void pk_agents_before_exit(int status);
void pk_agents_before_exec(const char *path);
void pk_agents_after_failed_exec(void);
/* For the handler of a signal that is about to end the process. */
void pk_agents_before_death(int signal, const siginfo_t *info, const ucontext_t *context);
void pk_agents_before_sandbox(const struct pk_sandbox *next, bool go_quiet);

/* Whether this is a child that ran no fork handlers, and so may share its parent's memory. */
bool pk_is_vfork_child(void);

/*
 * Says that this process is not wholly checked by a source, such as "heap", or by any if that is
 * "". Reports give the reason after the program's name, as in "it is built with a sanitizer".
 * It says each thing once, leaves errno alone, and is safe in a handler and on a small stack.
 */
void pk_agent_unobserved(const char *source, const char *reason);

/* The `recorder` of the session that has joined the process, or NULL. */
extern const uint32_t *pk_joined_recorder;

#pragma GCC visibility pop

/* Whether this library was loaded into a running process. */
static inline bool pk_is_joined(void)
{
    return pk_join_leave;
}

/* For the start of a hook that a patch leads to: a pikes that was killed cannot take that out. */
static inline void pk_leave_if_over(void)
{
    const uint32_t *recorder = __atomic_load_n(&pk_joined_recorder, __ATOMIC_RELAXED);
    if (__builtin_expect(recorder != NULL, 0) &&
        __atomic_load_n(recorder, __ATOMIC_RELAXED) - 1 >= FUTEX_TID_MASK)
        pk_join_leave();
}

/* From glibc 2.32. */
extern char __libc_single_threaded __attribute__((weak, visibility("default")));

static inline bool pk_is_single_threaded(void)
{
    if (__builtin_expect(&__libc_single_threaded != NULL, 1))
        return __libc_single_threaded;
        /* Every glibc before that has multiple_threads here in a thread's descriptor. */
#if defined(__x86_64__)
    return !((const int *)__builtin_thread_pointer())[6];
#else
    return !*(const int *)pthread_self();
#endif
}
