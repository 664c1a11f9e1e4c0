/* Times requests, and reports where the process does itself. Nothing that it wrote is trusted. */
#include "sources/verifier/probe/watch.h"

#include "base/linux.h"
#include "base/proc.h"
#include "base/timestamp.h"
#include "wire/clock.h"
#include "wire/hash.h"
#include "wire/owner.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* A longer gap between passes means that the job was suspended. */
#define LONGEST_GAP (2000 * (uint64_t)NS_PER_MS)

struct pass {
    const struct pk_verifier_settings *settings;
    const struct process_slot *slot;
    struct pk_verifier_process *process;
    struct pk_hang_settings limits;
    pid_t pid; /* 0 if it is in another namespace */
    uint64_t now, awake_since;
    struct warning_sink *notes;
};

/* Storage must answer in time. A peer need not, and a person at a terminal never. */
static bool owes_an_answer(const struct pass *pass, int descriptor)
{
    if (descriptor < 0)
        return true;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pass->pid, descriptor);
    struct stat facts;
    if (stat(path, &facts) != 0)
        return false;
    return S_ISREG(facts.st_mode) || S_ISBLK(facts.st_mode) ||
           (pass->settings->watches_peers && (S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode)));
}

/* The kernel and glibc's threads finish operations without the program's knowing. */
static bool is_unfinished(const struct pass *pass, const struct pk_watched *request)
{
    if (request->kind != PK_WATCHED_AIO && request->kind != PK_WATCHED_RING)
        return true;
    uint32_t word;
    if (process_vm_readv(pass->pid, &(struct iovec){&word, sizeof word}, 1,
                         &(struct iovec){(void *)request->status, sizeof word}, 1, 0) < 0)
        return false;
    return word == (request->kind == PK_WATCHED_AIO
                        ? EINPROGRESS
                        : LOAD(&pass->process->watch.reaped[request->ring % PK_WATCHED_RINGS]));
}

static void log_event(const struct pass *pass, const struct pk_watched *request,
                      enum pk_log_action action, uint64_t elapsed_ms)
{
    size_t size = pass->settings->log_size;
    uint64_t position = ADD(&pass->process->logged[PK_LOG_HANGS], 1) - 1;
    struct pk_log_entry *entry =
        process_slot_reach(pass->slot, PK_TABLE_LOGS + PK_LOG_HANGS, (uint32_t)(position % size));
    if (!entry)
        return;
    STORE(&entry->sequence, 0);
    *entry = (struct pk_log_entry){.time = pk_clock_read(pass->settings->clock),
                                   .address = request->address,
                                   .size = elapsed_ms,
                                   .stack = request->stack,
                                   .tid = request->tid,
                                   .detail = request->descriptor,
                                   .action = action};
    memcpy(entry->name, request->name, sizeof entry->name);
    /* Pairs with the loads of whoever saves the log. */
    STORE_RELEASE(&entry->sequence, position + 1);
}

static void report(const struct pass *pass, const struct pk_watched *request, bool is_cancel)
{
    struct pk_verifier_process *process = pass->process;
    struct pk_verifier_node node = process_slot_node(pass->slot, request->stack);
    struct pk_verifier_finding *finding = process_slot_add_finding(
        pass->slot, pk_hash_word(pk_hash_word(PK_FINDING_HANG, is_cancel), node.site) | 1);
    if (!finding) {
        ADD(&process->statistics.unlisted_findings, 1);
        return;
    }
    if (finding->count++)
        return;
    finding->time = pk_clock_read(pass->settings->clock);
    finding->address = request->address;
    finding->kind = PK_FINDING_HANG;
    finding->stack = request->stack;
    finding->tid = request->tid;
    finding->module = node.owner;
    snprintf(finding->message, sizeof finding->message,
             "request 0x%" PRIx64 " (%.16s) was not completed within %u ms%s", request->address,
             request->name, is_cancel ? pass->limits.cancel_ms : pass->limits.completion_ms,
             is_cancel ? " of being cancelled" : "");
    STORE_RELEASE(&finding->is_ready, true);
    warning_send(pass->notes, "a request of process %u is overdue; its stack is in the report",
                 process->pid);
}

static void force(const struct pass *pass, struct pk_watched *shared,
                  const struct pk_watched *request, uint64_t elapsed_ms)
{
    bool is_call = request->kind == PK_WATCHED_CALL;
    if (request->kind == PK_WATCHED_RING ||
        (is_call && !LOAD(&pass->process->watch.takes_cancel_signal)))
        return;
    log_event(pass, request, PK_ACTION_FORCED_CANCEL, elapsed_ms);
    SET_BITS(&shared->marks, PK_MARK_FORCED);
    /* The process starts the cancel time of the others, if they have a cancel routine. */
    if (is_call) {
        SWAP_IF(&shared->cancelled, 0, pass->now);
        syscall(SYS_tgkill, pass->pid, (pid_t)request->tid, PK_CANCEL_SIGNAL);
    } else {
        pk_futex_ring(&pass->process->watch.forced);
    }
}

