/* Prints the nanoseconds of one logged AddRef, or of one backtrace(), twenty frames deep. */
#include "now.h"

#include <pikes/refs.h>

#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FRAMES = 20,
    OBJECTS = 1000
};

static struct widget {
    int count;
} widgets[OBJECTS];

__attribute__((noinline)) static double descend(int logs)
{
    void *frames[2 * FRAMES];
    if (backtrace(frames, 2 * FRAMES) < FRAMES) {
        volatile double each = descend(logs);
        return each;
    }
    int rounds = logs ? 2000000 : 100000;
    double start = now(CLOCK_MONOTONIC);
    for (int i = 0; i < rounds; i++) {
        struct widget *widget = &widgets[i % OBJECTS];
        if (logs)
            PIKES_REF_ADDREF(widget, "Widget", ++widget->count);
        else
            backtrace(frames, 2 * FRAMES);
    }
    return (now(CLOCK_MONOTONIC) - start) / rounds;
}

int main(int count, char **words)
{
    printf("%f\n", descend(count > 1 && strcmp(words[1], "log") == 0));
    return 0;
}
