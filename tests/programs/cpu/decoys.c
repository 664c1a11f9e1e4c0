/*
 * decoys SEED: in each round a thread blocks, and a child ends that, often by a way that pikes does
 * not follow. Then the main thread may make the same call, too late. All share a processor, and the
 * waiter has the lowest priority, so it seldom runs between the two calls. Each round prints the
 * way, the waiter's id, the waker's, and whether that was followed and alone.
 */
#define _GNU_SOURCE
#include "spin.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

enum way {
    EVENTFD,
    SEMAPHORE,
    POLLED_EVENTFD,
    SIGWAIT,
    SIGNALFD,
    POLLED_SIGNALFD,
    THREAD_SIGNAL,
    FULL_PIPE,
    POLLED_FULL_PIPE,
    FULL_SOCKET,
    WAYS
};

static const char *const names[] = {
    "eventfd",         "semaphore",     "polled_eventfd", "sigwait",          "signalfd",
    "polled_signalfd", "thread_signal", "full_pipe",      "polled_full_pipe", "full_socket"};
static enum way way;
static int fds[2];
static char block[1 << 18];
static sigset_t signals;
static pid_t parent;
static _Atomic pid_t waiter;

/* Only libc's instructions are patched. */
static long hidden_call(long number, long a, long b, long c)
{
#ifdef __x86_64__
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
#endif
}

static void set_up(void)
{
    if (way <= POLLED_EVENTFD) {
        fds[0] = eventfd(0, way == SEMAPHORE ? EFD_SEMAPHORE : 0);
        fds[1] = -1;
    } else if (way <= THREAD_SIGNAL) {
        fds[0] = signalfd(-1, &signals, 0);
        fds[1] = -1;
    } else {
        CHECK((way == FULL_SOCKET ? socketpair(AF_UNIX, SOCK_STREAM, 0, fds) : pipe(fds)) == 0);
        fcntl(fds[0], F_SETFL, O_NONBLOCK);
        fcntl(fds[1], F_SETFL, O_NONBLOCK);
        while (write(fds[1], block, 4096) > 0)
            continue;
        fcntl(fds[1], F_SETFL, 0);
    }
}

static KEPT void *take(void *unused)
{
    char taken[128];
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    waiter = gettid();
    if (way == POLLED_EVENTFD || way == POLLED_SIGNALFD)
        CHECK(poll(&(struct pollfd){fds[0], POLLIN, 0}, 1, -1) == 1);
    else if (way == POLLED_FULL_PIPE)
        CHECK(poll(&(struct pollfd){fds[1], POLLOUT, 0}, 1, -1) == 1);
    else if (way == SIGWAIT || way == THREAD_SIGNAL)
        CHECK(sigwait(&signals, &(int){0}) == 0);
    else
        CHECK((way >= FULL_PIPE ? write(fds[1], block, 4096) : read(fds[0], taken, sizeof taken)) >
              0);
    STAY();
    return unused;
}

static void give(bool is_hidden)
{
    uint64_t count = 1 + (uint64_t)rand() % 9;
    long call[4] = {SYS_write, fds[0], (long)&count, sizeof count};
    if (way >= FULL_PIPE)
        memcpy(call, (long[]){SYS_read, fds[0], (long)block, way == FULL_SOCKET ? 1 << 18 : 4096},
               sizeof call);
    else if (way == THREAD_SIGNAL)
        memcpy(call, (long[]){SYS_tgkill, parent, waiter, SIGUSR1}, sizeof call);
    else if (way >= SIGWAIT)
        memcpy(call, (long[]){SYS_kill, parent, SIGUSR1, 0}, sizeof call);
    if (is_hidden)
        hidden_call(call[0], call[1], call[2], call[3]);
    else
        syscall(call[0], call[1], call[2], call[3]);
}

static void await_sleep(void)
{
    char path[64], text[256];
    for (int seen = 0; seen < 2; usleep(500)) {
        snprintf(path, sizeof path, "/proc/%d/stat", waiter ? waiter : parent);
        FILE *file = fopen(path, "r");
        CHECK(file && fgets(text, sizeof text, file) && fclose(file) == 0);
        seen = strrchr(text, ')')[2] == 'S' ? seen + 1 : 0;
    }
}

static void play_round(bool is_hidden, bool has_decoy)
{
    pthread_t thread;
    set_up();
    /* What pikes has seen put in, and not taken out, must not cover for a hidden write. */
    if (is_hidden && (way == EVENTFD || way == POLLED_EVENTFD) && rand() % 2) {
        CHECK(eventfd_write(fds[0], 100) == 0);
        hidden_call(SYS_read, fds[0], (long)block, sizeof(uint64_t));
    }
    waiter = 0;
    CHECK(pthread_create(&thread, NULL, take, NULL) == 0);
    await_sleep();
    /* A signal to another thread of the process wakes nobody. */
    if (way == THREAD_SIGNAL)
        raise(SIGUSR1);
    int given[2];
    CHECK(pipe(given) == 0);
    pid_t waker = fork();
    if (waker == 0) {
        give(is_hidden);
        _exit(write(given[1], "", 1) != 1);
    }
    CHECK(read(given[0], block, 1) == 1 && close(given[0]) == 0 && close(given[1]) == 0);
    if (has_decoy)
        give(false);
    CHECK(waitpid(waker, NULL, 0) == waker && pthread_join(thread, NULL) == 0);
    printf("%s %d %d %d\n", names[way], waiter, waker, !is_hidden && !has_decoy);
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        continue;
    close(fds[0]);
    close(fds[1]);
}

int main(int count, char **words)
{
    CHECK(count == 2);
    srand((unsigned)atoi(words[1]));
    parent = getpid();
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    for (way = 0; way < WAYS; way++)
        play_round(false, false);
    for (int round = 0; round < 80; round++) {
        way = rand() % WAYS;
        play_round(rand() % 3, rand() % 4);
    }
}
