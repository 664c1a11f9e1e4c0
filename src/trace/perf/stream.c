/* Orders the records, follows the processes, and makes an event of each sample. */
#include "trace/perf/stream.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "sources/counter/events.h"
#include "trace/perf/context.h"
#include "trace/perf/event_names.h"
#include "trace/perf/order.h"
#include "trace/perf/survey.h"
#include "trace/perf/walk.h"
#include "trace/samples.h"

#include <sys/utsname.h>
#include <time.h>

/* No sample stands for more than about a day. */
#define HEAVIEST 1e14

struct perf_stream {
    struct trace_stream base;
    struct perf_trace trace;
    uint64_t records_read;
    struct perf_order order;
    struct perf_tasks tasks;
    struct perf_walker walker;
    perf_stack frames;
    ARRAY(uint8_t) contexts; /* by frame id: 1 more than perf_context_of gives, or 0 */
    const struct event_type *types[PK_CPU_THREAD_END + 1];
    const struct event_type *counter_type;
    struct pk_cpu_sample payload;
    struct buffer counter_payload;
    struct event event;
};

static bool is_followed(const struct perf_record *record)
{
    return record->type == PERF_RECORD_SAMPLE || perf_record_is_mapping(record) ||
           record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_FORK ||
           record->type == PERF_RECORD_EXIT;
}

static pk_error *read_more(struct perf_stream *trace)
{
    struct cursor in = {0};
    if (trace->records_read++ < trace->trace.records)
        TRY(perf_file_next(&trace->trace.file, &in));
    if (!in.at) {
        perf_order_end(&trace->order);
        return NULL;
    }
    if (load_u32(in.at) == PERF_FILE_ROUND)
        perf_order_end_round(&trace->order);
    if (load_u32(in.at) >= PERF_FILE_FIRST_TYPE)
        return NULL;
    struct perf_record record;
    struct perf_file_event *event;
    TRY(perf_trace_read(&trace->trace, &in, &record, &event));
    return is_followed(&record) ? perf_order_add(&trace->order, perf_record_copy(&record)) : NULL;
}

static pk_error *intern_stack(struct stack_table *table, const perf_stack *frames,
                              const struct stack **out)
{
    for (size_t i = frames->count; i--;) {
        const struct perf_frame *frame = &frames->items[i];
        const struct code_module *module = NULL;
        const struct location *location;
        if (frame->module && !frame->module->interned) {
            TRY(stack_table_module(table, &frame->module->description, &module));
            frame->module->interned = (uintptr_t)module;
        }
        module = frame->module ? (const struct code_module *)frame->module->interned : NULL;
        TRY(stack_table_locate(table, module, frame->address, frame->flags, NULL, &location));
        TRY(stack_table_push(table, out, location));
    }
    return NULL;
}

static pk_error *find_context(struct perf_stream *trace, const struct stack *stack, uint8_t *out)
{
    *out = PK_CONTEXT_KERNEL;
    for (; stack && stack->frame->flags & FRAME_KERNEL; stack = stack->caller) {
        TRY_ALLOC(ARRAY_RESERVE(&trace->contexts, (size_t)stack->frame->id + 1));
        uint8_t *known = &trace->contexts.items[stack->frame->id];
        if (!*known)
            *known = (uint8_t)(perf_context_of(stack->frame->function) + 1);
        if (*known - 1 != PK_CONTEXT_USER) {
            *out = *known - 1;
            break;
        }
    }
    return NULL;
}

static pk_error *describe_counter(struct perf_stream *trace, const struct perf_record *record,
                                  const struct perf_file_event *kind)
{
    struct buffer *payload = &trace->counter_payload;
    struct pk_counter_sample sample = {.weight = perf_event_period(kind, record)};
    buffer_clear(payload);
    buffer_append(payload, &sample, sizeof sample);
    buffer_append_string(payload,
                         kind->name ? kind->name : perf_event_named(&kind->attributes).name);
    buffer_append_byte(payload, 0);
    trace->event.type = trace->counter_type;
    trace->event.payload = buffer_bytes(payload);
    return buffer_check(payload);
}

static pk_error *describe_sample(struct perf_stream *trace, const struct perf_record *record,
                                 struct perf_process *process)
{
    const struct perf_file_event *kind =
        CONTAINER_OF(record->layout, struct perf_file_event, layout);
    struct read_context *context = trace->trace.context;
    double weight = (double)perf_event_period(kind, record) * kind->weight;
    trace->payload = (struct pk_cpu_sample){(uint64_t)MIN(weight + 0.5, HEAVIEST)};
    trace->event.payload = bytes_of(&trace->payload, sizeof trace->payload);
    TRY(kind->weight > 0 ? NULL : describe_counter(trace, record, kind));
    bool is_in_kernel = perf_record_is_in_kernel(record);
    if (context->without_stacks && !is_in_kernel)
        return NULL;
    TRY(perf_walk_sample(&trace->walker, process, record, NULL, &trace->frames));
    TRY(intern_stack(&context->stacks, &trace->frames, &trace->event.stack));
    return is_in_kernel ? find_context(trace, trace->event.stack, &trace->payload.context) : NULL;
}

