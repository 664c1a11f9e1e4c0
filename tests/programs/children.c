/*
 * Starts copies of itself in every way that libc has. Each copy prints the environment that it
 * got, and then leaks a block and, if its first argument is "twice", frees another twice.
 */
/* NOLINTBEGIN(clang-analyzer-*): the faults are planted */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#define IS(name) (strcmp(way, name) == 0)

static char *self, *fault;
static void *volatile block;

static void commit_faults(void)
{
    block = malloc(77);
    block = malloc(8);
    free(block);
    if (strcmp(fault, "twice") == 0)
        free(block);
    block = NULL;
}

static void describe(const char *way, char **given)
{
    size_t count = 0;
    printf("%s:", way);
    for (; given[count]; count++) {
        if (count < 8)
            printf(" %s", given[count]);
    }
    const Elf64_auxv_t *entry = (const void *)(given + count + 1);
    while (entry->a_type != AT_NULL && entry->a_type != AT_PAGESZ)
        entry++;
    printf(" (%zu, %d, %d, %s)\n", count, given == environ, entry->a_type == AT_PAGESZ,
           getenv("LD_PRELOAD") ? "preloads" : "none");
    fflush(stdout);
}

static char **large_environment(void)
{
    static char *entries[20001];
    for (size_t i = 0; i < 20000; i++)
        entries[i] = "A=b";
    return entries;
}

/* In a child. */
static void replace(const char *way, char **words)
{
    char *plain[] = {"A=1", NULL};
    char *crowded[] = {"LD_PRELOAD=libm.so.6",
                       "ASAN_OPTIONS=detect_leaks=0",
                       "PIKES_AGENTS=",
                       "LD_PRELOAD=libdl.so.2 libm.so.6",
                       "PIKES_RUNTIME_DIR=/nowhere",
                       NULL};
    if (IS("execve") || IS("vfork") || IS("clone"))
        execve(self, words, plain);
    if (IS("null"))
        syscall(SYS_execve, self, words, NULL);
    if (IS("crowded"))
        execve(self, words, crowded);
    if (IS("large"))
        execve(self, words, large_environment());
    if (IS("execle"))
        execle(self, self, fault, "child", way, NULL, plain);
    if (IS("execvpe"))
        execvpe(strrchr(self, '/') + 1, words, plain);
    if (IS("fexecve"))
        fexecve(open(self, O_PATH | O_CLOEXEC), words, plain);
    if (IS("execveat"))
        syscall(SYS_execveat, open("/", O_PATH), self + 1, words, plain, 0);
    if (IS("dlsym"))
        ((__typeof__(&execv))dlsym(dlopen("libc.so.6", RTLD_NOW), "execv"))(self, words);
    if (IS("closed") && setsid() > 0 && syscall(SYS_close_range, 2, ~0U, 0) <= 0)
        execv(self, words);
    if (IS("retry") && execve("/", words, plain) && errno == EACCES &&
        execve("/etc/passwd", words, plain) && errno == EACCES)
        execv(self, words);
    _exit(9);
}

static int start(const char *way)
{
    char *words[] = {self, fault, "child", (char *)way, NULL}, line[4096];
    snprintf(line, sizeof line, "exec env -i %s %s child %s", self, fault, way);
    pid_t pid;
    if (IS("system"))
        return system(line);
    if (IS("popen"))
        return pclose(popen(line, "w"));
    if (IS("wordexp")) {
        wordexp_t result;
        snprintf(line, sizeof line, "\"$(env -i %s %s child %s)\"", self, fault, way);
        int failure = wordexp(line, &result, 0);
        wordfree(&result);
        return failure;
    }
    if (IS("spawn"))
        posix_spawn(&pid, self, NULL, NULL, words, environ);
    else if (IS("vfork")   ? !vfork()
             : IS("clone") ? !syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)
                           : !fork())
        replace(way, words);
    return wait(NULL) < 0;
}

static long mapped_pages(void)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (fscanf(file, "%ld", &pages) != 1)
        abort();
    fclose(file);
    return pages;
}

static void *spawn_true(void *unused)
{
    pid_t pid;
    posix_spawn(&pid, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, (char *[]){NULL});
    waitpid(pid, NULL, 0);
    return unused;
}

static void *wait_for_ever(void *unused)
{
    wait(NULL);
    return unused;
}

static int cancel_a_wait(void)
{
    pid_t pid = fork();
    if (!pid)
        pause();
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, wait_for_ever, NULL);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    kill(pid, SIGTERM);
    return waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WEXITED) || result != PTHREAD_CANCELED;
}

static int faulty_child(void *unused)
{
    commit_faults();
    return unused != NULL;
}

int main(int count, char **words, char **given)
{
    self = words[0];
    fault = words[1];
    const char *way = words[2];
    if (IS("child")) {
        describe(words[3], given);
        commit_faults();
    } else if (IS("start")) {
        clearenv();
        setenv("PATH", "/nowhere:/usr/bin:/bin:.", 1);
        for (int i = 3; i < count; i++)
            start(words[i]);
    } else if (IS("daemon")) {
        /* Longer than the recorder waits for a process that it knows nothing of. */
        if (daemon(1, 0) == 0 && usleep(400 * 1000) == 0)
            execve(self, (char *[]){self, fault, "child", "daemon", NULL}, NULL);
    } else if (IS("service")) {
        sigset_t request;
        sigemptyset(&request);
        sigaddset(&request, SIGTERM);
        sigprocmask(SIG_BLOCK, &request, NULL);
        puts("ready");
        sigwait(&request, &(int){0});
        commit_faults();
    } else if (IS("title")) {
        memset(self, 'x', strlen(self));
        prctl(PR_SET_NAME, "worker");
        if (!fork())
            commit_faults();
        wait(NULL);
    } else if (IS("growth")) {
        spawn_true(NULL);
        long before = mapped_pages() ? mapped_pages() : 0;
        for (int i = 0; i < 40; i++)
            spawn_true(NULL);
        printf("%ld\n", mapped_pages() - before);
    } else if (IS("flood")) {
        for (int i = 0; i < 2000; i++)
            execv("/etc/passwd", words);
        execv(words[3], words + 3);
    } else if (IS("_Fork") || IS("raw")) {
        if (IS("raw") ? !syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : !_Fork())
            commit_faults();
        wait(NULL);
    } else if (IS("cloned")) {
        static char stack[16 << 10];
        clone(faulty_child, stack + sizeof stack, SIGCHLD, NULL);
        wait(NULL);
    } else if (IS("cancel")) {
        return cancel_a_wait();
    } else if (IS("die")) {
        raise(atoi(words[3]));
    }
    return 0;
}
/* NOLINTEND(clang-analyzer-*) */
