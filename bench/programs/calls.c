/* Prints the nanoseconds that a call of a small function takes. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile long total;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

long add_up(long number);

__attribute__((noinline)) long add_up(long number)
{
    return total += number;
}

int main(int count, char **words)
{
    long calls = count > 1 ? atol(words[1]) : 1;
    double start = now();
    for (long i = 0; i < calls; i++)
        add_up(i);
    printf("%f\n", (now() - start) / (double)calls);
    return 0;
}
