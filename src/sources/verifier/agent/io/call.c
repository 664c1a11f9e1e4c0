/* Takes a blocking call through each check. It uses no lock, since a handler may jump out of it. */
#include "sources/verifier/agent/io/io.h"
#include "sources/verifier/agent/report.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>

enum {
    PROBES = PK_WATCHED_FIRST
};

static __thread struct {
    uint32_t generation; /* in which `home` was chosen */
    uint32_t home;
    struct pk_watched *current;
} self;

/* The tool frees the slot of a thread that ends within a call. */
static struct pk_watched *claim_slot(void)
{
    static uint32_t threads;
    uint32_t *shared_count = &verifier.process->watch.call_count;
    if (UNLIKELY(self.generation != verifier_thread.generation)) {
        self.generation = verifier_thread.generation;
        self.home = ADD(&threads, 1) - 1;
    }
    for (;;) {
        uint32_t count = LOAD_RELAXED(shared_count);
        for (int tries = 0; count && tries < PROBES; tries++, self.home = ADD(&threads, 1) - 1) {
            struct pk_watched *slot =
                verifier_find(PK_TABLE_CALLS, (self.home & (count - 1)) % PK_WATCHED_CALLS);
            if (LIKELY(slot && !LOAD_RELAXED(&slot->tid) &&
                       SWAP_IF(&slot->tid, 0, verifier_thread.tid)))
                return slot;
        }
        if (count >= PK_WATCHED_CALLS || !verifier_reach(PK_TABLE_CALLS, count)) {
            verifier_note_gap(PK_GAP_REQUESTS);
            return NULL;
        }
        SWAP_IF(shared_count, count, count ? 2 * count : PK_WATCHED_FIRST);
    }
}

static void watch(struct io_call *call)
{
    struct pk_watched *slot = claim_slot();
    if (!slot)
        return;
    slot->cancelled = slot->marks = 0;
    slot->address = (uintptr_t)call->buffer;
    slot->stack = call->node;
    slot->descriptor = call->traits & (CALL_READS | CALL_WRITES) ? call->descriptor : -1;
    memcpy(slot->name, call->name, sizeof call->name);
    /* Pairs with the tool's load. */
    STORE_RELEASE(&slot->started, pk_watch_now());
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self.current = call->watched = slot;
}

static ALWAYS_INLINE void log_call(const struct io_call *call, enum pk_log_action action,
                                   uint64_t size)
{
    if (!verifier_checks(PK_CHECK_IO))
        return;
    uint64_t *logged = &verifier.process->logged[PK_LOG_REQUESTS];
    uint64_t position = pk_is_single_threaded() ? (*logged)++ : ADD(logged, 1) - 1;
    struct pk_log_entry *entry = log_begin(PK_LOG_REQUESTS, position);
    entry->address = (uintptr_t)call->buffer;
    entry->size = size;
    entry->stack = call->node;
    entry->detail = call->descriptor;
    entry->cpu = (uint16_t)sched_getcpu();
    entry->action = action;
    memcpy(entry->name, call->name, sizeof entry->name);
    log_end(entry, position);
}

static enum hazard hazard_of(const struct io_call *call)
{
    if (call->traits & CALL_STDIO)
        return HAZARD_LOCKS;
    if (call->traits & CALL_INSTANT || call->message_flags & MSG_DONTWAIT)
        return 0;
    if (call->descriptor >= 0 && pk_is_forbidden(SYS_fcntl))
        return 0;
    int flags = call->descriptor < 0 ? 0 : fcntl(call->descriptor, F_GETFL);
    return flags & O_NONBLOCK ? 0 : HAZARD_BLOCKS;
}

bool call_admit(struct io_call *call, pk_stack stack)
{
    int error = 0;
    if (UNLIKELY(verifier_thread.level))
        level_check(call->name, hazard_of(call), stack);
    if (verifier_is_verified(stack)) {
        size_t size = call->traits & CALL_BYTES ? call->size : !!(call->traits & CALL_OPENS);
        if (size && verifier_checks(PK_CHECK_SPECIAL_POOL))
            pool_check_buffer(stack, call->buffer, size, call->traits & CALL_READS);
        if (UNLIKELY(verifier_checks(PK_CHECK_FAULTS)))
            error = inject_failure(call, stack);
        if (UNLIKELY(verifier_checks(PK_CHECK_PENDING)) && !error)
            error = inject_pending(call, stack);
        call->node = verifier_node_number(verifier_node(stack));
        log_call(call, PK_ACTION_ALLOCATE, call->size);
        if (verifier_checks(PK_CHECK_HANG) && !error &&
            !(call->traits & (CALL_INSTANT | CALL_UNTIMED)))
            watch(call);
    }
    verifier_leave();
    if (LIKELY(!error))
        return true;
    errno = error;
    call_end(call, -1);
    return false;
}

long call_end(struct io_call *call, long result)
{
    if (!call->node || !verifier_enter(CALL_CHECKS))
        return result;
    struct pk_watched *slot = call->watched;
    if (slot && slot == self.current && self.generation == verifier_thread.generation) {
        self.current = NULL;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        STORE_RELAXED(&slot->started, 0);
        /* A program would only repeat a call that was interrupted. */
        if (UNLIKELY(LOAD_RELAXED(&slot->marks) & PK_MARK_FORCED) && errno == EINTR)
            verifier_thread.saved_errno = ECANCELED;
        STORE_RELEASE(&slot->tid, 0);
    }
    if (call->traits & CALL_OPENS && result >= 0)
        descriptor_opened((int)result);
    log_call(call, PK_ACTION_COMPLETE,
             (uint64_t)(result < 0 ? -verifier_thread.saved_errno : result));
    verifier_leave();
    return result;
}

void call_pause(struct paused_call *paused)
{
    struct pk_watched *slot = self.current;
    self.current = paused->slot = NULL;
    if (!slot || self.generation != *verifier.generation || LOAD(&slot->tid) != verifier_thread.tid)
        return;
    *paused = (struct paused_call){slot, *slot, self.generation};
    STORE(&slot->started, 0);
    STORE(&slot->tid, 0);
}

void call_resume(const struct paused_call *paused)
{
    if (!paused->slot || paused->generation != *verifier.generation ||
        !SWAP_IF(&paused->slot->tid, 0, verifier_thread.tid))
        return;
    struct pk_watched content = paused->content;
    content.started = 0;
    *paused->slot = content;
    self.current = paused->slot;
    /* Pairs with the tool's load. */
    STORE_RELEASE(&paused->slot->started, paused->content.started);
}
