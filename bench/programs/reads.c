/* Prints the nanoseconds that a read of one byte takes, a few calls deep. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static __attribute__((noinline)) long read_below(int depth, int fd)
{
    char byte;
    volatile long got = depth ? read_below(depth - 1, fd) : read(fd, &byte, 1);
    return got;
}

int main(int count, char **words)
{
    long calls = count > 1 ? atol(words[1]) : 1, total = 0;
    int fd = open("/dev/zero", O_RDONLY);
    double start = now();
    for (long i = 0; i < calls; i++)
        total += read_below(8, fd);
    printf("%f\n", (now() - start) / (double)calls);
    return total != calls;
}
