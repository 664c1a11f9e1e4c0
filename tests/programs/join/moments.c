/*
 * "moments MODE" prints "ready", and stays at a moment that is hard to join until its input ends.
 * It fails if anything has happened that would not have happened alone.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum {
    LARGE = 1 << 20,
    TIMEOUT_MS = 3600 * 1000
};

static atomic_bool is_over;
static void *volatile kept;
static int streams[4][2];
static unsigned char pattern[LARGE];

static void say_ready(void)
{
    CHECK(write(1, "ready\n", 6) == 6);
}

static void await_end(void)
{
    char byte;
    CHECK(read(0, &byte, 1) == 0);
}

static void end_by_signal(int number)
{
    (void)number;
    is_over = 1;
}

static void *churn(void *unused)
{
    unsigned char *blocks[64] = {0};
    for (unsigned n = 0; !is_over; n++) {
        unsigned char **block = &blocks[n * 7 % COUNT_OF(blocks)];
        CHECK(!*block || **block == block - blocks);
        if (n % 3)
            free(*block);
        *block = n % 3 ? malloc(1 + n % 3000) : realloc(*block, 1 + n % 5000);
        **block = (unsigned char)(block - blocks);
        if (n % 512 == 0)
            usleep(200);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    return unused;
}

static void *return_at_once(void *unused)
{
    return unused;
}

static void *start_threads_and_children(void *unused)
{
    for (pthread_t thread; !is_over; usleep(20000)) {
        CHECK(!pthread_create(&thread, NULL, return_at_once, NULL) && !pthread_join(thread, NULL));
        pid_t child = fork();
        if (!child)
            _exit((kept = malloc(10)) ? 7 : 1);
        int status;
        CHECK(waitpid(-1, &status, 0) == child && WEXITSTATUS(status) == 7);
    }
    return unused;
}

static int count_module(struct dl_phdr_info *module, size_t size, void *count)
{
    return (void)module, (void)size, ++*(int *)count, 0;
}

static void *load(void *unused)
{
    for (int count = 0; !is_over; usleep(300)) {
        void *library = dlopen("libm.so.6", RTLD_NOW);
        CHECK(library && dlsym(library, "cos") && !dl_iterate_phdr(count_module, &count));
        CHECK(!dlclose(library) && !dlerror());
    }
    return unused;
}

/* It is borrowed in the middle of its own code, with values in every kind of register. */
static void compute(void)
{
    typedef double vector __attribute__((vector_size(16)));
    vector sums = {0, 0};
    long double slow = 0;
    unsigned long count = 0;
    for (errno = EDOM; !is_over; count++) {
        sums += (vector){1, 2};
        slow += 3;
    }
    CHECK(sums[0] == (double)count && sums[1] == 2.0 * (double)count && slow == 3.0L * count);
    CHECK(errno == EDOM);
}

static void *wait_in_epoll(void *timeout)
{
    int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(!epoll_ctl(set, EPOLL_CTL_ADD, 0, &event));
    CHECK(epoll_wait(set, &event, 1, (int)(intptr_t)timeout) == 1);
    return NULL;
}

static void *wait_in_poll(void *unused)
{
    CHECK(poll(&(struct pollfd){0, POLLIN, 0}, 1, TIMEOUT_MS) == 1);
    return unused;
}

static void *wait_for_signal(void *unused)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    CHECK(sigtimedwait(&set, NULL, &(struct timespec){TIMEOUT_MS / 1000, 0}) == SIGUSR2);
    return unused;
}

static void *transfer(void *number)
{
    static unsigned char received[LARGE];
    struct iovec parts[] = {{pattern, 10}, {pattern + 10, LARGE - 20}, {pattern + LARGE - 10, 10}};
    intptr_t kind = (intptr_t)number;
    int fd = streams[kind][0];
    CHECK(LARGE == (kind == 0   ? write(fd, pattern, LARGE)
                    : kind == 1 ? writev(fd, parts, 3)
                    : kind == 2
                        ? sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3}, 0)
                        : recv(fd, received, LARGE, MSG_WAITALL)));
    CHECK(kind < 3 || !memcmp(received, pattern, LARGE));
    return NULL;
}

