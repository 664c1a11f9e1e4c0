/* Scans a process on a thread of its own, as ptrace needs, while the recorder's waits for it. */
#include "sources/heap/probe/scan.h"

#include "record/join/freeze.h"
#include "sources/heap/probe/identity.h"
#include "sources/heap/probe/mark.h"
#include "wire/atomic.h"

#include <pthread.h>

enum {
    /* Longer than the time within which a pass leaves events for the next. */
    SETTLING_NS = 20 * 1000,
    REALLOC_ROUNDS = 256,
    /* A thread in realloc may wait for another, so now and then they all run. */
    ROUNDS_ALONE = 16,
};

struct scanning {
    struct scan *scan;
    struct scan_leftovers *leftovers;
    struct remote_memory memory;
    struct held_threads threads;
    uint64_t mark;
    bool is_as_its_user;
    pk_error *failure; /* of the recording */
};

static void pause_briefly(void)
{
    for (struct timespec left = {0, SETTLING_NS}; nanosleep(&left, &left) != 0;)
        continue;
}

static pk_error *catch_up(struct scanning *scanning)
{
    struct recorder *recorder = scanning->scan->recorder;
    pause_briefly();
    if (scanning->is_as_its_user)
        identity_resume();
    scanning->failure = drain_pass(&recorder->drain, &recorder->full_left);
    if (scanning->is_as_its_user)
        identity_assume(threads_any(scanning->threads.pid));
    if (scanning->failure)
        return error_new("the recording failed");
    if (recorder->drain.has_missed || LOAD(&recorder->session.entry->unmapped) ||
        recorder->unmapped)
        return error_new("events were lost; --on-full wait loses none to a full buffer");
    return NULL;
}

/* Its pid may have gone to another process or program. */
static pk_error *check_identity(struct scanning *scanning)
{
    const struct heap_process *process = scanning->scan->process;
    uint64_t mark;
    bool is_same = !process->has_ended && process->start.mark == scanning->mark &&
                   memory_read_now(&scanning->memory, process->start.mark_address, &mark, 1) &&
                   mark == scanning->mark;
    return is_same ? NULL : error_new(SCAN_WAS_KILLED);
}

static struct held_thread *find_thread(struct scanning *scanning, uint32_t own_tid)
{
    for (size_t i = 0; i < scanning->threads.all.count; i++) {
        if (scanning->threads.all.items[i].own_tid == own_tid)
            return &scanning->threads.all.items[i];
    }
    return NULL;
}

/* What a thread has said of itself leaves out the frames of its wait, and so counts for more. */
static pk_error *add_waiting_threads(struct scanning *scanning)
{
    const struct heap_process *process = scanning->scan->process;
    for (size_t i = 0; i < process->waiting.count; i++) {
        const struct waiting_thread *waiting = &process->waiting.items[i];
        struct held_thread *thread = find_thread(scanning, waiting->tid);
        if (!thread) {
            pid_t tid = threads_find(&scanning->threads, waiting->tid);
            TRY_ALLOC(ARRAY_PUSH(&scanning->threads.all,
                                 (struct held_thread){tid, waiting->tid, .is_waiting = true}));
            thread = &scanning->threads.all.items[scanning->threads.all.count - 1];
        }
        thread->stack_start = waiting->held.stack;
        thread->thread_pointer = waiting->held.thread_pointer;
        thread->word_count = MIN(waiting->held.count, PK_HEAP_REGISTER_WORDS);
        if (!memory_read_now(&scanning->memory, waiting->held.registers, thread->words,
                             thread->word_count))
            return error_new(SCAN_WAS_KILLED);
    }
    return NULL;
}

/*
 * While a block is inside realloc, the place of its content can only be guessed. That is left for
 * a thread that dies there, or that waits for a lock which a dying one has.
 */
static pk_error *stop_outside_realloc(struct scanning *scanning)
{
    const struct heap_process *process = scanning->scan->process;
    scanning->threads.is_ending = scanning->scan->exiting;
    for (int round = 1;; round++) {
        TRY(threads_stop(&scanning->threads));
        TRY(catch_up(scanning));
        bool is_clear = true;
        for (size_t i = 0; i < process->resizings.count && round < REALLOC_ROUNDS; i++) {
            const struct held_thread *thread =
                find_thread(scanning, process->resizings.items[i].tid);
            if (!thread || !thread->is_stopped)
                continue;
            threads_continue(&scanning->threads, round % ROUNDS_ALONE ? thread->tid : 0);
            is_clear = false;
        }
        if (is_clear)
            return NULL;
        pause_briefly();
    }
}

/* The first thread may have ended, and then /proc has nothing under its id. */
static pid_t any_thread(const struct scanning *scanning)
{
    uint32_t exiting = scanning->scan->exiting;
    return exiting ? threads_find(&scanning->threads, exiting) : threads_any(scanning->threads.pid);
}

/* The ids are those of the scan's own thread, and end with it. */
static pk_error *open_memory(struct scanning *scanning, pid_t tid)
{
    pk_error *refusal = memory_init(&scanning->memory, tid, &scanning->leftovers->cache);
    if (!refusal || scanning->memory.fd >= 0 || !(scanning->is_as_its_user = identity_assume(tid)))
        return refusal;
    error_destroy(refusal);
    return memory_init(&scanning->memory, tid, &scanning->leftovers->cache);
}

