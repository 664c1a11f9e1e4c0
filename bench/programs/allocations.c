/* allocations COUNT THREADS: each thread frees and allocates COUNT small blocks, and keeps 64. */
#include <pthread.h>
#include <stdlib.h>

enum {
    KEPT = 64,
    MOST_THREADS = 64
};

static void *churn(void *count)
{
    char *volatile blocks[KEPT] = {0};
    for (size_t i = 0; i < (size_t)count; i++) {
        free(blocks[i % KEPT]);
        blocks[i % KEPT] = malloc(16 + i % 7 * 16);
        blocks[i % KEPT][0] = 1;
    }
    for (size_t i = 0; i < KEPT; i++)
        free(blocks[i]);
    return NULL;
}

/* With 0 threads the main one does the work, and libc knows that it is alone. */
int main(int argc, char **argv)
{
    if (argc != 3 || atoi(argv[2]) > MOST_THREADS)
        return 2;
    void *count = (void *)atol(argv[1]);
    int threads = atoi(argv[2]);
    pthread_t started[MOST_THREADS];
    for (int i = 0; i < threads; i++)
        pthread_create(&started[i], NULL, churn, count);
    for (int i = 0; i < threads; i++)
        pthread_join(started[i], NULL);
    if (!threads)
        churn(count);
    return 0;
}
