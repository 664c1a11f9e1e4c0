/* Queues traced calls and writes them. One lock guards the queue and the shared unwinder. */
#include "sources/syscalls/probe/call_queue.h"

#include "base/cleanup.h"
#include "record/outcome.h"
#include "record/perf/procfs.h"

enum {
    FIRST_COPY = 16 << 10,
    LONGEST_COPY = 8 << 20,
};

struct queued_call {
    struct caller caller;
    long number;
    int64_t end;
    size_t payload_size; /* it follows the frames */
    size_t frame_count;
    struct perf_frame frames[];
};

struct queued_note {
    uint32_t pid;
    char *program;
    const char *reason;
};

static void clear(struct call_queue *queue)
{
    while (queue->calls.count)
        free(queue->calls.items[--queue->calls.count]);
    while (queue->notes.count)
        free(queue->notes.items[--queue->notes.count].program);
}

void call_queue_deinit(struct call_queue *queue)
{
    clear(queue);
    ARRAY_DEINIT(&queue->calls);
    ARRAY_DEINIT(&queue->notes);
    buffer_deinit(&queue->stack_copy);
    perf_walker_deinit(&queue->walker);
    perf_tasks_deinit(&queue->tasks);
    error_destroy(queue->error);
}

static void keep_error_and_unlock(struct call_queue *queue, pk_error *error)
{
    if (queue->error)
        error_destroy(error);
    else
        queue->error = error;
    pthread_mutex_unlock(&queue->lock);
}

void call_queue_fail(struct call_queue *queue, pk_error *error)
{
    pthread_mutex_lock(&queue->lock);
    keep_error_and_unlock(queue, error);
}

static pk_error *find_process(struct call_queue *queue, uint32_t pid, bool is_new,
                              struct perf_process **out)
{
    struct perf_record record = {.type = PERF_RECORD_COMM,
                                 .misc = is_new ? PERF_RECORD_MISC_COMM_EXEC : 0,
                                 .pid = pid,
                                 .tid = pid,
                                 .name = ""};
    struct perf_thread *thread;
    queue->tasks.images.is_live = true;
    TRY(perf_tasks_follow(&queue->tasks, &record, &thread));
    *out = thread->process;
    (*out)->is_known &= !is_new;
    return NULL;
}

void call_queue_forget_code(struct call_queue *queue, uint32_t pid)
{
    pthread_mutex_lock(&queue->lock);
    keep_error_and_unlock(queue, find_process(queue, pid, true, &(struct perf_process *){0}));
}

static pk_error *walk(struct call_queue *queue, struct perf_process *process, uint32_t tid,
                      const struct pk_registers *registers, perf_stack *out)
{
    queue->walker.tasks = &queue->tasks;
    for (size_t size = FIRST_COPY;; size *= 8) {
        out->count = 0;
        TRY(procfs_read_memory(tid, registers->value[PK_SP], size, &queue->stack_copy));
        TRY(perf_walk_user(&queue->walker, process, registers, buffer_bytes(&queue->stack_copy),
                           NULL, out));
        if (!queue->walker.missed || queue->stack_copy.size < size || size >= LONGEST_COPY)
            return NULL;
    }
}

static bool has_unknown_code(const perf_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++) {
        if (!stack->items[i].module)
            return true;
    }
    return false;
}

static pk_error *unwind(struct call_queue *queue, const struct caller *caller,
                        const struct pk_registers *registers, bool *has_new_code, perf_stack *out)
{
    struct perf_process *process;
    TRY(find_process(queue, caller->pid, false, &process));
    if (process->is_known) {
        TRY(walk(queue, process, caller->tid, registers, out));
        if (!*has_new_code || !has_unknown_code(out))
            return NULL;
    }
    *has_new_code = false;
    TRY(procfs_describe(&queue->tasks, process));
    return walk(queue, process, caller->tid, registers, out);
}

void call_queue_unwind(struct call_queue *queue, const struct caller *caller,
                       const struct pk_registers *registers, bool *has_new_code, perf_stack *out)
{
    pthread_mutex_lock(&queue->lock);
    keep_error_and_unlock(queue, unwind(queue, caller, registers, has_new_code, out));
}

