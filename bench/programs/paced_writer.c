/* Writes the benchmark's event at the rate, in events a second, that BENCH_RATE gives. */
#include "bench.h"

static void pace(uint64_t written);

#define PREPARE(events)
#define WRITE(id, status, path) (pace(id), EventWriteRequest(id, status, path))
#include "writer.h"

#include <unistd.h>

static void pace(uint64_t written)
{
    static double start, rate;
    static uint64_t next_check;
    if (written < next_check)
        return;
    if (!written) {
        start = now(CLOCK_MONOTONIC);
        const char *text = getenv("BENCH_RATE");
        if (!text)
            abort();
        rate = atof(text);
    }
    next_check = written + (uint64_t)(rate / 1000) + 1;
    double early = start + (double)written / rate * 1e9 - now(CLOCK_MONOTONIC);
    if (early > 0)
        usleep((useconds_t)(early / 1000));
}

int main(int argc, char **argv)
{
    EventRegisterBench();
    return run_writers(argc, argv);
}