static uint64_t ms_since(const struct pass *pass, uint64_t time)
{
    time = MAX(time, pass->awake_since);
    return time < pass->now ? (pass->now - time) / NS_PER_MS : 0;
}

/* False also while it is stopped, as by a debugger; its time then starts again. */
static bool is_stuck(const struct pass *pass, struct pk_watched *shared,
                     const struct pk_watched *request)
{
    if (!pass->pid)
        return request->kind == PK_WATCHED_DECLARED;
    bool is_call = request->kind == PK_WATCHED_CALL;
    char state =
        proc_thread_state((uint32_t)pass->pid, is_call ? request->tid : (uint32_t)pass->pid);
    if (is_call && !state) {
        if (SWAP_IF(&shared->started, request->started, 0))
            SWAP_IF(&shared->tid, request->tid, 0);
        return false;
    }
    /* An idle wait starts again too, so that it is not examined at every pass. */
    if (state == 'T' || state == 't' || !owes_an_answer(pass, request->descriptor) ||
        !is_unfinished(pass, request)) {
        SWAP_IF(&shared->started, request->started, pass->now);
        return false;
    }
    return LOAD(&shared->started) == request->started;
}

static void examine(const struct pass *pass, struct pk_watched *shared)
{
    /* Pairs with the store that ends the process's filling it in. */
    uint64_t started = LOAD_ACQUIRE(&shared->started);
    if (!started)
        return;
    struct pk_watched request = *shared;
    request.started = started;
    uint64_t elapsed = ms_since(pass, started);
    uint64_t cancelling = request.cancelled ? ms_since(pass, MAX(request.cancelled, started)) : 0;
    bool is_late = pass->limits.completion_ms && elapsed > pass->limits.completion_ms;
    unsigned due = is_late ? PK_MARK_LATE : 0;
    if (is_late && pass->limits.force_cancellation && !request.cancelled)
        due |= PK_MARK_FORCED;
    if (pass->limits.cancel_ms && cancelling > pass->limits.cancel_ms)
        due |= PK_MARK_CANCEL_LATE;
    due &= ~(unsigned)request.marks;
    if (!due || !is_stuck(pass, shared, &request))
        return;
    SET_BITS(&shared->marks, due & ~(unsigned)PK_MARK_FORCED);
    if (due & PK_MARK_LATE) {
        log_event(pass, &request, PK_ACTION_COMPLETION_TIMEOUT, elapsed);
        report(pass, &request, false);
    }
    if (due & PK_MARK_CANCEL_LATE) {
        log_event(pass, &request, PK_ACTION_CANCEL_TIMEOUT, cancelling);
        report(pass, &request, true);
    }
    if (due & PK_MARK_FORCED)
        force(pass, shared, &request, elapsed);
}

static void examine_table(const struct pass *pass, enum pk_table table, uint32_t count)
{
    struct pk_watched *shared;
    for (uint32_t i = 0; i < count && (shared = process_slot_find(pass->slot, table, i)); i++)
        examine(pass, shared);
}

void hang_watch_pass(struct hang_watch *watch, struct segment *segment)
{
    uint64_t now = pk_watch_now();
    if (watch->last_pass && now - watch->last_pass > LONGEST_GAP)
        watch->awake_since = now;
    watch->last_pass = now;
    for (struct process_slot slot = {0};
         segment->settings.checks & PK_CHECK_HANG && segment_next_slot(segment, &slot);) {
        uint64_t owner = slot.owner;
        if (!process_slot_is_ready(&slot) || owner == pk_verifier_as_ended(owner))
            continue;
        struct pk_verifier_process *process = slot.process;
        bool is_visible = pk_owner_same_namespace(owner, segment->header->tool);
        struct pass pass = {&segment->settings,
                            &slot,
                            process,
                            process->hang,
                            is_visible ? (pid_t)pk_owner_pid(owner) : 0,
                            now,
                            watch->awake_since,
                            &watch->notes};
        uint32_t calls = LOAD(&process->watch.call_count);
        uint32_t requests = LOAD(&process->watch.request_count);
        examine_table(&pass, PK_TABLE_CALLS, MIN(calls, PK_WATCHED_CALLS));
        examine_table(&pass, PK_TABLE_REQUESTS, MIN(requests, PK_WATCHED_REQUESTS));
    }
}
