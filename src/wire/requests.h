/*
 * Questions that agents put to their probe, in shared memory. Only the states are here. A source
 * keeps what is asked in an array of its own, at the same index.
 */
#pragma once

#include "wire/atomic.h"

enum {
    PK_REQUESTS = 64
};

enum pk_request_state {
    PK_REQUEST_FREE,
    PK_REQUEST_WRITING,
    PK_REQUEST_ASKED,
    PK_REQUEST_TAKEN,
    PK_REQUEST_GRANTED,
    PK_REQUEST_REFUSED,
};

enum pk_requests_status {
    PK_REQUESTS_CLOSED,
    PK_REQUESTS_OPEN,
    PK_REQUESTS_STUCK, /* a program has waited in vain, so others do not wait until the next beat */
};

struct pk_requests {
    uint32_t status;
    uint32_t pulse;
    uint32_t doorbell;            /* a futex that counts requests */
    uint32_t states[PK_REQUESTS]; /* futexes */
};

/* The rest is for the probe. It calls this on every pass of the recorder, to show that it lives. */
static inline void pk_requests_beat(struct pk_requests *requests)
{
    ADD(&requests->pulse, 1);
    SWAP_IF(&requests->status, PK_REQUESTS_STUCK, PK_REQUESTS_OPEN);
}

/* The index of a request. If there is none it waits for a while, and gives -1. */
static inline int pk_requests_take(struct pk_requests *requests, int64_t longest_ns)
{
    uint32_t doorbell = LOAD(&requests->doorbell);
    for (int i = 0; i < PK_REQUESTS; i++) {
        /* Pairs with the agent's store. */
        if (LOAD_RELAXED(&requests->states[i]) == PK_REQUEST_ASKED &&
            SWAP_IF(&requests->states[i], PK_REQUEST_ASKED, PK_REQUEST_TAKEN))
            return i;
    }
    if (longest_ns)
        pk_futex_wait(&requests->doorbell, doorbell, longest_ns);
    return -1;
}

/* False if the agent has given up waiting. */
static inline bool pk_request_answer(uint32_t *state, bool is_granted)
{
    bool is_awaited =
        SWAP_IF(state, PK_REQUEST_TAKEN, is_granted ? PK_REQUEST_GRANTED : PK_REQUEST_REFUSED);
    pk_futex_wake_one(state);
    return is_awaited;
}