static void block(void)
{
    static unsigned char received[LARGE];
    pthread_t threads[8];
    sigset_t set, after;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    sigprocmask(SIG_SETMASK, &set, NULL);
    for (size_t i = 0; i < LARGE; i++)
        pattern[i] = (unsigned char)(i % 251);
    for (intptr_t i = 0; i < 4; i++) {
        CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, streams[i]));
        pthread_create(&threads[i], NULL, transfer, (void *)i);
    }
    CHECK(write(streams[3][1], pattern, 100) == 100);
    pthread_create(&threads[4], NULL, wait_in_epoll, (void *)-1);
    pthread_create(&threads[5], NULL, wait_in_epoll, (void *)TIMEOUT_MS);
    pthread_create(&threads[6], NULL, wait_in_poll, NULL);
    pthread_create(&threads[7], NULL, wait_for_signal, NULL);
    CHECK(!dlopen("/no/such/library", RTLD_NOW));
    say_ready();
    errno = EDOM;
    await_end();
    CHECK(errno == EDOM && strstr(dlerror() ?: "", "/no/such/library"));
    sigprocmask(SIG_SETMASK, NULL, &after);
    CHECK(sigismember(&after, SIGUSR2) && !sigismember(&after, SIGTERM));
    for (int i = 0; i < 3; i++)
        CHECK(recv(streams[i][1], received, LARGE, MSG_WAITALL) == LARGE &&
              !memcmp(received, pattern, LARGE));
    CHECK(write(streams[3][1], pattern + 100, LARGE - 100) == LARGE - 100);
    kill(getpid(), SIGUSR2);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

/* A child sends each signal that pikes might use, and the next when that has been read. */
static void exchange_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    CHECK(!pipe(streams[0]));
    if (!fork()) {
        close(streams[0][1]);
        char byte;
        for (unsigned n = 0; read(streams[0][0], &byte, 1) == 1 && !usleep(100); n++)
            kill(getppid(), n % 2 ? SIGURG : SIGWINCH);
        _exit(0);
    }
    int signals = signalfd(-1, &all, 0);
    say_ready();
    for (unsigned n = 0; !poll(&(struct pollfd){0, POLLIN, 0}, 1, 0); n++) {
        struct signalfd_siginfo signal;
        CHECK(write(streams[0][1], "", 1) == 1 && read(signals, &signal, sizeof signal) > 0);
        CHECK(signal.ssi_signo == (n % 2 ? SIGURG : SIGWINCH));
    }
}

static void stay_in_handler(int number)
{
    signal(number, SIG_IGN);
    say_ready();
    await_end();
}

/* It kills for the one call, or with -1 for a call that nobody makes. */
static void confine(int number)
{
    struct sock_filter program[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)number, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
          !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){COUNT_OF(program), program}));
}

static void run_beside(void *(*first)(void *), void *(*second)(void *))
{
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, i ? first : second, NULL);
    say_ready();
    await_end();
    is_over = 1;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

/* The modes of one thread that never waits for its input end at SIGTERM. */
int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";
    signal(SIGTERM, end_by_signal);
    if (!strcmp(mode, "threads")) {
        run_beside(churn, start_threads_and_children);
    } else if (!strcmp(mode, "loader")) {
        run_beside(load, churn);
    } else if (!strcmp(mode, "blocked")) {
        block();
    } else if (!strcmp(mode, "signals")) {
        exchange_signals();
    } else if (!strcmp(mode, "handler")) {
        signal(SIGUSR1, stay_in_handler);
        raise(SIGUSR1);
    } else if (!strcmp(mode, "handler-in-malloc")) {
        /* It writes while it has the allocator's lock. */
        CHECK(!pipe(streams[0]) && !close(streams[0][0]) && dup2(streams[0][1], 2) == 2);
        signal(SIGPIPE, stay_in_handler);
        malloc_stats();
    } else if (!strcmp(mode, "malloc")) {
        say_ready();
        churn(NULL);
    } else if (!strcmp(mode, "compute")) {
        say_ready();
        compute();
    } else if (!strcmp(mode, "seccomp")) {
        confine(!strcmp(words[2], "shmat") ? SYS_shmat : SYS_restart_syscall);
        say_ready();
        wait_in_poll(NULL);
    } else if (!strcmp(mode, "confines-later")) {
        say_ready();
        CHECK(getchar() == '\n');
        confine(SYS_mmap);
        say_ready();
        free(kept = malloc(10));
        await_end();
    } else {
        return 2;
    }
    return 0;
}
