/*
 * In each way, wait_NAME blocks until wake_NAME ends that. Before it does, another thread makes the
 * same kind of call in vain, from decoy. It prints the name and the ids of the two threads.
 */
#define _GNU_SOURCE
#include "spin.h"

#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))
#define STEP(name, body)        \
    static KEPT void name(void) \
    {                           \
        body;                   \
        STAY();                 \
    }

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t semaphore;
static int fds[2], other[2], poller, listener;
static char block[1 << 16];
static struct sockaddr_storage address;
static socklen_t address_size;
static _Atomic bool is_held, is_waiting;

/* Until the thread sleeps in the kernel, so that nothing depends on timing. */
static void await_sleep(pid_t tid)
{
    char path[64], text[256];
    snprintf(path, sizeof path, "/proc/%d/stat", tid);
    for (int seen = 0; seen < 3; usleep(2000)) {
        FILE *file = fopen(path, "r");
        CHECK(file && fgets(text, sizeof text, file) && fclose(file) == 0);
        seen = strrchr(text, ')')[2] == 'S' ? seen + 1 : 0;
    }
}

static void bind_to(int fd, int family)
{
    struct sockaddr_in loopback = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    struct sockaddr_un unnamed = {AF_UNIX, ""};
    CHECK((family == AF_INET ? bind(fd, (void *)&loopback, sizeof loopback)
                             : bind(fd, (void *)&unnamed, sizeof(sa_family_t))) == 0);
    address_size = sizeof address;
    CHECK(getsockname(fd, (void *)&address, &address_size) == 0);
}

static void open_listener(int family)
{
    bind_to(listener = socket(family, SOCK_STREAM, 0), family);
    CHECK(listen(listener, 1) == 0);
    fds[1] = socket(family, SOCK_STREAM, 0);
}

static void open_connection(int family)
{
    open_listener(family);
    CHECK(connect(fds[1], (void *)&address, address_size) == 0);
    CHECK((fds[0] = accept(listener, NULL, NULL)) >= 0);
}

static void watch(void)
{
    poller = epoll_create1(0);
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, fds[0], &(struct epoll_event){EPOLLIN, {.u64 = 77}}) ==
          0);
}

static sigset_t *user_signal(void)
{
    static sigset_t set;
    sigaddset(&set, SIGUSR1);
    return &set;
}

#define READ CHECK(read(fds[0], block, 8) == 8)
#define WRITE CHECK(write(fds[1], "12345678", 8) == 8)
#define EPOLL CHECK(epoll_wait(poller, &(struct epoll_event){0}, 1, -1) == 1)
#define PIPE CHECK(pipe(fds) == 0)
#define NOTHING (void)0

/* X(name, whether the waker is another process, setting up, the waker's start, waiting, waking) */
#define EACH_WAY(X)                                                                             \
    X(mutex, false, NOTHING, pthread_mutex_lock(&mutex),                                        \
      (pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex)), pthread_mutex_unlock(&mutex)) \
    X(rwlock, false, NOTHING, pthread_rwlock_wrlock(&rwlock), pthread_rwlock_rdlock(&rwlock),   \
      pthread_rwlock_unlock(&rwlock))                                                           \
    X(condition, false, pthread_mutex_lock(&mutex), NOTHING,                                    \
      (pthread_cond_wait(&condition, &mutex), pthread_mutex_unlock(&mutex)),                    \
      pthread_cond_signal(&condition))                                                          \
    X(semaphore, false, sem_init(&semaphore, 0, 0), NOTHING, sem_wait(&semaphore),              \
      sem_post(&semaphore))                                                                     \
    X(join, false, NOTHING, NOTHING, pthread_join(thread, NULL), NOTHING)                       \
    X(pipe, true, PIPE, NOTHING, READ, WRITE)                                                   \
    X(full_pipe, true, (PIPE, CHECK(write(fds[1], block, sizeof block) > 0)), NOTHING, WRITE,   \
      CHECK(read(fds[0], block, sizeof block) > 0))                                             \
    X(pair, true, CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0), NOTHING, READ, WRITE)   \
    X(local, true, open_connection(AF_UNIX), NOTHING, READ, WRITE)                              \
    X(tcp, true, open_connection(AF_INET), NOTHING, READ, WRITE)                                \
    X(udp, true, bind_to(fds[0] = socket(AF_INET, SOCK_DGRAM, 0), AF_INET), NOTHING, READ,      \
      sendto(socket(AF_INET, SOCK_DGRAM, 0), block, 8, 0, (void *)&address, address_size))      \
    X(accept, true, open_listener(AF_INET), NOTHING, CHECK(accept(listener, NULL, NULL) >= 0),  \
      CHECK(connect(fds[1], (void *)&address, address_size) == 0))                              \
    X(poll, true, PIPE, NOTHING, CHECK(poll(&(struct pollfd){fds[0], POLLIN, 0}, 1, -1) == 1),  \
      WRITE)                                                                                    \
    X(select, true, (PIPE, FD_SET(fds[0], &selected)), NOTHING,                                 \
      CHECK(select(fds[0] + 1, &selected, NULL, NULL, NULL) == 1), WRITE)                       \
    X(eventfd, false, (fds[0] = fds[1] = eventfd(0, 0), watch()), NOTHING, EPOLL,               \
      eventfd_write(fds[1], 1))                                                                 \
    X(signal, true, (fds[0] = signalfd(-1, user_signal(), 0), watch()), NOTHING, EPOLL,         \
      kill(getppid(), SIGUSR1))                                                                 \
    X(child, true, NOTHING, NOTHING, CHECK(waitpid(waker_id, NULL, 0) > 0), _exit(0))

