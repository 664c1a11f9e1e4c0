/* Prints what a program can see of its signals, and then ends in the way that is named. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void on_signal(int number)
{
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    char line[] = {(char)('0' + sigismember(&blocked, number)),
                   (char)('0' + sigismember(&blocked, SIGUSR2)),
                   (char)('0' + sigismember(&blocked, SIGHUP)), '\n'};
    if (write(1, line, sizeof line) < 0)
        _exit(1);
}

static void print_actions(void)
{
    enum {
        SHOWN_FLAGS = SA_SIGINFO | SA_RESTART | SA_ONSTACK | SA_NODEFER
    };
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        int result = sigaction(number, NULL, &action);
        printf("%d:%d:%s:%x:%d ", number, result,
               action.sa_handler == SIG_DFL     ? "default"
               : action.sa_handler == SIG_IGN   ? "ignored"
               : action.sa_handler == on_signal ? "ours"
                                                : "foreign",
               action.sa_flags & SHOWN_FLAGS, sigismember(&action.sa_mask, SIGUSR2));
    }
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("%d\n", stack.ss_flags);
}

static int overflow(int depth) /* NOLINT(misc-no-recursion) */
{
    volatile char room[512] = {(char)depth};
    return depth < 0 ? 0 : overflow(depth + 1) + room[0];
}

int main(int count, char **words)
{
    const char *way = words[count - 1];
    setvbuf(stdout, NULL, _IOLBF, 0);
    print_actions();
    struct sigaction once = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};
    sigaddset(&once.sa_mask, SIGUSR2);
    sigaction(SIGTERM, &once, NULL);
    sigaction(SIGSEGV, &once, NULL);
    signal(SIGINT, on_signal);
    signal(SIGQUIT, SIG_IGN);
    /* The child of a vfork has its own actions, though it shares the memory. */
    if (!vfork()) {               /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        signal(SIGTERM, SIG_DFL); /* NOLINT(clang-analyzer-unix.Vfork) */
        _exit(0);
    }
    wait(NULL);
    print_actions();
    raise(SIGQUIT);
    raise(SIGTERM);
    raise(SIGSEGV);
    print_actions();

    if (strcmp(way, "suspended") == 0) {
        sigset_t all, none;
        sigfillset(&all);
        sigemptyset(&none);
        sigprocmask(SIG_BLOCK, &all, NULL);
        raise(SIGTERM);
        sigsuspend(&none);
    } else if (strcmp(way, "abort") == 0) {
        signal(SIGABRT, on_signal);
        abort();
    } else if (strcmp(way, "overflow") == 0) {
        overflow(0);
    } else if (strcmp(way, "trap") == 0) {
        __builtin_trap();
    } else {
        raise(SIGRTMIN + 1);
    }
    puts("survived");
}
