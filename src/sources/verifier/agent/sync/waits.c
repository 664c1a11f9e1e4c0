/* The calls that wait, or that a handler must not make, and that only the irql check looks at. */
#undef _FORTIFY_SOURCE
#include "sources/verifier/agent/sync/sync.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <threads.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */
#define WAIT_HOOK(type, name, parameters, arguments, hazard) \
    DEFINE_HOOK(type, name, parameters)                      \
    {                                                        \
        level_note_call(#name, hazard);                      \
        return PK_NEXT(name) arguments;                      \
    }

#define SLEEPS (HAZARD_BLOCKS | HAZARD_SLEEPS)
#define BLOCKS_IF(condition) ((condition) ? HAZARD_BLOCKS : 0)
#define BLOCKS_FOR(time, fraction) BLOCKS_IF(!(time) || (time)->tv_sec || (time)->fraction)

typedef const struct timespec *when;

/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
WAIT_HOOK(unsigned, sleep, (unsigned time), (time), SLEEPS)
WAIT_HOOK(int, usleep, (useconds_t time), (time), SLEEPS)
WAIT_HOOK(int, nanosleep, (when time, struct timespec *left), (time, left), SLEEPS)
WAIT_HOOK(int, thrd_sleep, (when time, struct timespec *left), (time, left), SLEEPS)
WAIT_HOOK(int, clock_nanosleep, (clockid_t clock, int flags, when time, struct timespec *left),
          (clock, flags, time, left), SLEEPS)
WAIT_HOOK(int, pause, (void), (), HAZARD_BLOCKS)

WAIT_HOOK(int, poll, (struct pollfd *set, nfds_t count, int time), (set, count, time),
          BLOCKS_IF(time))
WAIT_HOOK(int, __poll_chk, (struct pollfd *set, nfds_t count, int time, size_t room),
          (set, count, time, room), BLOCKS_IF(time))
WAIT_HOOK(int, ppoll, (struct pollfd *set, nfds_t count, when time, const sigset_t *mask),
          (set, count, time, mask), BLOCKS_FOR(time, tv_nsec))
WAIT_HOOK(int, select, (int count, fd_set *in, fd_set *out, fd_set *odd, struct timeval *time),
          (count, in, out, odd, time), BLOCKS_FOR(time, tv_usec))
WAIT_HOOK(int, pselect,
          (int count, fd_set *in, fd_set *out, fd_set *odd, when time, const sigset_t *mask),
          (count, in, out, odd, time, mask), BLOCKS_FOR(time, tv_nsec))
WAIT_HOOK(int, epoll_wait, (int fd, struct epoll_event *events, int count, int time),
          (fd, events, count, time), BLOCKS_IF(time))
WAIT_HOOK(int, epoll_pwait,
          (int fd, struct epoll_event *events, int count, int time, const sigset_t *mask),
          (fd, events, count, time, mask), BLOCKS_IF(time))
WAIT_HOOK(int, flock, (int fd, int how), (fd, how), BLOCKS_IF(!(how & (LOCK_NB | LOCK_UN))))

WAIT_HOOK(pid_t, wait, (int *status), (status), HAZARD_BLOCKS)
WAIT_HOOK(pid_t, waitpid, (pid_t pid, int *status, int flags), (pid, status, flags),
          BLOCKS_IF(!(flags & WNOHANG)))
WAIT_HOOK(int, system, (const char *command), (command), HAZARD_LOCKS)
WAIT_HOOK(int, pthread_join, (pthread_t thread, void **result), (thread, result), HAZARD_LOCKS)
WAIT_HOOK(int, thrd_join, (thrd_t thread, int *result), (thread, result), HAZARD_LOCKS)
WAIT_HOOK(int, pthread_barrier_wait, (pthread_barrier_t *barrier), (barrier), HAZARD_LOCKS)
WAIT_HOOK(int, sem_wait, (sem_t *semaphore), (semaphore), HAZARD_LOCKS)
WAIT_HOOK(int, sem_timedwait, (sem_t *semaphore, when time), (semaphore, time), HAZARD_LOCKS)
WAIT_HOOK(int, sem_clockwait, (sem_t *semaphore, clockid_t clock, when time),
          (semaphore, clock, time), HAZARD_LOCKS)

WAIT_HOOK(struct tm *, localtime, (const time_t *time), (time), HAZARD_UNSAFE)
WAIT_HOOK(struct tm *, localtime_r, (const time_t *time, struct tm *out), (time, out),
          HAZARD_UNSAFE)
/* clang-format on */
