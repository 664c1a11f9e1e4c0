/* A thread inherits its mask, so the mask is set round its creation. */
#include "base/thread.h"

#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

pk_error *start_quiet_thread(pthread_t *thread, void *(*function)(void *), void *context)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int errnum = pthread_create(thread, NULL, function, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return errnum ? error_errno(errnum, "cannot start a thread") : NULL;
}

bool has_other_processors(void)
{
    cpu_set_t allowed;
    /* It fails only if there are too many for the set. */
    return sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) > 1;
}

void thread_avoid_processor(int processor)
{
    cpu_set_t allowed;
    if (processor < 0 || sched_getcpu() != processor ||
        sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR(processor, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

void threads_fit_to_address_limit(void)
{
    enum {
        THREAD_STACK = 2 << 20
    };
    struct rlimit limit;
    pthread_attr_t attributes;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur >= (rlim_t)2 << 30 ||
        pthread_attr_init(&attributes) != 0)
        return;
    mallopt(M_ARENA_MAX, 1);
    if (pthread_attr_setstacksize(&attributes, THREAD_STACK) == 0)
        pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}