/* Leaves *out NULL if the record makes no event. */
static pk_error *follow(struct perf_stream *trace, const struct perf_record *record,
                        const struct event **out)
{
    struct perf_thread *thread;
    TRY(perf_tasks_follow(&trace->tasks, record, &thread));
    /* The threads that were there before perf are given starts with no time. */
    enum pk_cpu_event id = record->type == PERF_RECORD_SAMPLE                 ? PK_CPU_SAMPLE
                           : record->type == PERF_RECORD_FORK && record->time ? PK_CPU_THREAD_START
                           : record->type == PERF_RECORD_EXIT                 ? PK_CPU_THREAD_END
                                                                              : 0;
    int64_t time = MAX(record->time + trace->trace.header.wall_offset, trace->event.time);
    if (!id || time < trace->trace.context->from)
        return NULL;
    trace->event = (struct event){
        .time = time,
        .type = trace->types[id],
        .pid = record->pid,
        .tid = record->tid,
        .cpu = record->cpu,
        .process_name = thread->process->name,
        .thread_name = thread->name,
    };
    *out = &trace->event;
    return id == PK_CPU_SAMPLE ? describe_sample(trace, record, thread->process) : NULL;
}

static pk_error *stream_next(struct stream *stream, const struct event **out)
{
    struct perf_stream *trace = CONTAINER_OF(stream, struct perf_stream, base.events);
    for (*out = NULL; !*out;) {
        AUTO_FREE struct perf_record *record = perf_order_take(&trace->order);
        if (!record && trace->order.settled == INT64_MAX)
            break;
        TRY(record ? follow(trace, record, out) : read_more(trace));
    }
    return NULL;
}

static void stream_destroy(struct trace_stream *base)
{
    struct perf_stream *trace = CONTAINER_OF(base, struct perf_stream, base);
    perf_order_deinit(&trace->order);
    perf_tasks_deinit(&trace->tasks);
    perf_walker_deinit(&trace->walker);
    perf_deferred_deinit(&trace->trace.deferred);
    perf_header_deinit(&trace->trace.header);
    perf_file_rewind(&trace->trace.file);
    ARRAY_DEINIT(&trace->frames);
    ARRAY_DEINIT(&trace->contexts);
    buffer_deinit(&trace->counter_payload);
    close(trace->trace.file.input.fd);
    free(trace);
}

static void check_machine(struct perf_stream *trace)
{
    const struct perf_header *header = &trace->trace.header;
    struct utsname host;
    uname(&host);
    trace->walker.is_foreign = header->machine && strcmp(header->machine, host.machine) != 0;
    if (trace->walker.is_foreign && header->events.count &&
        header->events.items[0]->layout.sample_type & PERF_SAMPLE_STACK_USER)
        warning_send(&trace->trace.context->warnings,
                     "%s: stacks that were copied on %s cannot be unwound on %s",
                     trace->base.summary.path, header->machine, host.machine);
}

static pk_error *start(struct perf_stream *trace)
{
    TRY(perf_survey(&trace->trace));
    check_machine(trace);
    trace->event.time = trace->base.summary.start;
    trace->tasks.images.build_ids = &trace->trace.header.build_ids;
    trace->tasks.images.search = trace->trace.context->search;
    for (size_t i = 0; i < trace->trace.header.events.count; i++) {
        const struct perf_event_attr *event = &trace->trace.header.events.items[i]->attributes;
        trace->walker.has_monotonic_times |=
            event->use_clockid && event->clockid == CLOCK_MONOTONIC;
    }
    trace->walker.tasks = &trace->tasks;
    trace->walker.deferred = &trace->trace.deferred;
    for (enum pk_cpu_event id = PK_CPU_SAMPLE; id <= PK_CPU_THREAD_END; id++) {
        struct type_description description = cpu_event_description(id);
        TRY(catalog_type(&trace->trace.context->catalog, &description, &trace->types[id]));
    }
    static const struct pikes_event counter[] = {PK_EACH_COUNTER_EVENT(PK_AS_EVENT)};
    struct type_description type =
        type_description_of(PK_COUNTER_PROVIDER, &counter[PK_COUNTER_SAMPLE]);
    return catalog_type(&trace->trace.context->catalog, &type, &trace->counter_type);
}

static pk_error *create(const struct trace_file *file, struct read_context *context,
                        struct trace_stream **out)
{
    struct perf_stream *trace = calloc(1, sizeof *trace);
    if (!trace) {
        close(file->fd);
        return error_no_memory();
    }
    trace->base = (struct trace_stream){
        .events = {stream_next},
        .summary = {.path = file->path, .format = "perf", .size = file->size},
        .destroy = stream_destroy,
    };
    trace->trace = (struct perf_trace){{*file}, .context = context, &trace->base.summary};
    pk_error *error = start(trace);
    if (error)
        stream_destroy(&trace->base);
    else
        *out = &trace->base;
    return error;
}

static pk_error *recognize(const struct trace_file *file, bool *is_mine)
{
    uint64_t magic = 0, wanted = load_u64(PERF_FILE_MAGIC);
    size_t got;
    TRY(file_read_at(file->fd, file->path, 0, &magic, sizeof magic, &got));
    *is_mine = magic == wanted || magic == __builtin_bswap64(wanted);
    return NULL;
}

const struct trace_format perf_format = {recognize, create};
