/* The program only waits. So measuring needs no descriptor in it, and works in any sandbox. */
#include "sources/memory/agent/requests.h"

#include "agent/requests.h"
#include "agent/segment.h"
#include "agent/syscalls/syscalls.h"
#include "base/macros.h"
#include "sources/memory/wire/requests.h"
#include "wire/patience.h"

enum {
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

static void write_request(int index, const void *request)
{
    requests->asked[index] = *(const struct pk_measure_request *)request;
}

void pk_measure_before_release(void)
{
    int64_t now = pk_boot_time(), due = LOAD_RELAXED(&next_request);
    if (!requests || now < due || !SWAP_IF(&next_request, due, now + PK_PATIENCE_NS))
        return;
    struct pk_measure_request request = {.pid = (uint32_t)PK_SYSCALL(SYS_getpid)};
    pk_request(&requests->queue, write_request, &request);
    int64_t end = pk_boot_time();
    STORE_RELAXED(&next_request, end + MAX(RUN_PER_WAIT * (end - now), LEAST_RUN_NS));
}

void pk_measure_last(void)
{
    static uint32_t measured; /* a pid, since a fork copies it */
    struct pk_measure_request request = {.pid = (uint32_t)PK_SYSCALL(SYS_getpid), .is_last = true};
    if (requests && EXCHANGE(&measured, request.pid) != request.pid)
        pk_request(&requests->queue, write_request, &request);
}
