/*
 * What surrounds a planted cause: idle threads, a heartbeat and a little work. The program's first
 * argument names a case, and "list" prints each with the function that is to blame, or "-".
 */
#pragma once

#include <fcntl.h>
#include <pikes/pikes.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OWN __attribute__((noinline, noclone)) static
#define CHECK(condition) ((condition) ? (void)0 : abort())
#define TIMES(count) for (int turn = 0; turn < (count); turn++)
/* About so many microseconds of processor time, in the function that it is written in. */
#define SPIN(microseconds)                                    \
    for (long left = (microseconds)*400L; left > 0; left--) { \
        mixed = mixed * 6364136223846793005 + __COUNTER__;    \
    }

struct planted_case {
    const char *name;
    const char *function;
    void (*run)(void);
};

static __thread volatile unsigned long mixed;

static void run_threads(int count, void *(*run)(void *))
{
    pthread_t threads[64];
    TIMES(count)
    CHECK(pthread_create(&threads[turn], NULL, run, (void *)(long)turn) == 0);
    TIMES(count)
    pthread_join(threads[turn], NULL);
}

OWN void *spare_worker(void *unused)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    while (!unused)
        pthread_cond_wait(&never, &lock);
    return NULL;
}

OWN void read_control(int fd)
{
    char byte;
    CHECK(read(fd, &byte, 1) == 1);
}

OWN void *control_reader(void *unused)
{
    int ends[2];
    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    read_control(ends[0]);
    return unused;
}

OWN void *network_poller(void *unused)
{
    for (int fd = epoll_create1(EPOLL_CLOEXEC); !unused;)
        epoll_wait(fd, &(struct epoll_event){0}, 1, 50);
    return NULL;
}

OWN void rest(void)
{
    CHECK(usleep(20000) == 0);
}

OWN void *statistics(void *unused)
{
    while (!unused) {
        SPIN(400);
        rest();
    }
    return NULL;
}

static int run_case(const struct planted_case *cases, const char *name)
{
    void *(*const noise[])(void *) = {spare_worker,   spare_worker,   spare_worker,
                                      control_reader, network_poller, statistics};
    for (; cases->name && strcmp(cases->name, name) != 0; cases++) {
        if (strcmp(name, "list") == 0)
            printf("%s %s\n", cases->name, cases->function);
    }
    if (!cases->name)
        return strcmp(name, "list") != 0;
    TIMES((int)(sizeof noise / sizeof *noise))
    CHECK(pthread_create(&(pthread_t){0}, NULL, noise[turn], NULL) == 0);
    cases->run();
    return 0;
}
