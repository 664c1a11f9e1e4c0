/*
 * "held THREADS MEGABYTES" has that many idle threads and that much heap. Its first thread reads
 * the clock until its input ends, and for each line prints its longest gap since the last, in ms.
 */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void *volatile kept;

static void *idle(void *unused)
{
    pause();
    return unused;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    pthread_t thread;
    for (int i = atoi(words[1]); i > 0; i--)
        pthread_create(&thread, NULL, idle, NULL);
    for (int i = atoi(words[2]) * 256; i > 0; i--)
        kept = memset(malloc(4080), 1, 4080);
    double longest = 0, last = now();
    for (char line[8];; last = now()) {
        for (int i = 0; i < 1000; i++) {
            double time = now();
            longest = time - last > longest ? time - last : longest;
            last = time;
        }
        free(kept);
        kept = malloc(100);
        int is_asked = poll(&(struct pollfd){0, POLLIN, 0}, 1, 0);
        longest = now() - last > longest ? now() - last : longest;
        if (is_asked && read(0, line, sizeof line) <= 0)
            return 0;
        if (is_asked)
            dprintf(1, "%f\n", longest);
        longest = is_asked ? 0 : longest;
    }
}
