/* How an event of a classic provider is defined in a pool. */
#pragma once

#include <pikes/provider.h>

/* A flag of struct pikes_event: its metadata is a struct pk_classic_type. */
#define PK_EVENT_CLASSIC 4u

struct pk_classic_type {
    struct pikes_guid class_guid; /* a trace has it in place of the provider's */
    /* The descriptor's is 0, since a classic provider filters its events and a session does not. */
    uint32_t level;
};
