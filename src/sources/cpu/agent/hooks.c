/* The functions through which the sampler learns of threads, and stays out of a program's sight. */
#include "agent/agent.h"
#include "base/macros.h"
#include "runtime/region.h"
#include "runtime/stack_tree.h"
#include "sources/cpu/agent/accounts.h"
#include "sources/cpu/agent/handlers.h"
#include "sources/cpu/agent/sampler.h"
#include "sources/cpu/agent/signal.h"

#include <errno.h>
#include <pthread.h>
#include <threads.h>

/* What a new thread is to run. It is not from malloc, where a heap trace would show it. */
struct launch {
    bool is_taken;
    void *routine;
    void *argument;
};

static struct launch launches[256];

static struct launch *launch_create(void *routine, void *argument)
{
    pk_agents_start();
    if (!pk_sampler_is_on())
        return NULL;
    struct launch *launch = NULL;
    for (size_t i = 0; i < COUNT_OF(launches) && !launch; i++) {
        /* Pairs with the store in launch_destroy. */
        if (!LOAD_RELAXED(&launches[i].is_taken) && !EXCHANGE(&launches[i].is_taken, true))
            launch = &launches[i];
    }
    launch = launch ? launch : pk_region_map(sizeof *launch);
    if (launch) {
        launch->routine = routine;
        launch->argument = argument;
    }
    return launch;
}

static void launch_destroy(struct launch *launch)
{
    if (LOAD_RELAXED(&launch->is_taken))
        STORE_RELEASE(&launch->is_taken, false);
    else
        pk_region_unmap(launch, sizeof *launch);
}

static struct launch begin_thread(struct launch *launch, struct pk_caller caller)
{
    struct launch copy = {false, launch->routine, launch->argument};
    launch_destroy(launch);
    pk_sampler_enter_thread(pk_stack_push(pk_stack_capture(caller), (uintptr_t)copy.routine));
    return copy;
}

/* These end in tail calls, so that they are in no stack. */
static void *run_posix_thread(void *launch)
{
    struct launch own = begin_thread(launch, PK_CALLER);
    return ((void *(*)(void *))own.routine)(own.argument);
}

static int run_c11_thread(void *launch)
{
    struct launch own = begin_thread(launch, PK_CALLER);
    return ((thrd_start_t)own.routine)(own.argument);
}

static int end_creation(struct launch *launch, int result)
{
    if (result)
        launch_destroy(launch);
    pk_signal_retake();
    return result;
}

/*
 * libc takes the agents' thread-local variables from a thread's stack, and hooks use it too. The
 * copy shares what the original has allocated, and so is not to be destroyed.
 */
static const pthread_attr_t *with_room(const pthread_attr_t *attributes, pthread_attr_t *copy)
{
    enum {
        SMALL_STACK = 256 << 10,
        EXTRA_ROOM = 8 << 10
    };
    void *start;
    size_t size;
    if (!attributes || pthread_attr_getstack(attributes, &start, &size) != 0 || !size ||
        size > SMALL_STACK)
        return attributes;
    bool is_programs_memory = (uintptr_t)start + size != 0;
    *copy = *attributes;
    return is_programs_memory || pthread_attr_setstacksize(copy, size + EXTRA_ROOM) != 0
               ? attributes
               : copy;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
PK_HOOK int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                           void *(*routine)(void *), void *argument)
{
    __auto_type next = PK_NEXT(pthread_create);
    pthread_attr_t larger;
    attributes = with_room(attributes, &larger);
    struct launch *launch = launch_create((void *)routine, argument);
    return launch ? end_creation(launch, next(thread, attributes, run_posix_thread, launch))
                  : next(thread, attributes, routine, argument);
}

PK_HOOK int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
    __auto_type next = PK_NEXT(thrd_create);
    struct launch *launch = launch_create((void *)routine, argument);
    return launch ? end_creation(launch, next(thread, run_c11_thread, launch))
                  : next(thread, routine, argument);
}

/* With SIGEV_THREAD, libc makes a thread by itself. */
PK_HOOK int timer_create(clockid_t clock, struct sigevent *delivery, timer_t *timer)
{
    int result = PK_NEXT(timer_create)(clock, delivery, timer);
    if (pk_sampler_is_on())
        pk_signal_retake();
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void start(void)
{
    pk_handlers_start();
    pk_sampler_start();
}

static void finish(void)
{
    pk_sampler_leave_thread();
    pk_accounts_end_all();
}

static void before_exit(int status)
{
    (void)status;
    finish();
}

static void before_death(int signal, const ucontext_t *context)
{
    (void)signal;
    (void)context;
    pk_accounts_end_all();
}

PK_AGENT(cpu) = {"cpu",
                 start,
                 .started = pk_sampler_started,
                 .unload = finish,
                 .before_exit = before_exit,
                 .before_death = before_death,
                 .before_sandbox = pk_sampler_before_sandbox};
