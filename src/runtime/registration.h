/* The process's registered providers. */
#pragma once

#include "runtime/channels.h"
#include "runtime/region.h"

#include <pthread.h>

enum {
    PK_REGISTRATIONS = 2048
};

/* What a provider's callback has been told, so that it hears only of changes. */
struct pk_told {
    uint64_t sessions;
    uint32_t marks[PK_SESSIONS][2]; /* each rule's revision and captures */
};

/* These are never unmapped, so a write that races with pikes_unregister reads valid memory. */
struct pikes_registration {
    struct pikes_provider *provider; /* NULL unless it is complete */
    struct pk_slot *slot;            /* NULL if the provider cannot be traced */
    uint64_t hash;                   /* of all that the provider's definition holds */
    const void *schema;
    uint32_t schema_size;
    uint8_t wchar_size;
    bool taken;
    struct pk_identity identity;

    pikes_callback *callback;
    void *context;
    bool calling;
    pthread_t caller;
    struct pk_told told;

    struct pk_channels channels;
    /* For a provider that has none in the registry, since its channels still need a gate. */
    struct pk_slot lone_slot;
};

struct pk_runtime {
    pthread_mutex_t mutex;        /* guards the table; never held during a callback or a write */
    struct pk_registry *registry; /* NULL if it could not be opened */
    struct pk_registry_window window;
    size_t used;
    PK_PIECES(struct pikes_registration, PK_REGISTRATIONS, 16) table;
};

extern struct pk_runtime pk_runtime;

/* Gives the child of a fork slots of its own. fork() itself calls it. */
void pk_registrations_after_fork(void);
/* In place of the user's own registry, while no provider is registered. It must be mapped whole. */
void pk_registrations_use(struct pk_registry *registry);

/* The index is below pk_runtime.used. */
static inline struct pikes_registration *pk_registration_at(size_t index)
{
    return PK_ITEM(pk_runtime.table, index);
}

/* NULL if the provider is not registered. The slot may be one that is in no registry. */
static inline const struct pk_slot *pk_provider_slot(const struct pikes_provider *provider)
{
    /* Pairs with the release in registration.c. */
    const uint64_t *gate = LOAD_ACQUIRE(&provider->gate);
    return gate == pikes_closed_gate ? NULL : (const struct pk_slot *)gate;
}
