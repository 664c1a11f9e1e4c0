/* Follows the heap's events with the only tracker, as the hooks keep none, and makes the scans. */
#include "sources/heap/probe/probe.h"

#include "base/cleanup.h"
#include "record/outcome.h"
#include "record/preload.h"
#include "sources/heap/probe/identity.h"
#include "sources/heap/probe/requests.h"
#include "sources/heap/probe/scan.h"
#include "sources/heap/probe/scan_writer.h"
#include "sources/heap/probe/threads.h"
#include "wire/owner.h"
#include "wire/process_log.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    /* It counts in the program's resident memory, and the recorder empties it fast enough. */
    HEAP_BUFFER_SIZE = 4 << 20,
    TYPE_CACHE_BITS = 8,
    LARGEST_REUSED_BLOCK = 64 << 10,
};

#define UNKNOWN_CALLS_TIME (100 * NS_PER_MS)
#define ROLL_CALL_INTERVAL (250 * NS_PER_MS)

struct waiting_exit {
    uint32_t pid;
    uint32_t tid;
    struct pk_heap_exit request;
};

struct killed_child {
    uint32_t pid;
    int64_t time; /* when its parent collected it, in the trace's time */
};

struct heap_probe {
    struct probe probe;
    struct heap_tracker tracker;
    struct scan_writer writer;
    struct scan_leftovers leftovers;
    struct heap_peak peak;
    struct pk_scan_queue *queue;
    struct listener requests;
    ARRAY(struct waiting_exit) exits;
    ARRAY(struct killed_child) killed; /* whose time the events have not reached */
    int64_t next_roll_call;            /* CLOCK_MONOTONIC */
    bool has_result;                   /* the process that is being ended has just had one */
    bool is_joined;
    int64_t stopped_at;      /* in the trace's time, or 0 */
    const struct scan *scan; /* that is under way, or NULL */
    struct {
        const struct encoder_type *type;
        unsigned id; /* 0 for another provider's */
    } types[1 << TYPE_CACHE_BITS];
};

static struct heap_probe *heap_of(struct probe *probe)
{
    return CONTAINER_OF(probe, struct heap_probe, probe);
}

static NOINLINE unsigned read_id(const struct event_type *type)
{
    bool is_ours = strcmp(type->provider_name, PK_HEAP_PROVIDER) == 0;
    unsigned id = type->descriptor.id;
    return is_ours && (id < PK_HEAP_BLOCK || id == PK_HEAP_HELD || id == PK_HEAP_CLAIM ||
                       id == PK_HEAP_USABLE || id == PK_HEAP_SAMPLE)
               ? id
               : 0;
}

/* Each try at joining starts the agent, and one that was given up needs no result. */
static pk_error *follow_joined_start(struct heap_probe *heap, const struct heap_event *event)
{
    struct heap_process *process = heap_tracker_find(&heap->tracker, event->pid);
    heap->has_result = process && !process->counts.allocations && !process->is_in_exec;
    pk_error *error = heap_tracker_apply(&heap->tracker, event);
    heap->has_result = false;
    if ((process = heap_tracker_find(&heap->tracker, event->pid)))
        process->start_time = event->time;
    return error;
}

static pk_error *follow_joined(struct heap_probe *heap, const struct heap_event *event)
{
    const struct scan *scan = heap->scan;
    if (scan && scan->frozen_at && event->pid == scan->process->pid &&
        event->time > scan->frozen_at)
        return NULL;
    /* A child that is forked while the others are being scanned is no part of the recording. */
    if (heap->stopped_at && event->time > heap->stopped_at) {
        const struct heap_process *process = heap_tracker_find(&heap->tracker, event->pid);
        if (!process || event->id == PK_HEAP_START)
            return NULL;
    }
    if (event->id == PK_HEAP_RESIZING || event->id == PK_HEAP_RESIZED) {
        struct heap_process *process = heap_tracker_find(&heap->tracker, event->pid);
        if (process)
            process->open_resizes += event->id == PK_HEAP_RESIZING ? 1 : -1;
    }
    return event->id == PK_HEAP_START ? follow_joined_start(heap, event)
                                      : heap_tracker_apply(&heap->tracker, event);
}

/* The roll call would let a killed child's blocks add to the peak with those of its successor. */
static pk_error *hear(struct probe *probe, const struct pk_process_message *message)
{
    struct heap_probe *heap = heap_of(probe);
    if (message->news != PK_PROCESS_ENDED || !WIFSIGNALED(message->value) ||
        message->other == pk_owner_pid(message->sender) ||
        !pk_owner_same_namespace(message->sender, pk_owner_self()))
        return NULL;
    const struct recorder *recorder = heap->writer.recorder;
    int64_t now = clock_now(CLOCK_BOOTTIME), boot = recorder->timeline.boot_time;
    /* A process in a time namespace has another clock. */
    bool has_time =
        message->time >= recorder->timeline.points[0].time - boot && message->time <= now;
    int64_t time = MAX(boot + (has_time ? message->time : now), recorder->writer.last_time + 1);
    TRY_ALLOC(ARRAY_PUSH(&heap->killed, (struct killed_child){message->other, time}));
    return NULL;
}

