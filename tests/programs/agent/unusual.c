/*
 * Ways to run that hooks and traps must allow for. The first argument chooses one:
 *   coroutine    allocates on a coroutine's stack, loses 77 bytes there, and prints the bytes used
 *   inner-stack  takes signals on stacks that begin in the middle of a block
 *   least-stacks runs a handler and a thread on stacks of the least size
 *   inspect      reads a block of its child's
 *   filter       sets a seccomp filter without libc, and allocates
 *   sleeper      exits while a thread sleeps under a filter that forbids restart_syscall
 *   exit         loses 77 bytes, and ends by the system call's number
 */
#define _GNU_SOURCE
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static void *volatile sink;
static volatile sig_atomic_t has_ticked;

static void run_on(char *stack, size_t size, void (*function)(void))
{
    static ucontext_t back, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    coroutine.uc_link = &back;
    makecontext(&coroutine, function, 0);
    swapcontext(&back, &coroutine);
}

static void allocate(void)
{
    for (size_t size = 1; size < 1 << 20; size *= 3) {
        sink = calloc(1, size);
        sink = realloc(sink, 2 * size);
        free(sink);
        free(sink = strdup("text"));
    }
    sink = malloc(77);
    sink = NULL;
}

static int coroutine(void)
{
    static char stack[8192];
    memset(stack, 'x', sizeof stack);
    run_on(stack, sizeof stack, allocate);
    return printf("%zu\n", sizeof stack - strspn(stack, "x")) < 0;
}

static void on_alarm(int number)
{
    has_ticked = number;
}

static void await_tick(void)
{
    for (has_ticked = 0; !has_ticked;)
        continue;
}

/* The signal's frame reaches the page before the stack's top, which nothing else touches. */
static int inner_stack(void)
{
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    char *block = sink = malloc(8 * 4096 - 16);
    run_on(block, 4096 + 256, await_tick);
    return 0;
}

static void write_nothing(int number)
{
    has_ticked = (int)write(STDOUT_FILENO, &number, 0);
}

/* libc keeps about 4.5 KB of the stack for itself. */
static void *fill_stack(void *unused)
{
    char used[PTHREAD_STACK_MIN - (6 << 10)];
    sink = used;
    free(sink = malloc(1));
    return unused;
}

static int least_stacks(void)
{
    char *pages = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages, 1 << 16, PROT_NONE);
    stack_t stack = {.ss_sp = pages + (1 << 16), .ss_size = (size_t)sysconf(_SC_MINSIGSTKSZ)}, seen;
    sigaltstack(&stack, NULL);
    sigaltstack(NULL, &seen);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = write_nothing, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);

    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    return seen.ss_sp != stack.ss_sp || seen.ss_size != stack.ss_size ||
           pthread_create(&thread, &attributes, fill_stack, NULL) || pthread_join(thread, NULL);
}

static int inspect(void)
{
    char *block = sink = strdup("text"), copy[5];
    pid_t child = fork();
    if (!child)
        return pause();
    ssize_t size =
        process_vm_readv(child, &(struct iovec){copy, 5}, 1, &(struct iovec){block, 5}, 1, 0);
    kill(child, SIGKILL);
    wait(NULL);
    return printf("%zd\n", size) < 0;
}

#define KILL_AT(name)                                      \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

static int filter(void)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), KILL_AT(prlimit64),
                                  KILL_AT(mprotect), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
    long result = SYS_seccomp;
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
#ifdef __x86_64__
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(SECCOMP_SET_MODE_FILTER), "S"(0), "d"(&program)
                     : "rcx", "r11", "memory");
#else
    result = syscall(result, SECCOMP_SET_MODE_FILTER, 0, &program);
#endif
    allocate();
    return (int)result;
}

static void *sleep_confined(void *unused)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), KILL_AT(restart_syscall),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
          &(struct sock_fprog){sizeof rules / sizeof *rules, rules});
    has_ticked = 1;
    sleep(100);
    return unused;
}

static int sleeper(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, sleep_confined, NULL);
    do
        usleep(20000);
    while (!has_ticked);
    return 0;
}

int main(int count, char **words)
{
    const char *way = count > 1 ? words[1] : "";
    if (strcmp(way, "coroutine") == 0)
        return coroutine();
    if (strcmp(way, "inner-stack") == 0)
        return inner_stack();
    if (strcmp(way, "least-stacks") == 0)
        return least_stacks();
    if (strcmp(way, "inspect") == 0)
        return inspect();
    if (strcmp(way, "sleeper") == 0)
        return sleeper();
    if (strcmp(way, "filter") == 0)
        return filter();
    allocate();
    return (int)syscall(SYS_exit_group, 0);
}
