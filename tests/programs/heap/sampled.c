/* sampled CASE: heaps with planted totals, for --heap=SIZE. */
#include <pikes/heap.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE static __attribute__((noinline))

enum {
    ROUNDS = 20000,
    NODES = 20000
};

static void *volatile sink;
static void *kept[ROUNDS];

SITE void small(void)
{
    free(sink = malloc(100));
}

SITE void zeroed(void)
{
    free(calloc(7, 100));
}

/* 100 and then 300 bytes. */
SITE void grown(void)
{
    void *volatile block = malloc(100);
    free(realloc(block, 300));
}

SITE void held(size_t round)
{
    kept[round] = malloc(200);
}

SITE void large(void)
{
    void *volatile block = malloc(1 << 20);
    free(block);
}

static void *mingle(void *unused)
{
    for (size_t i = 0; i < ROUNDS; i++) {
        void *volatile block = malloc(50);
        free(block);
    }
    return unused;
}

static void sites(void)
{
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, mingle, NULL);
    for (size_t i = 0; i < ROUNDS; i++) {
        small();
        zeroed();
        grown();
        held(i);
        if (i % 5000 == 0)
            large();
    }
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

/* Nearly every block in the sample is held only by one outside it. */
static void *build_list(void *unused)
{
    for (size_t i = 0; i < NODES; i++) {
        void **node = realloc(malloc(16), 24 + i % 100);
        *node = sink;
        sink = node;
    }
    return unused;
}

static void sound(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, build_list, NULL);
    pthread_join(thread, NULL);
    build_list(NULL);
    for (size_t i = 0; i < NODES; i++) {
        void *named = malloc(64), *forgotten = malloc(64);
        pikes_heap_register(named, 64, "named", 0);
        free(named);
        pikes_heap_register(forgotten, 0, NULL, PIKES_HEAP_PROTECTED);
        kept[0] = i % 2 ? realloc(forgotten, 200) : NULL;
    }
}

SITE void lose(void)
{
    for (size_t i = 0; i < ROUNDS; i++)
        kept[0] = memset(malloc(256), 1, 256);
    kept[0] = NULL;
}

/* Each allocates a quarter of a window of 4 KB. */
static void children(void)
{
    small();
    for (int i = 0; i < 100; i++) {
        if (fork() == 0) {
            for (int k = 0; k < 10; k++)
                small();
            _exit(0);
        }
        wait(NULL);
    }
}

int main(int argc, char **argv)
{
    const char *name = argv[argc - 1];
    void (*run)(void) = !strcmp(name, "sites")   ? sites
                        : !strcmp(name, "sound") ? sound
                        : !strcmp(name, "lose")  ? lose
                                                 : children;
    run();
    return 0;
}