static NOINLINE pk_error *end_killed(struct heap_probe *heap, int64_t before)
{
    size_t done = 0;
    for (; done < heap->killed.count && heap->killed.items[done].time < before; done++) {
        struct killed_child child = heap->killed.items[done];
        struct heap_process *process = heap_tracker_find(&heap->tracker, child.pid);
        if (process && !process->shares_pid && !identity_is_in_other_namespace(process))
            TRY(heap_tracker_end(&heap->tracker, process, child.time));
    }
    heap->killed.count -= done;
    memmove(heap->killed.items, heap->killed.items + done,
            heap->killed.count * sizeof *heap->killed.items);
    return NULL;
}

static pk_error *follow(void *context, const struct outgoing_event *outgoing)
{
    struct heap_probe *heap = context;
    if (UNLIKELY(heap->killed.count) && heap->killed.items[0].time < outgoing->time)
        TRY(end_killed(heap, outgoing->time));
    size_t slot = (uintptr_t)outgoing->type * 0x9e3779b97f4a7c15 >> (64 - TYPE_CACHE_BITS);
    if (UNLIKELY(heap->types[slot].type != outgoing->type)) {
        heap->types[slot].type = outgoing->type;
        heap->types[slot].id = read_id(outgoing->type->type);
    }
    const struct origin *origin = outgoing->origin;
    struct heap_event event = {heap->types[slot].id, origin->pid,     origin->tid,
                               outgoing->time,       outgoing->stack, outgoing->payload,
                               origin->process_name};
    if (UNLIKELY(event.id >= PK_HEAP_START)) {
        struct waiting_exit waiting = {event.pid, event.tid};
        if (event.id == PK_HEAP_EXIT && HEAP_PAYLOAD(event.payload, &waiting.request) &&
            waiting.request.desk == heap->writer.recorder->session.serial)
            TRY_ALLOC(ARRAY_PUSH(&heap->exits, waiting));
    }
    return heap->is_joined ? follow_joined(heap, &event)
                           : heap_tracker_apply(&heap->tracker, &event);
}

/*
 * A thread that was inside malloc at the join returns a block that is not known. The allocator may
 * use the memory of a large block for anything.
 */
static pk_error *on_freed(void *context, struct heap_process *process,
                          const struct heap_block *block, int64_t time)
{
    (void)context;
    if (time < process->start_time + UNKNOWN_CALLS_TIME || block->size > LARGEST_REUSED_BLOCK ||
        block->flags & PK_BLOCK_POOLED)
        return NULL;
    TRY_ALLOC(process->freed || (process->freed = calloc(1, sizeof *process->freed)));
    TRY_ALLOC(
        freed_add(process->freed, (struct range){block->address, block->address + block->size}));
    return NULL;
}

static pk_error *add_to_peak(void *context, struct heap_process *process, struct heap_block *block)
{
    TRY_ALLOC(peak_note(&((struct heap_probe *)context)->peak, process, block, 1));
    return NULL;
}

static pk_error *take_from_peak(void *context, struct heap_process *process,
                                const struct heap_block *block, int64_t time)
{
    (void)time;
    TRY_ALLOC(peak_note(&((struct heap_probe *)context)->peak, process, block, -1));
    return NULL;
}

static pk_error *run_scan(struct heap_probe *heap, struct scan *scan)
{
    scan->is_joined = heap->is_joined;
    heap->scan = scan;
    pk_error *error = scan_process(scan, &heap->leftovers);
    heap->scan = NULL;
    return error;
}

static pk_error *write_last_result(struct heap_probe *heap, const struct heap_process *process,
                                   int64_t time, enum pk_scan_moment moment,
                                   const char *unsorted_because)
{
    /* With no live block, nothing can have leaked. */
    if (unsorted_because && process->blocks.count)
        TRY(recorder_note_unobserved(heap->writer.recorder, "heap", process->pid, process->name,
                                     "%s", unsorted_because));
    return scan_writer_put(&heap->writer, process, time, moment, unsorted_because);
}

/* The time is that of the next Start with its pid, if any, and the result goes just before that. */
static pk_error *on_end(void *context, struct heap_process *process, int64_t time)
{
    struct heap_probe *heap = context;
    TRY_ALLOC(heap->is_joined || peak_note_end(&heap->peak, process));
    if (heap->has_result)
        return NULL;
    if (process->is_in_exec) {
        blocks_deinit(&process->blocks);
        return scan_writer_put(&heap->writer, process, time, PK_SCAN_AT_EXEC, NULL);
    }
    const char *reason = SCAN_WAS_KILLED;
    if (heap->writer.recorder->pool.view->shape.on_full == PK_ON_FULL_OVERWRITE)
        reason = "--on-full overwrite keeps only the newest events";
    return write_last_result(heap, process, time, PK_SCAN_AT_END, reason);
}

