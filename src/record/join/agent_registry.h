/*
 * A registry of their own for the agents of joined processes, which may not see the user's. It has
 * one session, with the serial, the index and the pool of the recorder's.
 */
#pragma once

#include "record/session.h"

#include <pthread.h>

/* Start it zeroed. It must stay at one address. */
struct agent_registry {
    struct session session;
    pthread_t guard; /* the kernel marks the entry when this thread ends, however that is */
    bool has_guard;
    uint32_t is_over; /* a futex */
};

/* Deinit it regardless. */
pk_error *agent_registry_init(struct agent_registry *registry, const struct session *original);
/* Each process that still has the agents leaves at its next hook. */
void agent_registry_deinit(struct agent_registry *registry);
