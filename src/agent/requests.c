/* It keeps nothing in the process's own memory, which may be its parent's. */
#include "agent/requests.h"

#include "wire/patience.h"

enum {
    STEP_NS = 20 * 1000 * 1000
};

/* NULL if all are in use. */
static uint32_t *ask(struct pk_requests *requests, void (*write)(int index, const void *context),
                     const void *context)
{
    for (int i = 0; i < PK_REQUESTS; i++) {
        if (!SWAP_IF(&requests->states[i], PK_REQUEST_FREE, PK_REQUEST_WRITING))
            continue;
        write(i, context);
        /* Pairs with the probe's swap. */
        STORE(&requests->states[i], PK_REQUEST_ASKED);
        ADD(&requests->doorbell, 1);
        pk_futex_wake_one(&requests->doorbell);
        return &requests->states[i];
    }
    return NULL;
}

bool pk_request(struct pk_requests *requests, void (*write)(int index, const void *context),
                const void *context)
{
    uint32_t *own = NULL, state = PK_REQUEST_FREE, pulse = 0;
    for (int64_t waited = 0; LOAD(&requests->status) == PK_REQUESTS_OPEN;) {
        own = own ?: ask(requests, write, context);
        uint32_t *word = own ?: &state;
        if ((state = LOAD(word)) >= PK_REQUEST_GRANTED)
            break;
        waited += pk_patient_wait(word, state, STEP_NS);
        /* A recorder that lives but has no thread for the request must not hold the program. */
        if (state == PK_REQUEST_TAKEN && pulse != LOAD(&requests->pulse))
            waited = 0;
        pulse = LOAD(&requests->pulse);
        if (waited >= PK_PATIENCE_NS)
            SWAP_IF(&requests->status, PK_REQUESTS_OPEN, PK_REQUESTS_STUCK);
    }
    if (own)
        STORE(own, PK_REQUEST_FREE);
    return state == PK_REQUEST_GRANTED;
}
