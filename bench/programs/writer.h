/*
 * The loop that every writer under test runs: "PROGRAM EVENTS THREADS [random]". It prints the
 * nanoseconds that an event took, averaged over the threads: as wall time, and as processor time.
 * Before including it, define WRITE(id, status, path), and PREPARE(events) for anything that a
 * thread needs first.
 */
#pragma once

#include "now.h"

#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_THREADS = 16,
    PATHS = 64,
    LARGEST_BURST = 1000000,
};

struct worker {
    pthread_t thread;
    uint64_t events;
    int is_random;
    double nanoseconds;
    double processor_nanoseconds;
};

/* Filled at run time, so that no compiler knows their length. */
static char paths[PATHS][16];
static pthread_barrier_t start_line;

static void *work(void *argument)
{
    struct worker *worker = (struct worker *)argument;
    const uint64_t events = worker->events;
    PREPARE(events);
    pthread_barrier_wait(&start_line);
    double processor_start = now(CLOCK_THREAD_CPUTIME_ID), start = now(CLOCK_MONOTONIC);
    if (worker->is_random) {
        for (uint64_t i = 0, random = 1; i < events; i++) {
            random = random * 6364136223846793005u + 1442695040888963407u;
            WRITE(i, (int32_t)(random >> 54), paths[(random >> 40) % PATHS]);
        }
    } else {
        for (uint64_t i = 0; i < events; i++)
            WRITE(i, (int32_t)(i % 1024), paths[i % PATHS]);
    }
    worker->nanoseconds = (now(CLOCK_MONOTONIC) - start) / (double)events;
    worker->processor_nanoseconds =
        (now(CLOCK_THREAD_CPUTIME_ID) - processor_start) / (double)events;
    return NULL;
}

/* A burst is over before the scheduler would have spread the threads out. */
static void choose_processor(pthread_attr_t *attributes, int thread)
{
    cpu_set_t allowed, chosen;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&chosen);
    for (int cpu = 0, skip = thread % CPU_COUNT(&allowed); !CPU_COUNT(&chosen); cpu++) {
        if (CPU_ISSET(cpu, &allowed) && skip-- == 0)
            CPU_SET(cpu, &chosen);
    }
    pthread_attr_setaffinity_np(attributes, sizeof chosen, &chosen);
}

static int run_writers(int argc, char **argv)
{
    int threads = argc > 2 ? atoi(argv[2]) : 0;
    if (threads < 1 || threads > MOST_THREADS)
        return 2;
    for (unsigned i = 0; i < PATHS; i++)
        snprintf(paths[i], sizeof paths[i], "/api/items/%04u", i * 151 % 10000);
    struct worker workers[MOST_THREADS];
    pthread_barrier_init(&start_line, NULL, (unsigned)threads);
    for (int i = 0; i < threads; i++) {
        workers[i] = (struct worker){.events = strtoull(argv[1], NULL, 10), .is_random = argc > 3};
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        if (threads > 1 && workers[i].events * (unsigned)threads <= LARGEST_BURST)
            choose_processor(&attributes, i);
        pthread_create(&workers[i].thread, &attributes, work, &workers[i]);
        pthread_attr_destroy(&attributes);
    }
    double total = 0, processor_total = 0;
    for (int i = 0; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
        total += workers[i].nanoseconds;
        processor_total += workers[i].processor_nanoseconds;
    }
    printf("%.3f %.3f\n", total / threads, processor_total / threads);
    return 0;
}
