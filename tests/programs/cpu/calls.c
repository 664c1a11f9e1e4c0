/* Runs and blocks in the kernel in several ways, and prints the milliseconds of each. */
#define _GNU_SOURCE
#include "spin.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))
#define WAY(name, times, body)            \
    static KEPT void name(void)           \
    {                                     \
        for (int i = 0; i < (times); i++) \
            (body);                       \
        STAY();                           \
    }

static char block[1 << 20];
static int zeros, word;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

WAY(long_reads, 1500, CHECK(read(zeros, block, sizeof block) == sizeof block))
WAY(brief_reads, 300000, CHECK(read(zeros, block, 1) == 1))
WAY(computing, 1, spin(80))

static KEPT void faulting(void)
{
    enum {
        SIZE = 1 << 20
    };
    char *room = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 250; i++) {
        for (int at = 0; at < SIZE; at += 4096)
            room[at] = 1;
        madvise(room, SIZE, MADV_DONTNEED);
    }
}

WAY(short_sleeps, 100, CHECK(usleep(100) == 0))
WAY(polling, 1, CHECK(poll(NULL, 0, 30) == 0))
WAY(on_futex, 100, syscall(SYS_futex, &word, FUTEX_WAIT, 0, &(struct timespec){0, 100000}))

static void on_alarm(int number)
{
    (void)number;
    CHECK(read(zeros, block, 1) == 1);
}

static KEPT void interrupted(void)
{
    sigset_t alarm, none;
    sigemptyset(&none);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    signal(SIGALRM, on_alarm);
    ualarm(40000, 0);
    sigsuspend(&none);
}

static KEPT void *never_woken(void *unused)
{
    pthread_setname_np(pthread_self(), "sleeper");
    pthread_mutex_lock(&mutex);
    return unused;
}

static double wall_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void measure(const char *name, void (*way)(void))
{
    double used = thread_ms(), start = wall_ms();
    way();
    /* First, since reading the thread's clock can end its turn, and that wait is not the way's. */
    double passed = wall_ms() - start;
    used = thread_ms() - used;
    printf("%s %f %f\n", name, used, passed - used);
}
#define MEASURE(way) measure(#way, way)

WAY(nap_before_short, 1, CHECK(usleep(100) == 0))
WAY(nap_before_long, 1, CHECK(usleep(100) == 0))
static volatile int turns;
WAY(short_burst, 150000, turns++)
WAY(long_burst, 1500000, turns++)

/* Prints the share of the short ones, in percent. */
static int bursts(void)
{
    double used[2] = {0};
    for (int i = 0; i < 600; i++) {
        bool is_long = i % 6 == 0;
        double start;
        if (is_long) {
            nap_before_long();
            start = thread_ms();
            long_burst();
        } else {
            nap_before_short();
            start = thread_ms();
            short_burst();
        }
        used[is_long] += thread_ms() - start;
    }
    printf("%f\n", 100 * used[0] / (used[0] + used[1]));
    return 0;
}

int main(int count, char **words)
{
    (void)words;
    if (count > 1)
        return bursts();
    pthread_t thread;
    zeros = open("/dev/zero", O_RDONLY);
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, never_woken, NULL);
    MEASURE(short_sleeps);
    MEASURE(polling);
    MEASURE(on_futex);
    MEASURE(interrupted);
    MEASURE(long_reads);
    MEASURE(computing);
    MEASURE(brief_reads);
    MEASURE(faulting);
    return 0;
}
