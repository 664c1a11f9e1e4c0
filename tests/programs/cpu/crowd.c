/* Two groups of threads each pass a token round: "crowd locks" a mutex, and "crowd queues" bytes.
 */
#define _GNU_SOURCE
#include "spin.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    THREADS = 8
};

static struct group {
    const char *name;
    pthread_mutex_t mutex;
    int pipe[2];
} groups[] = {{.name = "left"}, {.name = "right"}};
static bool uses_locks;

static KEPT void take(struct group *group)
{
    char token;
    if (uses_locks ? pthread_mutex_lock(&group->mutex) : read(group->pipe[0], &token, 1) != 1)
        abort();
}

static KEPT void give(struct group *group)
{
    if (uses_locks ? pthread_mutex_unlock(&group->mutex) : write(group->pipe[1], "x", 1) != 1)
        abort();
}

static void *run(void *argument)
{
    struct group *group = argument;
    pthread_setname_np(pthread_self(), group->name);
    for (int i = 0; i < 100; i++) {
        take(group);
        usleep(20);
        give(group);
        usleep(20);
    }
    return NULL;
}

static void run_all(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run, &groups[i % 2]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* With a second argument, it runs once for each line that it reads. */
int main(int count, char **words)
{
    uses_locks = count > 1 && strcmp(words[1], "locks") == 0;
    for (int i = 0; i < 2; i++) {
        if (pipe(groups[i].pipe) != 0 || write(groups[i].pipe[1], "x", 1) != 1)
            abort();
    }
    if (count < 3)
        run_all();
    while (count == 3 && dprintf(1, "ready\n") > 0 && getchar() != EOF)
        run_all();
    return 0;
}
