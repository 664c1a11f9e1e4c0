/* Loses a block of 100 bytes, keeps one of 40 in a local variable, and dies as its argument says.
 */
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

void *volatile root;
int *volatile nowhere;
static pthread_barrier_t barrier;
static volatile int thread_id;

static int recurse(int depth)
{
    volatile char room[256] = {(char)depth};
    return recurse(depth + 1) + room[0];
}

static void call_abort(int signal)
{
    (void)signal;
    abort();
}

static void *crash_together(void *unused)
{
    void *volatile local = malloc(8);
    pthread_barrier_wait(&barrier);
    *nowhere = 1;
    return local ? local : unused;
}

static void *crash_alone(void *unused)
{
    thread_id = gettid();
    *nowhere = 1;
    return unused;
}

/* A holder's first word is the only pointer to a second block. */
static void *resize_for_ever(void *unused)
{
    void **holder = malloc(8);
    *holder = malloc(24);
    for (unsigned i = 0;; i++) {
        void *volatile neighbour = malloc(2000);
        holder = realloc(holder, 2000 + i % 7 * 3000);
        free(neighbour);
        if (i == 100 && !unused)
            ualarm(1000, 0);
    }
}

static void start(void *(*run)(void *), int count)
{
    for (pthread_t thread; count--;)
        pthread_create(&thread, NULL, run, &barrier);
}

static void *abort_after_first(void *unused)
{
    char link;
    while (readlink("/proc/self/exe", &link, 1) > 0)
        usleep(1000);
    abort();
    return unused;
}

static void die(const char *how)
{
    if (!strcmp(how, "overflow")) {
        setrlimit(RLIMIT_STACK, &(struct rlimit){256 << 10, 256 << 10});
        recurse(0);
    } else if (!strcmp(how, "in_free")) {
        root = malloc(5000);
        void *neighbour = malloc(8);
        free(root);
        free(root);
        free(neighbour);
    } else if (!strcmp(how, "in_realloc")) {
        size_t **holder = root = malloc(2000);
        *holder = malloc(24);
        ((size_t *)holder)[-1] = 1;
        root = realloc(holder, 4000);
    } else if (!strcmp(how, "on_signal_stack")) {
        sigaltstack(&(stack_t){malloc(32 << 10), 0, 32 << 10}, NULL);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = call_abort, .sa_flags = SA_ONSTACK},
                  0);
        raise(SIGUSR1);
    } else if (!strcmp(how, "on_small_stack")) {
        static char stack[1024];
        static ucontext_t ours, theirs;
        getcontext(&theirs);
        theirs.uc_stack = (stack_t){stack, 0, sizeof stack};
        makecontext(&theirs, abort, 0);
        swapcontext(&ours, &theirs);
    } else if (!strcmp(how, "together")) {
        pthread_barrier_init(&barrier, NULL, 4);
        start(crash_together, 3);
        crash_together(NULL);
    } else if (!strcmp(how, "before_exit")) {
        /* It exits as soon as the other thread waits for the scan, if it gets that far. */
        start(crash_alone, 1);
        for (char path[64], state[256] = ""; !strstr(state, ") S "); usleep(50)) {
            sprintf(path, "/proc/self/task/%d/stat", thread_id);
            FILE *file = fopen(path, "r");
            if (file && thread_id)
                fgets(state, sizeof state, file);
            if (file)
                fclose(file);
        }
        exit(0);
    } else if (!strcmp(how, "busy")) {
        start(resize_for_ever, 2);
        resize_for_ever(NULL);
    } else if (!strcmp(how, "after_first_thread")) {
        start(abort_after_first, 1);
        pthread_exit(NULL);
    } else if (!strcmp(how, "after_vfork")) {
        if (!vfork())
            kill(getpid(), SIGTERM); /* NOLINT(clang-analyzer-unix.Vfork) */
        wait(NULL);
        abort();
    } else if (!strcmp(how, "service")) {
        puts("ready");
        fflush(stdout);
        for (;;)
            pause();
    }
}

int main(int count, char **words)
{
    if (count < 2)
        return 2;
    int is_assertion = !strcmp(words[1], "failed_assertion"), is_abort = !strcmp(words[1], "abort");
    int is_fault = !strcmp(words[1], "fault"), is_raise = !strcmp(words[1], "raise");
    void *local = malloc(40);
    root = malloc(100);
    root = NULL;
    if (is_abort)
        abort();
    if (is_fault)
        *nowhere = 1;
    if (is_raise)
        raise(SIGTERM);
    assert(!is_assertion);
    die(words[1]);
    free(local);
    return 0;
}