static pk_error *mark(struct scanning *scanning, pid_t tid)
{
    TRY(mappings_read(&scanning->memory.mappings, tid));
    TRY(mark_blocks(&scanning->memory, scanning->scan->process, &scanning->threads,
                    &scanning->leftovers->targets, scanning->scan->is_joined,
                    &scanning->scan->doubt));
    /* Had it been killed meanwhile, its memory would have read as zeros. */
    return check_identity(scanning);
}

static pk_error *stop_and_mark(struct scanning *scanning)
{
    TRY(open_memory(scanning, any_thread(scanning)));
    TRY(check_identity(scanning));
    TRY(add_waiting_threads(scanning));
    TRY(stop_outside_realloc(scanning));
    TRY(check_identity(scanning));
    TRY(add_waiting_threads(scanning));
    return mark(scanning, any_thread(scanning));
}

static pk_error *note_frozen_thread(void *context, pid_t tid)
{
    struct scanning *scanning = context;
    struct held_threads *threads = &scanning->threads;
    scanning->scan->frozen_at = timeline_now(&scanning->scan->recorder->timeline).trace;
    TRY_ALLOC(ARRAY_PUSH(&threads->all, (struct held_thread){.tid = tid}));
    return thread_read_registers(&threads->all.items[threads->all.count - 1], threads)
               ? NULL
               : error_new(SCAN_WAS_KILLED);
}

static pk_error *mark_frozen(void *context, pid_t tid)
{
    struct scanning *scanning = context;
    /* This is its last scan, during which nobody empties the buffer. */
    session_close_gates(scanning->scan->recorder->joined_session,
                        scanning->scan->process->start.owner);
    TRY(open_memory(scanning, tid));
    TRY(catch_up(scanning));
    TRY(check_identity(scanning));
    return mark(scanning, tid);
}

/* Generators of random numbers keep a few pages from children, and no pointer in them. */
static pk_error *is_all_inherited(pid_t tid, bool *out)
{
    enum {
        FEW_PAGES = 16 << 10
    };
    CLEANUP(mappings_deinit) struct mappings mappings = {0};
    TRY(mappings_read(&mappings, tid));
    *out = true;
    for (size_t i = 0; i < mappings.all.count; i++) {
        const struct mapping *mapping = &mappings.all.items[i];
        *out &= !mapping->is_not_inherited || mapping->kind == MAPPING_FOREIGN ||
                mapping->kind == MAPPING_REGION ||
                mapping->range.end - mapping->range.start <= FEW_PAGES;
    }
    return NULL;
}

/* A service that pikes has joined goes on while a copy of it is scanned. */
static pk_error *freeze_and_mark(struct scanning *scanning)
{
    struct freezing freezing = {.pid = scanning->threads.pid,
                                .context = scanning,
                                .note_thread = note_frozen_thread,
                                .examine = mark_frozen};
    if (!scanning->scan->process->blocks.count) {
        scanning->scan->frozen_at = 1;
        return catch_up(scanning);
    }
    TRY(is_all_inherited(any_thread(scanning), &freezing.may_copy));
    return freeze(&freezing);
}

/* A kill may come at any step, and the reason must not depend on which. */
static pk_error *find_and_mark(struct scanning *scanning)
{
    const struct heap_process *process = scanning->scan->process;
    if (!process->has_start)
        return error_new("its start was not recorded");
    if (process->shares_pid)
        return error_new("a process in another pid namespace had the same pid at the same time");
    struct held_threads *threads = &scanning->threads;
    threads->is_in_other_namespace = identity_is_in_other_namespace(process);
    threads->libc = (struct range){process->start.libc_start, process->start.libc_end};
    if (!(threads->pid = identity_find(process)))
        return error_new("it was not found in its pid namespace");
    bool goes_on = scanning->scan->is_joined && !scanning->scan->exiting;
    pk_error *refusal = goes_on ? freeze_and_mark(scanning) : stop_and_mark(scanning);
    if (refusal && !scanning->failure && identity_is_ending(any_thread(scanning))) {
        error_destroy(refusal);
        threads->was_refused = false;
        return error_new(SCAN_WAS_KILLED);
    }
    return refusal;
}

static void *run(void *context)
{
    struct scanning *scanning = context;
    pulse_watch(&scanning->scan->recorder->pulse);
    scanning->scan->refusal = find_and_mark(scanning);
    /* To hold its own threads, it makes system calls that a filter of its own may punish. */
    scanning->scan->needs_holding =
        scanning->threads.was_refused && !identity_has_own_filter(any_thread(scanning));
    threads_deinit(&scanning->threads);
    memory_deinit(&scanning->memory);
    return NULL;
}

void scan_leftovers_deinit(struct scan_leftovers *leftovers)
{
    targets_deinit(&leftovers->targets);
    memory_cache_deinit(&leftovers->cache);
}

pk_error *scan_process(struct scan *scan, struct scan_leftovers *leftovers)
{
    struct scanning scanning = {
        scan, leftovers, {.fd = -1, .pagemap = -1}, .mark = scan->process->start.mark};
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run, &scanning);
    if (failure)
        scan->refusal = error_errno(failure, "the recorder cannot start a thread");
    else
        pthread_join(thread, NULL);
    pulse_watch(&scan->recorder->pulse);
    if (!leftovers->targets.made_from.count)
        scan_leftovers_deinit(leftovers);
    if (scanning.failure)
        error_destroy(scan->refusal);
    return scanning.failure;
}