static pthread_t thread;
static _Atomic pid_t waker_id;
static fd_set selected;

struct way {
    const char *name;
    bool is_process;
    void (*set_up)(void), (*start)(void), (*wait)(void), (*wake)(void);
};

#define DEFINE(name, is_process, set_up, start, wait, wake) \
    STEP(set_up_##name, set_up)                             \
    STEP(start_##name, start) STEP(wait_##name, wait) STEP(wake_##name, wake)
EACH_WAY(DEFINE)

#define LIST(name, is_process, ...) \
    {#name, is_process, set_up_##name, start_##name, wait_##name, wake_##name},
static const struct way ways[] = {EACH_WAY(LIST)};

static KEPT void *decoy(void *unused)
{
    CHECK(write(other[1], "x", 1) == 1);
    return unused;
}

static pid_t waiter;

static void *run_waker(void *argument)
{
    const struct way *way = argument;
    pthread_t vain;
    pthread_setname_np(pthread_self(), "waker");
    way->start();
    waker_id = gettid();
    is_held = true;
    while (!way->is_process && !is_waiting)
        usleep(1000);
    await_sleep(waiter);
    CHECK(pthread_create(&vain, NULL, decoy, NULL) == 0 && pthread_join(vain, NULL) == 0);
    way->wake();
    return NULL;
}

static void try(const struct way *way)
{
    way->set_up();
    is_held = is_waiting = false;
    if (way->is_process) {
        pid_t child = fork();
        waker_id = child;
        if (!child)
            _exit(run_waker((void *)way) != NULL);
    } else {
        CHECK(pthread_create(&thread, NULL, run_waker, (void *)way) == 0);
    }
    while (!way->is_process && !is_held)
        usleep(1000);
    is_waiting = true;
    way->wait();
    dprintf(1, "%s %d %d\n", way->name, waiter, waker_id);
    if (way->is_process)
        waitpid(waker_id, NULL, 0);
    else if (way->wait != wait_join)
        pthread_join(thread, NULL);
}

/* main waits for a pipe, whose writer waits for a lock, whose holder sleeps. */
STEP(sleep_with_lock, usleep(300000))
STEP(take_lock, pthread_mutex_lock(&second))
STEP(answer, WRITE)
STEP(ask, READ)

static void *run_holder(void *unused)
{
    pthread_setname_np(pthread_self(), "holder");
    pthread_mutex_lock(&second);
    is_held = true;
    await_sleep(waiter);
    sleep_with_lock();
    pthread_mutex_unlock(&second);
    STAY();
    return unused;
}

static void *run_server(void *unused)
{
    pthread_setname_np(pthread_self(), "server");
    while (!is_held)
        usleep(1000);
    take_lock();
    answer();
    return unused;
}

static void chain(void)
{
    pthread_t holder;
    PIPE;
    CHECK(pthread_create(&holder, NULL, run_holder, NULL) == 0);
    CHECK(pthread_create(&thread, NULL, run_server, NULL) == 0);
    ask();
    pthread_join(holder, NULL);
    pthread_join(thread, NULL);
}

int main(int count, char **words)
{
    (void)words;
    waiter = gettid();
    CHECK(pipe(other) == 0 && sigprocmask(SIG_BLOCK, user_signal(), NULL) == 0);
    if (count > 1)
        chain();
    for (size_t i = 0; count == 1 && i < sizeof ways / sizeof *ways; i++)
        try(&ways[i]);
    return 0;
}
