/* Prints the nanoseconds that a read of one byte takes, a few calls deep. */
#include "now.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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
    double start = now(CLOCK_MONOTONIC);
    for (long i = 0; i < calls; i++)
        total += read_below(8, fd);
    printf("%f\n", (now(CLOCK_MONOTONIC) - start) / (double)calls);
    return total != calls;
}
