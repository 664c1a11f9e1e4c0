/* Queues events for the writer's thread, which alone may number stacks in its dictionary. */
#include "sources/cpu/probe/event_queue.h"

#include "trace/samples.h"

void event_queue_deinit(struct event_queue *queue)
{
    ARRAY_DEINIT(&queue->events);
    ARRAY_DEINIT(&queue->frames);
    ARRAY_DEINIT(&queue->losses);
}

static pk_error *add_frames(struct event_queue *queue, const perf_stack *stack)
{
    perf_stack *frames = &queue->frames;
    if (!stack || !stack->count)
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(frames, frames->count + stack->count));
    memcpy(frames->items + frames->count, stack->items, stack->count * sizeof *stack->items);
    frames->count += stack->count;
    return NULL;
}

pk_error *event_queue_post(struct event_queue *queue, const struct perf_thread *thread,
                           struct cpu_event event, const perf_stack *stack)
{
    struct posted_event posted = {event, thread->process->pid, thread->tid,
                                  .first_frame = queue->frames.count,
                                  .frame_count = stack ? stack->count : 0};
    memcpy(posted.thread_name, thread->name, TASK_NAME_SIZE);
    memcpy(posted.process_name, thread->process->name, TASK_NAME_SIZE);
    TRY(add_frames(queue, stack));
    TRY_ALLOC(ARRAY_PUSH(&queue->events, posted));
    return NULL;
}

static void clear(struct event_queue *queue)
{
    queue->events.count = queue->frames.count = queue->losses.count = 0;
}

pk_error *event_queue_move(struct event_queue *to, struct event_queue *from)
{
    size_t shift = to->frames.count;
    TRY(add_frames(to, &from->frames));
    for (size_t i = 0; i < from->events.count; i++) {
        from->events.items[i].first_frame += shift;
        TRY_ALLOC(ARRAY_PUSH(&to->events, from->events.items[i]));
    }
    for (size_t i = 0; i < from->losses.count; i++)
        TRY_ALLOC(ARRAY_PUSH(&to->losses, from->losses.items[i]));
    clear(from);
    return NULL;
}

union payload {
    struct pk_cpu_sample sample;
    struct pk_cpu_wake wake;
    struct __attribute__((packed)) {
        struct pk_cpu_wait wait;
        char call[32];
    };
};

/* Returns its size. */
static size_t fill_payload(const struct cpu_event *event, union payload *out)
{
    const char *call = event->call ?: "";
    switch (event->id) {
    case PK_CPU_SAMPLE:
        out->sample =
            (struct pk_cpu_sample){.weight_ns = event->nanoseconds, .context = event->detail};
        return sizeof out->sample;
    case PK_CPU_WAKE:
        out->wake = (struct pk_cpu_wake){
            .woken_tid = event->woken_tid, .within_ns = event->nanoseconds, .flags = event->detail};
        return sizeof out->wake;
    case PK_CPU_WAIT:
        out->wait = (struct pk_cpu_wait){.duration_ns = event->nanoseconds,
                                         .reason = event->detail,
                                         .futex = pk_waited_on(call, event->argument)};
        *stpncpy(out->call, call, sizeof out->call - 1) = 0;
        return sizeof out->wait + strlen(out->call) + 1;
    default:
        return 0;
    }
}

static pk_error *write_event(const struct event_queue *queue, const struct posted_event *posted,
                             struct event_queue_writer *to)
{
    const struct cpu_event *event = &posted->event;
    if (!to->types[event->id]) {
        struct type_description description = cpu_event_description(event->id);
        TRY(writer_type(to->writer, &description, &to->types[event->id]));
    }
    struct origin origin = {posted->pid, posted->tid, event->cpu};
    memcpy(origin.thread_name, posted->thread_name, TASK_NAME_SIZE);
    memcpy(origin.process_name, posted->process_name, TASK_NAME_SIZE);
    union payload payload;
    struct outgoing_event out = {event->time + to->time_offset, to->types[event->id], &origin,
                                 .payload = bytes_of(&payload, fill_payload(event, &payload))};
    if (posted->frame_count)
        TRY(perf_stack_store(&to->writer->dictionary, &to->marks, posted->pid,
                             &queue->frames.items[posted->first_frame], posted->frame_count,
                             &out.stack));
    return writer_event(to->writer, &out);
}

static int compare_posted(const void *first, const void *second)
{
    const struct posted_event *a = first, *b = second;
    return a->event.time != b->event.time
               ? COMPARE(a->event.time, b->event.time)
               : COMPARE(a->first_frame + a->frame_count, b->first_frame + b->frame_count);
}

pk_error *event_queue_write(struct event_queue *queue, struct event_queue_writer *to)
{
    ARRAY_SORT(&queue->events, compare_posted);
    for (size_t i = 0; i < queue->events.count; i++)
        TRY(write_event(queue, &queue->events.items[i], to));
    for (size_t i = 0; i < queue->losses.count; i++) {
        struct trace_loss *loss = &queue->losses.items[i];
        loss->first_time += to->time_offset;
        loss->last_time += to->time_offset;
        TRY(writer_loss(to->writer, loss));
    }
    clear(queue);
    return NULL;
}
