/* Prints the nanoseconds that a call of a small function takes. */
#include "now.h"

#include <stdio.h>
#include <stdlib.h>

static volatile long total;

long add_up(long number);

__attribute__((noinline)) long add_up(long number)
{
    return total += number;
}

int main(int count, char **words)
{
    long calls = count > 1 ? atol(words[1]) : 1;
    double start = now(CLOCK_MONOTONIC);
    for (long i = 0; i < calls; i++)
        add_up(i);
    printf("%f\n", (now(CLOCK_MONOTONIC) - start) / (double)calls);
    return 0;
}