/* After scan_process. */
static pk_error *conclude(struct heap_probe *heap, struct scan scan, enum pk_scan_moment moment)
{
    const char *reason = scan.refusal ? scan.refusal->message : NULL;
    struct scan_writer *writer = &heap->writer;
    pk_error *error = NULL;
    if (scan.doubt && !scan.refusal)
        TRY(recorder_note_unobserved(writer->recorder, "heap", scan.process->pid,
                                     scan.process->name, "%s", scan.doubt));
    if (!scan.process->has_ended)
        error = moment == PK_SCAN_AT_REQUEST
                    ? scan_writer_put(writer, scan.process, scan_writer_now(writer), moment, reason)
                    : write_last_result(heap, scan.process, scan_writer_drained(writer), moment,
                                        reason);
    error_destroy(scan.refusal);
    if (error || moment == PK_SCAN_AT_REQUEST)
        return error;
    heap->has_result = true;
    error = heap_tracker_end(&heap->tracker, scan.process, heap->writer.last_time);
    heap->has_result = false;
    return error;
}

static pk_error *scan_and_conclude(struct heap_probe *heap, struct scan scan,
                                   enum pk_scan_moment moment)
{
    TRY(run_scan(heap, &scan));
    return conclude(heap, scan, moment);
}

static pk_error *serve_exit(struct heap_probe *heap, struct recorder *recorder,
                            struct waiting_exit waiting)
{
    struct scan scan = {recorder, heap_tracker_find(&heap->tracker, waiting.pid), waiting.tid};
    bool is_sent_back = false;
    if (scan.process && !scan.process->has_ended) {
        TRY(run_scan(heap, &scan));
        if ((is_sent_back = scan.needs_holding && !waiting.request.has_held))
            error_destroy(scan.refusal);
        else
            TRY(conclude(heap, scan, PK_SCAN_AT_EXIT));
    }
    scan_queue_serve(heap->queue, waiting.request.ticket, is_sent_back);
    return NULL;
}

static pk_error *serve_exits(struct heap_probe *heap, struct recorder *recorder)
{
    /* More may come during each scan. */
    for (size_t i = 0; i < heap->exits.count; i++)
        TRY(serve_exit(heap, recorder, heap->exits.items[i]));
    heap->exits.count = 0;
    return NULL;
}

static pk_error *serve_request(struct heap_probe *heap, struct recorder *recorder)
{
    uint32_t pid;
    AUTO_CLOSE int connection = request_accept(&heap->requests, &pid);
    if (connection < 0)
        return NULL;
    struct scan scan = {recorder, heap_tracker_find(&heap->tracker, pid)};
    if (!scan.process || scan.process->has_ended || scan.process->is_in_exec) {
        link_send_error(connection, error_new("the heap of process %u is not being recorded", pid));
        return NULL;
    }
    if (!recorder->file_failure) {
        TRY(scan_and_conclude(heap, scan, PK_SCAN_AT_REQUEST));
        TRY(writer_flush(&recorder->writer));
    }
    if (recorder->file_failure)
        link_send_error(connection, error_new("%s; the recording has stopped",
                                              recorder->file_failure->message));
    else
        request_answer(connection, recorder->output.fd, heap->writer.last_time);
    return NULL;
}

static pk_error *note_sampling(struct recorder *recorder, uint32_t window)
{
    AUTO_BUFFER struct buffer text = {0};
    heap_append_sampling(&text, window);
    struct trace_property property = {TRACE_ESTIMATES_PROPERTY, buffer_string(&text)};
    TRY(buffer_check(&text));
    TRY(writer_session(&recorder->writer, timeline_now(&recorder->timeline).trace, &property, 1));
    return recorder_note_unobserved(recorder, "heap", 0, "",
                                    "the blocks outside the sample of --heap=SIZE");
}

