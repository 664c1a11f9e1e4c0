/*
 * A program with little to spare. Each mode allocates, and writes events from many stacks.
 *   stack    does so on painted coroutine stacks, and prints the most bytes that it used
 *   signal   does so on a signal stack, and prints the bytes beyond those of an empty handler
 *   lock     calls mlockall, maps 3 MB, and prints the kilobytes locked. It waits for a line first
 *            if $WAIT is set
 *   size     prints the kilobytes of addresses that it has
 */
#define _GNU_SOURCE
#include <pikes/pikes.h>
#include <pikes/refs.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

PIKES_PROVIDER(frugal, "Test-Frugal");

enum {
    PAINT = 0xa5,
    ROOM = 32 << 10,
};

static int allocates = 1;

static __attribute__((noinline)) void write_event(int round)
{
    PIKES_EVENT(frugal, "Round", PIKES_I32("round", round), PIKES_BYTES("padding", &frugal, 16));
}

static void work(void)
{
    static char object;
    for (int i = 0; i < 5000; i++) {
        void *volatile block = allocates ? malloc(40) : NULL;
        PIKES_REF_CTOR(&object, "Object");
        write_event(i);
        PIKES_REF_DTOR(&object, "Object");
        if (allocates)
            free(block);
    }
}

static size_t used_of(const unsigned char *stack)
{
    size_t untouched = 0;
    while (stack[untouched] == PAINT)
        untouched++;
    return ROOM - untouched;
}

static size_t run_coroutine(unsigned char *stack)
{
    static ucontext_t back, coroutine;
    memset(stack, PAINT, ROOM);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = ROOM};
    coroutine.uc_link = &back;
    makecontext(&coroutine, work, 0);
    swapcontext(&back, &coroutine);
    return used_of(stack);
}

static void idle(int number)
{
    (void)number;
}

static void busy(int number)
{
    (void)number;
    work();
}

static size_t run_handler(unsigned char *stack, void (*handler)(int))
{
    memset(stack, PAINT, ROOM);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = ROOM}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    return used_of(stack);
}

static long status_field(const char *name)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status) && strncmp(line, name, strlen(name)) != 0)
        continue;
    fclose(status);
    return atol(line + strlen(name));
}

static void on_change(const struct pikes_change *change, void *context)
{
    (void)change, (void)context;
}

static int lock(void)
{
    static struct pikes_provider listening = PIKES_PROVIDER_INIT;
    pikes_register(&listening,
                   &(struct pikes_provider_options){sizeof(struct pikes_provider_options),
                                                    "Test-Listening", .callback = on_change});
    work();
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
        return 2;
    if (getenv("WAIT") && (puts("locked") < 0 || fflush(stdout) != 0 || getchar() < 0))
        return 3;
    work();
    if (mmap(NULL, 3 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
        MAP_FAILED)
        return 4;
    printf("%ld\n", status_field("VmLck:"));
    pikes_unregister(&listening);
    return 0;
}

int main(int count, char **words)
{
    static unsigned char elsewhere[ROOM];
    unsigned char carved[ROOM];
    const char *mode = words[count - 1];
    allocates = !getenv("NO_MALLOC");
    /* libc's first allocation needs more than the later ones. */
    void *volatile first = malloc(40);
    free(first);
    if (strcmp(mode, "lock") == 0)
        return lock();
    if (strcmp(mode, "size") == 0) {
        work();
        printf("%ld\n", status_field("VmSize:"));
    } else if (strcmp(mode, "signal") == 0) {
        size_t frame = run_handler(elsewhere, idle);
        printf("%zu\n", run_handler(elsewhere, busy) - frame);
    } else {
        size_t used = run_coroutine(elsewhere), used_carved = run_coroutine(carved);
        printf("%zu\n", used > used_carved ? used : used_carved);
    }
    return 0;
}
