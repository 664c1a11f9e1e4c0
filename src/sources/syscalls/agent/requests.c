/* This runs in the child of a vfork too, so it keeps nothing in the process's own memory. */
#include "sources/syscalls/agent/requests.h"

#include "wire/patience.h"

enum {
    STEP_NS = 20 * 1000 * 1000
};

static struct pk_trace_request *take_request(struct pk_syscalls_shared *shared)
{
    for (size_t i = 0; i < PK_TRACE_REQUESTS; i++) {
        if (SWAP_IF(&shared->requests[i].state, PK_REQUEST_FREE, PK_REQUEST_WRITING))
            return &shared->requests[i];
    }
    return NULL;
}

static void ask(struct pk_syscalls_shared *shared, struct pk_trace_request *request,
                bool is_for_exec)
{
    struct stat status = {0};
    pk_stat("/proc/self/ns/pid", &status);
    request->tid = (uint32_t)PK_SYSCALL(SYS_gettid);
    request->pid_namespace = status.st_ino;
    request->is_for_exec = is_for_exec;
    /* Pairs with the recorder's swap. */
    STORE(&request->state, PK_REQUEST_ASKED);
    ADD(&shared->doorbell, 1);
    pk_futex_wake_one(&shared->doorbell);
}

bool pk_request_tracing(struct pk_syscalls_shared *shared, bool is_for_exec)
{
    struct pk_trace_request *request = NULL;
    uint32_t state = PK_REQUEST_FREE;
    for (int64_t waited = 0; !LOAD(&shared->is_closed);) {
        if (!request && (request = take_request(shared)))
            ask(shared, request, is_for_exec);
        uint32_t *word = request ? &request->state : &state;
        if ((state = LOAD(word)) >= PK_REQUEST_GRANTED)
            break;
        waited += pk_patient_wait(word, state, STEP_NS);
        if (waited >= PK_PATIENCE_NS)
            SWAP_IF(&shared->is_closed, 0, PK_REQUESTS_STUCK);
    }
    if (request)
        STORE(&request->state, PK_REQUEST_FREE);
    return state == PK_REQUEST_GRANTED;
}