static pk_error *start(struct probe *probe, struct recorder *recorder,
                       const struct probe_target *target)
{
    struct heap_probe *heap = heap_of(probe);
    if (!target->environment)
        return error_usage("--heap needs \"-- COMMAND\" or -p PID");
    probe->stops_last = heap->is_joined = !target->command;
    static const struct preloaded_agent agent = {.name = "heap",
                                                 .source = "heap",
                                                 .library = LIBRARY_HEAP,
                                                 .checks_to_the_end = true,
                                                 .can_join = true};
    TRY(preload_add(target->environment, &agent));
    /* Before 2.76, GLib cuts its objects from blocks of its own, unless valgrind runs it. */
    TRY(environment_set(target->environment, "G_SLICE", getenv("G_SLICE") ?: "always-malloc"));
    TRY(scan_queue_create(&recorder->session, target->environment, &heap->queue));
    if ((heap->queue->window = heap->writer.window))
        TRY(note_sampling(recorder, heap->writer.window));
    /* A flight recorder reads nothing until the end, so nobody must wait for it. */
    if (recorder->pool.view->shape.on_full == PK_ON_FULL_OVERWRITE)
        heap->queue->recorder = 0;
    if (!heap->is_joined)
        request_socket_init(&heap->requests);
    heap->writer.recorder = recorder;
    heap->tracker.observer = (struct heap_tracker_observer){
        .context = heap, .allocated = add_to_peak, .freed = take_from_peak, .ended = on_end};
    if (heap->is_joined) {
        heap->tracker.observer.allocated = NULL;
        /* A block outside the sample may come to lie in freed memory unseen. */
        heap->tracker.observer.freed = heap->writer.window ? NULL : on_freed;
    }
    recorder->drain.observer = (struct drain_observer){follow, heap};
    return NULL;
}

/* A process that is killed says nothing. Its last events are read before its blocks are dropped. */
static pk_error *end_vanished(struct heap_probe *heap)
{
    int64_t now = clock_now(CLOCK_MONOTONIC);
    if (now < heap->next_roll_call)
        return NULL;
    heap->next_roll_call = now + ROLL_CALL_INTERVAL;
    for (size_t i = 0; i < heap->tracker.processes.count; i++) {
        struct heap_process *process = heap->tracker.processes.items[i];
        if (process->has_ended || !process->has_start || identity_is_in_other_namespace(process))
            continue;
        if (process->is_missing)
            TRY(heap_tracker_end(&heap->tracker, process, scan_writer_drained(&heap->writer)));
        else
            process->is_missing = kill((pid_t)process->pid, 0) != 0 && errno == ESRCH;
    }
    return NULL;
}

static pk_error *work(struct probe *probe, struct recorder *recorder)
{
    TRY(serve_request(heap_of(probe), recorder));
    TRY(serve_exits(heap_of(probe), recorder));
    return recorder->full_left ? NULL : end_vanished(heap_of(probe));
}

/* Those that still run, as when the time is up, are scanned as they are. */
static pk_error *stop(struct probe *probe, struct recorder *recorder)
{
    struct heap_probe *heap = heap_of(probe);
    listener_deinit(&heap->requests);
    heap->stopped_at = timeline_now(&recorder->timeline).trace;
    TRY(drain_pass(&recorder->drain, &recorder->full_left));
    for (size_t i = 0; i < heap->tracker.processes.count; i++) {
        TRY(serve_exits(heap, recorder));
        struct scan scan = {recorder, heap->tracker.processes.items[i]};
        if (!scan.process->has_ended && !scan.process->is_in_exec &&
            threads_any(identity_find(scan.process)))
            TRY(scan_and_conclude(heap, scan, PK_SCAN_AT_END));
    }
    scan_queue_destroy(&heap->queue);
    return NULL;
}

static pk_error *finish(struct probe *probe, struct recorder *recorder)
{
    (void)recorder;
    struct heap_probe *heap = heap_of(probe);
    for (size_t i = 0; i < heap->tracker.processes.count; i++)
        TRY(heap_tracker_end(&heap->tracker, heap->tracker.processes.items[i],
                             scan_writer_now(&heap->writer)));
    return scan_writer_finish(&heap->writer, heap->is_joined ? NULL : &heap->peak);
}

static void destroy(struct probe *probe)
{
    struct heap_probe *heap = heap_of(probe);
    scan_queue_destroy(&heap->queue);
    listener_deinit(&heap->requests);
    scan_writer_deinit(&heap->writer);
    scan_leftovers_deinit(&heap->leftovers);
    peak_deinit(&heap->peak);
    heap_tracker_deinit(&heap->tracker);
    ARRAY_DEINIT(&heap->exits);
    ARRAY_DEINIT(&heap->killed);
    free(heap);
}

pk_error *heap_probe_create(uint32_t window, struct probe **out)
{
    struct heap_probe *heap = calloc(1, sizeof *heap);
    TRY_ALLOC(heap);
    heap->probe = (struct probe){.provider = PK_HEAP_PROVIDER,
                                 .buffer_size = HEAP_BUFFER_SIZE,
                                 .start = start,
                                 .hear = hear,
                                 .work = work,
                                 .stop = stop,
                                 .finish = finish,
                                 .destroy = destroy};
    heap->writer.window = window;
    heap->requests = (struct listener){.fd = -1, .directory = -1};
    *out = &heap->probe;
    return NULL;
}
