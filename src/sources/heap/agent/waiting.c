/* Takes a ticket at the recorder's queue, and lets only one thread decide how the process ends. */
#include "sources/heap/agent/waiting.h"

#include "agent/segment.h"
#include "runtime/attach.h"
#include "runtime/registration.h"
#include "runtime/thread.h"
#include "sources/heap/wire/scan_queue.h"
#include "wire/owner.h"
#include "wire/patience.h"

#include <errno.h>

enum {
    FIRST_NAP_NS = 200 * 1000,
    LONGEST_NAP_NS = 100 * 1000 * 1000,
    /* For the first thread to end the process after the scan, before a later one does. */
    EXIT_HEAD_START_NS = 200 * 1000 * 1000,
    DEATH_HEAD_START_NS = 2000 * 1000 * 1000,
};

static struct pk_scan_queue *queue;

/* A fork copies these, so each names its process. */
static uint64_t first_thread;    /* the pid, whether it is dying, and the tid */
static uint32_t scanned_process; /* a futex */

#define IS_DYING BIT(31)

uint32_t pk_heap_find_scanner(void)
{
    queue = pk_segment_join(PK_HEAP_VARIABLE, sizeof *queue);
    return queue ? MIN(queue->window, PK_HEAP_LARGEST_WINDOW) : 0;
}

static bool is_own_process(void)
{
    return !pk_are_agents_quiet && getpid() == pk_heap.pid;
}

/* NULL unless our recorder is there to scan us, and has our events. */
static struct pk_pool *scanners_pool(void)
{
    if (!queue || !pk_runtime.registry || !is_own_process() || !pk_heap_is_on())
        return NULL;
    unsigned index = queue->session % PK_SESSIONS;
    struct pk_pool *pool = LOAD_ACQUIRE(&pk_pools[index]);
    const struct pk_slot *slot = pk_provider_slot(&pk_heap.provider);
    bool is_there = pool && pool->shape.serial == queue->key && slot &&
                    (LOAD(&slot->sessions) & BIT(index)) &&
                    pk_session_has_recorder(&pk_runtime.registry->session[index]) &&
                    !pk_owner_is_dead(LOAD(&queue->recorder), pk_process_owner());
    return is_there ? pool : NULL;
}

bool pk_heap_has_scanner(void)
{
    return scanners_pool() != NULL;
}

/* Returns whether the recorder wants the other threads held, and then to be asked again. */
static bool request_scan(struct pk_heap_held thread, bool has_held)
{
    if (!scanners_pool())
        return false;
    struct pk_heap_exit request = {thread, queue->key, ADD(&queue->tickets, 1), has_held};
    uint32_t *served = &queue->served[request.ticket % PK_SCAN_TICKETS];
    if (!PK_HEAP_WRITE(PK_HEAP_EXIT, request, NULL))
        return false;
    int64_t nap = FIRST_NAP_NS, slept = 0;
    struct pk_patience patience = {0};
    for (struct pk_pool *pool; (pool = scanners_pool()); nap = MIN(2 * nap, LONGEST_NAP_NS)) {
        uint32_t seen = LOAD(served);
        if ((int32_t)(seen - request.ticket) >= 0 ||
            pk_recorder_is_stuck(pool->memory, &patience, slept))
            break;
        pk_futex_ring(&pool->memory->doorbell);
        slept = pk_patient_wait(served, seen, nap);
    }
    return LOAD(&queue->sent_back[request.ticket % PK_SCAN_TICKETS]) == request.ticket;
}

static void scan(struct pk_heap_held thread)
{
    if (request_scan(thread, false)) {
        pk_heap_hold_threads();
        request_scan(thread, true);
        pk_heap_release_threads();
    }
    STORE(&scanned_process, (uint32_t)pk_heap.pid);
    syscall(SYS_futex, &scanned_process, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

/* Without the scan the process would be gone by now, so a crash must not turn into an exit. */
static void give_way(struct pk_heap_held thread, bool to_death)
{
    bool is_early = LOAD(&scanned_process) != (uint32_t)pk_heap.pid;
    if (is_early)
        pk_heap_say_held(thread);
    for (uint32_t seen;
         (seen = LOAD(&scanned_process)) != (uint32_t)pk_heap.pid && pk_heap_has_scanner();)
        pk_futex_wait(&scanned_process, seen, LONGEST_NAP_NS);
    if (is_early || to_death)
        pk_futex_wait(&(uint32_t){0}, 0, to_death ? DEATH_HEAD_START_NS : EXIT_HEAD_START_NS);
}

void pk_heap_await_scan(struct pk_heap_held thread, bool is_dying)
{
    if (!queue || !is_own_process())
        return;
    int saved_errno = errno;
    thread.thread_pointer = (uintptr_t)__builtin_thread_pointer();
    uint64_t self = (uint64_t)pk_heap.pid << 32 | (uint64_t)syscall(SYS_gettid);
    uint64_t first = LOAD(&first_thread);
    if (first >> 32 != self >> 32 &&
        SWAP_IF(&first_thread, first, self | (is_dying ? IS_DYING : 0)))
        scan(thread);
    else if (((first = LOAD(&first_thread)) & ~IS_DYING) != self)
        give_way(thread, first & IS_DYING);
    errno = saved_errno;
}
