/* Tells programs that wait for the recorder that it is still at work, however slowly. */
#pragma once

#include "wire/pool.h"

#include <pthread.h>

/* Start it zeroed. It must stay at one address. */
struct pulse {
    struct pk_pool_memory *memory; /* NULL unless the thread runs */
    pthread_t thread;
    pid_t watched;
    clockid_t watched_clock;
    uint32_t should_end; /* a futex */
};

/* Watches the calling thread. If it cannot, programs judge by the room that they get. */
void pulse_init(struct pulse *pulse, struct pk_pool_memory *memory);
void pulse_deinit(struct pulse *pulse);
/* From now on the calling thread is the one that does the recorder's work. */
void pulse_watch(struct pulse *pulse);
