/*
 * Each thread has a stack of its open calls. A stop is nearly always that of the top one. With
 * fibers it may be deeper, or on another thread.
 */
#include "sources/calls/tables/open_calls.h"

#include "sources/calls/events.h"

enum {
    DEEPEST_SEARCH = 4096,
    /* What is further below than this is on another stack. */
    LARGEST_STACK = 1 << 30,
};

struct open_call {
    uint64_t stack_pointer;
    struct event start; /* its payload is in the thread's `payloads`, from `payload_at` */
    size_t payload_at;
    bool has_ended;
    bool is_in_doubt; /* it may have ended unseen, so only its own stop can make it a region */
};

struct thread_calls {
    uint32_t ids[2]; /* pid and tid */
    ARRAY(struct open_call) open;
    struct buffer payloads;
};

bool is_timed_call(const struct event_type *type)
{
    return type->schema && strcmp(type->provider_name, PK_CALLS_PROVIDER) == 0;
}

static pk_error *find_thread(struct open_calls *calls, const struct event *event)
{
    uint32_t ids[2] = {event->pid, event->tid};
    if ((calls->recent && memcmp(calls->recent->ids, ids, sizeof ids) == 0) ||
        (calls->recent = map_get(&calls->by_thread, MAP_KEY(ids))))
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(&calls->threads, calls->threads.count + 1));
    TRY_ALLOC(calls->recent = calloc(1, sizeof *calls->recent));
    calls->threads.items[calls->threads.count++] = calls->recent;
    memcpy(calls->recent->ids, ids, sizeof ids);
    TRY_ALLOC(map_put(&calls->by_thread, MAP_KEY(ids), calls->recent));
    return NULL;
}

static bool is_within(const struct open_call *call, uint64_t highest)
{
    return highest - call->stack_pointer <= LARGEST_STACK;
}

/* Of the calls from `first` on. They are another fiber's, or their end was not recorded. */
static void doubt_up_to(struct thread_calls *thread, size_t first, uint64_t highest)
{
    for (size_t i = thread->open.count; i-- > first && thread->open.count - i <= DEEPEST_SEARCH;) {
        struct open_call *call = &thread->open.items[i];
        if (!call->has_ended && (call->is_in_doubt || !is_within(call, highest)))
            break;
        call->is_in_doubt = true;
    }
}

static pk_error *add_start(struct thread_calls *thread, const struct event *event,
                           struct row_sink *sink)
{
    union cell row[ROW_OWN];
    TRY(row_from_event(sink, event, row));
    struct open_call call = {load_u64(event->payload.data), *event, thread->payloads.size};
    /* Another function's call may have jumped here, or be left by an exception that is under way.
     */
    if (thread->open.count && thread->open.items[thread->open.count - 1].start.type == event->type)
        doubt_up_to(thread, thread->open.count - 1, call.stack_pointer);
    call.start.process_name = row[ROW_PROCESS].text;
    call.start.thread_name = row[ROW_THREAD].text;
    call.start.activity = call.start.related_activity = NULL;
    buffer_append(&thread->payloads, event->payload.data, event->payload.size);
    TRY_ALLOC(ARRAY_PUSH(&thread->open, call));
    return buffer_check(&thread->payloads);
}

static pk_error *end_call(struct open_calls *calls, struct thread_calls *thread,
                          struct open_call *call, struct bytes result, int64_t time,
                          struct row_sink *sink, call_sink *ended)
{
    struct event start = call->start;
    buffer_clear(&calls->payload);
    buffer_append(&calls->payload, thread->payloads.data + call->payload_at, start.payload.size);
    buffer_append(&calls->payload, result.data, result.size);
    TRY(buffer_check(&calls->payload));
    start.payload = buffer_bytes(&calls->payload);
    call->has_ended = true;
    while (thread->open.count && thread->open.items[thread->open.count - 1].has_ended)
        thread->payloads.size = thread->open.items[--thread->open.count].payload_at;
    return ended(sink, &start, time);
}

static struct open_call *find_start(const struct thread_calls *thread, const struct event *stop)
{
    uint64_t stack_pointer = load_u64(stop->payload.data);
    for (size_t i = thread->open.count; i-- && thread->open.count - i <= DEEPEST_SEARCH;) {
        struct open_call *call = &thread->open.items[i];
        if (call->stack_pointer == stack_pointer && !call->has_ended &&
            strcmp(call->start.type->schema->name, stop->type->schema->name) == 0)
            return call;
    }
    return NULL;
}

static pk_error *add_stop(struct open_calls *calls, const struct event *stop, struct row_sink *sink,
                          call_sink *ended)
{
    struct thread_calls *thread = calls->recent;
    struct open_call *call = find_start(thread, stop);
    for (size_t i = calls->threads.count;
         !call && i-- && calls->threads.count - i <= DEEPEST_SEARCH;) {
        thread = calls->threads.items[i];
        call = thread->ids[0] == stop->pid ? find_start(thread, stop) : NULL;
    }
    if (!call) {
        calls->unstarted++;
        calls->unstarted_name = stop->type->schema->name;
        return NULL;
    }
    struct bytes result =
        bytes_of(stop->payload.data + sizeof(uint64_t), stop->payload.size - sizeof(uint64_t));
    doubt_up_to(thread, (size_t)(call - thread->open.items) + 1, call->stack_pointer);
    return end_call(calls, thread, call, result, stop->time, sink, ended);
}

static pk_error *add_unwind(struct open_calls *calls, const struct event *event,
                            struct row_sink *sink, call_sink *ended)
{
    struct thread_calls *thread = calls->recent;
    struct pk_calls_unwind left = {0};
    memcpy(&left, event->payload.data, MIN(event->payload.size, sizeof left));
    for (size_t i = thread->open.count, passed = 0; i && passed < DEEPEST_SEARCH;
         i = MIN(i - 1, thread->open.count)) {
        struct open_call *call = &thread->open.items[i - 1];
        if (call->has_ended || call->is_in_doubt || call->stack_pointer < left.lowest ||
            !is_within(call, left.stack_pointer))
            passed++;
        else
            TRY(end_call(calls, thread, call, bytes_of("", 0), event->time, sink, ended));
    }
    return NULL;
}

pk_error *open_calls_add(struct open_calls *calls, const struct event *event, struct row_sink *sink,
                         call_sink *ended)
{
    if (event->payload.size < sizeof(uint64_t))
        return NULL;
    TRY(find_thread(calls, event));
    switch (event->type->descriptor.opcode) {
    case PK_CALL_START:
        return add_start(calls->recent, event, sink);
    case PK_CALL_STOP:
        return add_stop(calls, event, sink, ended);
    default:
        if (event->type->descriptor.id == PK_CALLS_ABANDON)
            doubt_up_to(calls->recent, 0, load_u64(event->payload.data));
        return event->type->descriptor.id == PK_CALLS_UNWIND ? add_unwind(calls, event, sink, ended)
                                                             : NULL;
    }
}

void open_calls_clear(struct open_calls *calls)
{
    for (size_t i = 0; i < calls->threads.count; i++) {
        struct thread_calls *thread = calls->threads.items[i];
        for (size_t k = 0; k < thread->open.count; k++) {
            if (thread->open.items[k].has_ended)
                continue;
            calls->unstopped++;
            calls->unstopped_name = thread->open.items[k].start.type->schema->name;
        }
        ARRAY_DEINIT(&thread->open);
        buffer_deinit(&thread->payloads);
        free(thread);
    }
    ARRAY_DEINIT(&calls->threads);
    map_deinit(&calls->by_thread);
    buffer_deinit(&calls->payload);
    calls->recent = NULL;
}
