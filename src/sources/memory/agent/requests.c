/* The program only waits. So measuring needs no descriptor in it, and works in any sandbox. */
#include "sources/memory/agent/requests.h"

#include "agent/segment.h"
#include "agent/syscalls/syscalls.h"
#include "base/macros.h"
#include "sources/memory/wire/requests.h"
#include "wire/atomic.h"

enum {
    PATIENCE_NS = 2000 * 1000 * 1000,
    NAP_NS = 50 * 1000 * 1000,
    FULL_NAP_NS = 1000 * 1000,
    /* A process runs for this many times as long as it waited, before it asks again. */
    RUN_PER_WAIT = 100,
    LEAST_RUN_NS = 2 * 1000 * 1000,
};

static struct pk_measure_requests *requests;
static int64_t next_request;

void pk_measure_prepare(void)
{
    requests = pk_segment_join(PK_MEMORY_VARIABLE, sizeof *requests);
}

static uint32_t *take_slot(uint32_t request)
{
    for (uint32_t *slot = requests->slots; slot < requests->slots + PK_MEASURE_SLOTS; slot++) {
        if (SWAP_IF(slot, 0, request))
            return slot;
    }
    return NULL;
}

static void ask(uint32_t request, int64_t now)
{
    uint32_t *slot = NULL;
    while (requests && !LOAD(&requests->is_closed)) {
        if (!slot && (slot = take_slot(request)))
            pk_futex_ring(&requests->doorbell);
        if (slot)
            pk_futex_wait(slot, request, NAP_NS);
        else
            pk_futex_wait(&(uint32_t){0}, 0, FULL_NAP_NS);
        if (slot && LOAD(slot) != request)
            return;
        if (pk_boot_time() - now > PATIENCE_NS)
            STORE(&requests->is_closed, 1);
    }
}

void pk_measure_before_release(void)
{
    int64_t now = pk_boot_time(), due = LOAD_RELAXED(&next_request);
    if (!requests || now < due || !SWAP_IF(&next_request, due, now + PATIENCE_NS))
        return;
    ask((uint32_t)PK_SYSCALL(SYS_getpid), now);
    int64_t end = pk_boot_time();
    STORE_RELAXED(&next_request, end + MAX(RUN_PER_WAIT * (end - now), LEAST_RUN_NS));
}

void pk_measure_last(void)
{
    static uint32_t measured; /* a pid, since a fork copies it */
    uint32_t pid = (uint32_t)PK_SYSCALL(SYS_getpid);
    if (EXCHANGE(&measured, pid) != pid)
        ask(pid | PK_MEASURE_LAST, pk_boot_time());
}
