/* grow KIND COUNT: makes COUNT of one thing that a trace can have many of. */
#include <pikes/refs.h>

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

enum {
    DEPTH = 20
};

static void *volatile block;

static void left(long path, int depth);
static void right(long path, int depth);

/* The bits of `path` choose the calls, so each number gives a stack of its own. */
static inline __attribute__((always_inline)) void descend(long path, int depth)
{
    if (depth)
        (path & 1 ? left : right)(path >> 1, depth - 1);
    else
        block = malloc(24);
    block = NULL;
}

APART static void left(long path, int depth)
{
    descend(path, depth);
}

APART static void right(long path, int depth)
{
    descend(path, depth);
}

static void leak_from_new_stack(long number)
{
    left(number, DEPTH);
}

static void *allocate(void *result)
{
    free(block = malloc(32));
    return result;
}

static void run_thread(long number)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, allocate, &number) == 0)
        pthread_join(thread, NULL);
}

static void run_process(long number)
{
    pid_t child = fork();
    if (!child)
        exit(!allocate(&number));
    waitpid(child, NULL, 0);
}

/* One object in a hundred leaks. */
static void count_references(long number)
{
    void *object = (void *)(uintptr_t)(16 * (number + 1));
    PIKES_REF_ADDREF(object, "Widget", 1);
    if (number % 100)
        PIKES_REF_RELEASE(object, "Widget", 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*make)(long number);
    } kinds[] = {{"stacks", leak_from_new_stack},
                 {"threads", run_thread},
                 {"processes", run_process},
                 {"objects", count_references}};
    for (size_t kind = 0; argc == 3 && kind < sizeof kinds / sizeof *kinds; kind++) {
        if (strcmp(argv[1], kinds[kind].name) != 0)
            continue;
        for (long number = 0, count = atol(argv[2]); number < count; number++)
            kinds[kind].make(number);
        return 0;
    }
    return 2;
}
