/*
 * Correct uses of blocks that must work while their pages trap. Each case prints what it saw. With
 * a first number it then reads past a block, to show that the traps were still on.
 */
#define _GNU_SOURCE
#include "planted.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define NEW(type) ((type *)(void *)opaque(calloc(1, sizeof(type))))
#define SHOW(value) printf("%s = %ld\n", #value, (long)(value))

static char *shared;
static int ends[2];

static int system_calls(void)
{
    char *in = opaque(calloc(13, 1));
    struct iovec *vector = NEW(struct iovec);
    int *number = NEW(int);
    SHOW(write(ends[1], shared, 5));
    SHOW(ioctl(ends[0], FIONREAD, number) + *number);
    SHOW(read(ends[0], in, 5));
    *vector = (struct iovec){in, 5};
    SHOW(writev(ends[1], vector, 1));
    SHOW(syscall(SYS_readv, ends[0], vector, 1));
    SHOW(syscall(SYS_futex, number, FUTEX_WAIT_PRIVATE, 5, NEW(struct timespec)) + errno);
    SHOW(access(strdup("/dev/null"), R_OK));
    SHOW(syscall(SYS_rt_sigprocmask, -1, NEW(long), NULL, 8) + errno);
    return puts(in) < 0;
}

static int unknown_call(void)
{
    struct iovec *vector = NEW(struct iovec);
    *vector = (struct iovec){shared, 5};
    SHOW(vmsplice(ends[1], vector, 1, 0));
    SHOW(read(ends[0], shared + 5, 5));
    return puts(shared) < 0;
}

static void on_alarm(int number)
{
    shared[0] = (char)('0' + number);
    if (write(ends[1], shared, 3) != 3)
        abort();
}

static void show_signals(void)
{
    struct sigaction *action = NEW(struct sigaction);
    sigset_t mask;
    stack_t stack;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    SHOW(sigismember(&mask, SIGTRAP) + 2 * sigismember(&mask, SIGSYS));
    SHOW(sigaction(SIGSYS, NULL, action) + (action->sa_handler == SIG_DFL));
    SHOW(sigaction(SIGALRM, NULL, action) + sigismember(&action->sa_mask, SIGTRAP));
    SHOW(sigaltstack(NULL, &stack) + stack.ss_flags);
}

/* The handler interrupts a read, which then starts again. */
static int handlers(void)
{
    struct sigaction action = {.sa_handler = on_alarm, .sa_flags = SA_RESTART};
    sigset_t before;
    sigfillset(&action.sa_mask);
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 20000}}, NULL);
    SHOW(read(ends[0], shared + 5, 3));
    sigprocmask(SIG_BLOCK, &action.sa_mask, &before);
    show_signals();
    puts(shared);
    if (!numbers[0]) /* the traps stop here, and must leave the same state */
        syscall(SYS_getcpu + 1000);
    show_signals();
    sigprocmask(SIG_SETMASK, &before, NULL);
    show_signals();
    return 0;
}

static sigjmp_buf recovery;
static char signal_stack[1 << 16];

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    shared[0] = (uintptr_t)&number - (uintptr_t)signal_stack < sizeof signal_stack ? 'y' : 'n';
    shared[1] = number == SIGSEGV && info->si_addr == (void *)8 ? 'y' : 'n';
    siglongjmp(recovery, number);
}

static int own_faults(void)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    if (numbers[1])
        sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    char *volatile *holder = NEW(char *);
    *holder = (char *)8;
    if (!sigsetjmp(recovery, 1))
        SHOW(**holder);
    puts(shared);
    if (!sigsetjmp(recovery, 1))
        raise(SIGTRAP);
    return puts(shared) < 0;
}

static void *in_thread(void *text)
{
    return write(ends[1], text, 5) == 5 ? text : NULL;
}

static int threads(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, shared);
    SHOW(read(ends[0], shared + 5, 5));
    pthread_join(thread, NULL);
    return puts(shared) < 0;
}

static int forks(void)
{
    char **words = (char **)(void *)opaque(calloc(3, sizeof *words));
    int *status = NEW(int);
    words[0] = strdup("echo");
    words[1] = shared;
    fflush(stdout);
    if (!fork())
        _exit(write(ends[1], shared, 5) == 5 ? execvp(words[0], words) : 1);
    SHOW(wait(status) > 0 ? *status : -1);
    return 0;
}

/* With a first number, the child goes on to the read past a block. */
static int forked(void)
{
    if (fork()) {
        wait(NULL);
        _exit(0);
    }
    SHOW(write(ends[1], shared, 5));
    return 0;
}

static void in_coroutine(void)
{
    raise(SIGALRM);
    shared[1]++;
}

static int heap_stack(void)
{
    ucontext_t *outer = NEW(ucontext_t), *inner = NEW(ucontext_t);
    signal(SIGALRM, on_alarm);
    getcontext(inner);
    inner->uc_stack = (stack_t){.ss_sp = malloc(30001), .ss_size = 30001};
    inner->uc_link = outer;
    makecontext(inner, in_coroutine, 0);
    swapcontext(outer, inner);
    return puts(shared) < 0;
}

/* It ends the process at a call that every trap makes. */
static int sandbox(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    SHOW(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}));
    fflush(stdout);
    return execlp("echo", "echo", strdup(shared), (char *)NULL);
}

static int terminated(void)
{
    char **holder = NEW(char *);
    *holder = shared;
    shared = (char *)holder;
    return raise(SIGTERM);
}

/* Aligned words and vectors that lie partly in a block. */
static int reads_ahead(void)
{
    typedef char vector __attribute__((vector_size(16)));
    size_t sum = 0;
    for (size_t size = 1; size < 70; size++) {
        char *text = memset(opaque(malloc(size)), 'a', size);
        text[size - 1] = '\0';
        sum += strlen(text) + strspn(text, "abcdefghijklmnopqrs") + !strchr(text, 'x');
        sum += *(volatile uint64_t *)(void *)(text + (size - 1) / 8 * 8) & 1;
        sum += (size_t)(*(volatile vector *)(void *)(text + (size - 1) / 16 * 16))[0];
        free(text);
    }
    SHOW(sum);
    return 0;
}

int main(int count, char **words)
{
    static const struct planted cases[] = {
        {"system-calls", "", system_calls},
        {"unknown-call", "", unknown_call},
        {"handlers", "", handlers},
        {"own-faults", "", own_faults},
        {"threads", "", threads},
        {"forks", "", forks},
        {"forked", "", forked},
        {"heap-stack", "", heap_stack},
        {"sandbox", "", sandbox},
        {"terminated", "", terminated},
        {"reads-ahead", "", reads_ahead},
        {NULL, NULL, NULL},
    };
    char *other = opaque(calloc(13, 1));
    shared = strcpy(opaque(calloc(13, 1)), "hello");
    int status = pipe(ends) || run_planted(cases, count, words);
    if (numbers[0])
        (void)*(volatile char *)(other + 13);
    return status;
}
