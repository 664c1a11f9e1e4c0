/*
 * confined HOW [NUMBER...] confines itself, and then allocates and writes events from threads, a
 * child and a plug-in. It prints how many events it wrote. HOW is:
 *   prctl, syscall, errno   a filter that allows the calls with these numbers, and kills or refuses
 *   strict, counter         strict seccomp mode, or PR_SET_TSC; only the first thread goes on
 * $PLUGIN is loaded, and $DIE_BY raised at the end, if they are set.
 */
#define _GNU_SOURCE
#include <pikes/pikes.h>
#include <pikes/refs.h>

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

PIKES_PROVIDER(confined, "Test-Confined");

enum {
    ROUNDS = 4000,
    THREADS = 2,
    MOST_CALLS = 100
};

static pthread_barrier_t confinement;

static void *work(void *unused)
{
    static const char padding[100];
    for (int i = 0; i < ROUNDS; i++) {
        char *volatile block = malloc(10 + (size_t)i % 300);
        PIKES_REF_CTOR(block, "Block");
        PIKES_EVENT(confined, "Round", PIKES_BYTES("padding", padding, sizeof padding));
        PIKES_REF_DTOR(block, "Block");
        block = realloc(block, 400);
        free(block);
    }
    return unused;
}

/* The calls that libc needs to start and end a thread stay out of the filter. */
static void *work_when_confined(void *unused)
{
    void *volatile arena = malloc(1);
    pthread_barrier_wait(&confinement);
    pthread_barrier_wait(&confinement);
    work(unused);
    free(arena);
    return unused;
}

static long set_filter(const char *how, int count, char **numbers)
{
    static struct sock_filter steps[2 * MOST_CALLS + 2] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
    struct sock_fprog filter = {1, steps};
    for (int i = 0; i < count && i < MOST_CALLS; i++) {
        unsigned number = (unsigned)atoi(numbers[i]);
        steps[filter.len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1);
        steps[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    }
    unsigned otherwise = *how == 'e' ? SECCOMP_RET_ERRNO | EPERM : SECCOMP_RET_KILL_PROCESS;
    steps[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, otherwise);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (*how != 's')
        return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
    /* As libseccomp probes. */
    syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL);
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, NULL);
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter);
}

static int report(int workers)
{
    char text[16];
    int size = snprintf(text, sizeof text, "%d\n", workers * ROUNDS);
    return write(STDOUT_FILENO, text, (size_t)size) != size;
}

static int run_alone(int is_strict)
{
    char *volatile early = malloc(8);
    if (is_strict ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) : prctl(PR_SET_TSC, PR_TSC_SIGSEGV))
        return 77;
    free(realloc(early, 5000));
    work(NULL);
    return is_strict ? (int)syscall(SYS_exit, report(1)) : report(1);
}

int main(int count, char **words)
{
    if (strcmp(words[1], "strict") == 0 || strcmp(words[1], "counter") == 0)
        return run_alone(*words[1] == 's');
    pthread_t threads[THREADS];
    pthread_barrier_init(&confinement, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work_when_confined, NULL);
    pthread_barrier_wait(&confinement);
    if (set_filter(words[1], count - 2, words + 2) != 0)
        return 2;
    pthread_barrier_wait(&confinement);

    pid_t child = fork();
    work(NULL);
    if (child == 0)
        exit(0);
    int status;
    if (waitpid(child, &status, 0) != child || status != 0)
        return 3;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    if (getenv("PLUGIN")) {
        void *plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
        void *(*call)(void *(*)(void *));
        *(void **)&call = dlsym(plugin, "call");
        call(work);
        dlclose(plugin);
    }
    report(THREADS + 2 + (getenv("PLUGIN") != NULL));
    if (getenv("DIE_BY"))
        raise(atoi(getenv("DIE_BY")));
    return 0;
}