static pk_error *post(struct call_queue *queue, struct queued_call head,
                      const struct pk_described_call *call, const perf_stack *stack)
{
    size_t frames_size = stack->count * sizeof *stack->items;
    TRY_ALLOC(ARRAY_RESERVE(&queue->calls, queue->calls.count + 1));
    struct queued_call *queued = malloc(sizeof *queued + frames_size + head.payload_size);
    TRY_ALLOC(queued);
    *queued = head;
    if (frames_size)
        memcpy(queued->frames, stack->items, frames_size);
    pk_described_copy(call, (unsigned char *)(queued->frames + stack->count));
    queue->calls.items[queue->calls.count++] = queued;
    return NULL;
}

void call_queue_post(struct call_queue *queue, const struct caller *caller, long number,
                     int64_t end, const struct pk_described_call *call, const perf_stack *stack)
{
    struct queued_call head = {*caller, MIN((unsigned)number, PK_SYSTEM_CALLS - 1), end,
                               pk_described_size(call), stack->count};
    pthread_mutex_lock(&queue->lock);
    keep_error_and_unlock(queue, post(queue, head, call, stack));
}

static pk_error *add_note(struct call_queue *queue, struct queued_note note, const char *program)
{
    TRY_ALLOC(ARRAY_RESERVE(&queue->notes, queue->notes.count + 1));
    TRY_ALLOC(note.program = strdup(program));
    queue->notes.items[queue->notes.count++] = note;
    return NULL;
}

void call_queue_note(struct call_queue *queue, uint32_t pid, const char *program,
                     const char *reason)
{
    pthread_mutex_lock(&queue->lock);
    keep_error_and_unlock(
        queue, add_note(queue, (struct queued_note){.pid = pid, .reason = reason}, program));
}

static pk_error *define_type(struct writer *writer, long number, struct encoder_type **out)
{
    char metadata[PK_CALL_METADATA_SIZE];
    struct pikes_event event = {.descriptor.level = PIKES_INFO, .metadata = metadata};
    event.metadata_size = (uint32_t)pk_call_metadata(number, metadata);
    return writer_own_type(writer, PK_SYSCALLS_PROVIDER, &event, out);
}

static pk_error *write_call(struct call_queue *queue, struct recorder *recorder,
                            const struct queued_call *call)
{
    struct writer *writer = &recorder->writer;
    if (!queue->types[call->number])
        TRY(define_type(writer, call->number, &queue->types[call->number]));
    struct origin origin = {.pid = call->caller.pid, .tid = call->caller.tid};
    memcpy(origin.process_name, call->caller.process_name, TASK_NAME_SIZE);
    memcpy(origin.thread_name, call->caller.thread_name, TASK_NAME_SIZE);
    struct outgoing_event event = {
        .time = call->end + recorder->timeline.boot_time,
        .type = queue->types[call->number],
        .origin = &origin,
        .payload = bytes_of(call->frames + call->frame_count, call->payload_size)};
    TRY(perf_stack_store(&writer->dictionary, &queue->marks, origin.pid, call->frames,
                         call->frame_count, &event.stack));
    return writer_event(writer, &event);
}

static pk_error *write_all(struct call_queue *queue, struct recorder *recorder)
{
    TRY(TAKE_POINTER(queue->error));
    for (size_t i = 0; i < queue->calls.count; i++)
        TRY(write_call(queue, recorder, queue->calls.items[i]));
    for (size_t i = 0; i < queue->notes.count; i++) {
        const struct queued_note *note = &queue->notes.items[i];
        TRY(recorder_note_unobserved(recorder, "syscalls", note->pid, note->program, "%s",
                                     note->reason));
    }
    return NULL;
}

pk_error *call_queue_write(struct call_queue *queue, struct recorder *recorder)
{
    pthread_mutex_lock(&queue->lock);
    pk_error *error = write_all(queue, recorder);
    clear(queue);
    pthread_mutex_unlock(&queue->lock);
    return error;
}
