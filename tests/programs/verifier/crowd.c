/* crowd CASE: four threads allocate all the time, and free each other's blocks. */
#include <pikes/verifier.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 4,
    ROUNDS = 100000,
    SHARED = 64,
    KEPT_SIZE = 1000
};

static void *shared[SHARED];
static char *kept[THREADS];
static const char *which;

static void *churn(void *argument)
{
    size_t number = (size_t)argument;
    for (size_t i = 0; i < ROUNDS; i++) {
        void *block = realloc(malloc(8), 24 + i % 200);
        free(i % 16 ? block
                    : __atomic_exchange_n(&shared[i / 16 % SHARED], block, __ATOMIC_SEQ_CST));
    }
    kept[number] = pikes_alloc(KEPT_SIZE, "Kept");
    return NULL;
}

/* The other threads hold locks at the fork, and the child frees blocks from all their arenas. */
static int fork_and_allocate(void)
{
    if (fork() == 0) {
        for (size_t i = 0; i < SHARED; i++)
            free(realloc(shared[i], 5000));
        _exit(0);
    }
    int status;
    return wait(&status) < 0 || status;
}

int main(int argc, char **argv)
{
    which = argv[argc - 1];
    pthread_t threads[THREADS];
    int has_failed = 0;
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, churn, (void *)i);
    for (int i = 0; i < 20 && strcmp(which, "forks") == 0; i++)
        has_failed |= fork_and_allocate();
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < SHARED; i++)
        free(shared[i]);
    for (size_t i = 0; i < THREADS && strcmp(which, "faults") == 0; i++) {
        char *volatile block = kept[i];
        block[-1] = 0;
        free(block);
        free(block);
    }
    return has_failed;
}
