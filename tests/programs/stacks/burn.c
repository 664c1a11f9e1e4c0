/* "burn NAME" uses processor time in one way, and fails if it sees any sign of being sampled. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))
#define APART __attribute__((noipa))

static char **arguments;
static volatile int count;

static long milliseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static APART void spin(long duration)
{
    for (long end = milliseconds(CLOCK_THREAD_CPUTIME_ID) + duration;
         milliseconds(CLOCK_THREAD_CPUTIME_ID) < end;) {
        for (volatile int i = 0; i < 20000; i++) {
        }
    }
}

#define SHARE(name, duration)             \
    static APART void *name(void *unused) \
    {                                     \
        spin(duration);                   \
        count++;                          \
        return unused;                    \
    }
SHARE(sixty, 600)
SHARE(thirty, 300)
SHARE(ten, 100)
SHARE(moment, 2)

static void shares(void)
{
    sixty(NULL);
    thirty(NULL);
    ten(NULL);
}

static void in_thread(void *(*routine)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, routine, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void moments(void)
{
    for (int i = 0; i < 150; i++)
        in_thread(moment);
}

static void children(void)
{
    int status;
    if (fork() == 0) {
        ten(NULL);
        _exit(0);
    }
    if (fork() == 0) {
        ten(NULL);
        execl(arguments[0], arguments[0], "moments", NULL);
    }
    while (wait(&status) > 0)
        CHECK(status == 0);
}

/* A sample that is due during exec must not reach a program that has no handler for it. */
static void execs(void)
{
    for (int i = 0, status; i < 200; i++) {
        if (fork() == 0) {
            execle("/bin/true", "true", NULL, (char *[]){NULL});
            _exit(1);
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
}

static void on_signal(int number)
{
    count += number == SIGPROF;
    if (number == SIGUSR1)
        spin(50);
}

static void *change_user(void *unused)
{
    CHECK(setuid(getuid()) == 0);
    return ten(unused);
}

static void own_signals(void)
{
    sigset_t all, pending;
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    signal(SIGPROF, on_signal);
    spin(50);
    CHECK(count == 0);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 1000}}, NULL);
    while (!count)
        spin(1);
    for (int i = 0; i < 2000; i++)
        CHECK(nanosleep(&(struct timespec){0, 1000}, NULL) == 0);
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    in_thread(change_user);
    CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending) && count == 2);
}

/* As a library does that has its own instruction for system calls. */
static APART long nap_directly(void)
{
    struct timespec length = {0, 1000};
    long result = SYS_nanosleep;
#ifdef __x86_64__
    __asm__ volatile("syscall" : "+a"(result) : "D"(&length), "S"(0L) : "rcx", "r11", "memory");
#else
    result = syscall(result, &length, NULL);
#endif
    return result;
}

static void clocks_and_naps(void)
{
    for (int i = 0; i < 3000; i++) {
        milliseconds(CLOCK_THREAD_CPUTIME_ID);
        for (volatile int turn = 0; turn < 20000; turn++) {
        }
        CHECK((i % 2 ? nap_directly() : usleep(1)) == 0);
    }
}

static char *above_a_fence(size_t size)
{
    size_t page = (size_t)getpagesize();
    char *start =
        mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(start, page, PROT_NONE);
    return start + page;
}

static void coroutine(void)
{
    ten(NULL);
}

static void small_stacks(void)
{
    enum {
        ROOM = 256 + 1024 /* for its own calls, and what the manual allows the hooks */
    };
    static ucontext_t home, away;
    stack_t old;
    CHECK(sigaltstack(NULL, &old) == 0 && old.ss_flags == SS_DISABLE);
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = above_a_fence(ROOM), .ss_size = ROOM};
    away.uc_link = &home;
    makecontext(&away, coroutine, 0);
    swapcontext(&home, &away);

    size_t least = (size_t)sysconf(_SC_MINSIGSTKSZ), sizes[] = {2048, least + 1024};
    for (int i = 0; i < 2; i++) {
        stack_t own = {.ss_sp = above_a_fence(sizes[i]), .ss_size = sizes[i]};
        if (sigaltstack(&own, NULL) == 0)
            CHECK(sigaltstack(NULL, &old) == 0 && old.ss_sp == own.ss_sp);
        spin(50);
    }
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

static long used_by(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
           usage.ru_stime.tv_usec;
}

int main(int word_count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"shares", shares},
                {"clocks_and_naps", clocks_and_naps},
                {"moments", moments},
                {"children", children},
                {"execs", execs},
                {"own_signals", own_signals},
                {"small_stacks", small_stacks}};
    arguments = words;
    for (size_t i = 0; word_count > 1 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(words[1], ways[i].name) == 0)
            ways[i].run();
    }
    printf("%ld\n", used_by(RUSAGE_SELF) + used_by(RUSAGE_CHILDREN));
    return 0;
}
