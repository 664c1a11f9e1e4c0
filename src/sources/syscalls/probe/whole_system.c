/* Pairs the start and the end of each thread's calls, on the thread of a sampler that it owns. */
#include "sources/syscalls/probe/whole_system.h"

#include "base/cleanup.h"
#include "record/perf/sampler.h"
#include "record/perf/tracepoints.h"
#include "sources/syscalls/probe/late_calls.h"
#include "sources/syscalls/wire/shared.h"

#include <unistd.h>

#define OPTION "--syscalls with -a"

/* Newer kernels copy the start of these calls' paths. */
static const char *const path_tracepoints[] = {
    "syscalls/sys_enter_openat", "syscalls/sys_enter_execve", "syscalls/sys_enter_chdir",
    "syscalls/sys_enter_newfstatat", "syscalls/sys_enter_statx"};

enum {
    ENTER,
    EXIT,
    FIRST_PATH,
    MOST_EVENTS = FIRST_PATH + COUNT_OF(path_tracepoints)
};

enum {
    TEXT_PADDING = 128, /* texts are read in whole blocks */
    /* The sampler has followed all that happened before it caught up this many times ago. */
    CATCH_UPS = 8,
};

struct calling_thread {
    struct late_call *call; /* that it is in, or NULL */
    struct buffer path;     /* its tracepoint may come before or after the call's own */
    bool is_refused;
};

struct whole_system {
    struct probe probe;
    struct probe *sampler;
    struct sampled_event events[MOST_EVENTS];
    struct tracepoint_field fields[MOST_EVENTS]; /* the arguments, the result, and each path */
    struct tracepoint_field numbers[FIRST_PATH];
    struct buffer filter;
    struct pk_call_set chosen, needed;
    struct call_queue queue;
    uint32_t own_pid;
    int64_t boot_time;

    /* The sampler's thread's own. */
    struct late_calls calls;
    struct map threads_by_id;
    ARRAY(struct calling_thread *) threads;
    int64_t catch_ups[CATCH_UPS];
    size_t catch_up_count;
};

static struct whole_system *own(struct probe *probe)
{
    return CONTAINER_OF(probe, struct whole_system, probe);
}

static pk_error *find_thread(struct whole_system *system, uint32_t tid, struct calling_thread **out)
{
    if ((*out = map_get(&system->threads_by_id, MAP_KEY(tid))))
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(&system->threads, system->threads.count + 1));
    TRY_ALLOC(*out = calloc(1, sizeof **out));
    system->threads.items[system->threads.count++] = *out;
    TRY_ALLOC(map_put(&system->threads_by_id, MAP_KEY(tid), *out));
    return NULL;
}

static void abandon_call(struct calling_thread *thread)
{
    late_call_destroy(TAKE_POINTER(thread->call));
    buffer_deinit(&thread->path);
    thread->path = (struct buffer){0};
}

static pk_error *end_call(struct whole_system *system, struct calling_thread *thread, int64_t time,
                          int64_t result)
{
    struct late_call *call = TAKE_POINTER(thread->call);
    int position = pk_signature_find(pk_signature_numbered(call->number), 'p');
    if (thread->path.size && position >= 0) {
        static const char padding[TEXT_PADDING];
        buffer_append(&thread->path, padding, sizeof padding);
        call->path_copy = (struct copied_memory){call->arguments[position], thread->path};
        thread->path = (struct buffer){0};
    }
    call->end = time;
    call->result = result;
    return late_calls_end(&system->calls, call);
}

static pk_error *begin_call(struct whole_system *system, struct calling_thread *thread,
                            const struct followed_record *seen, long number, int64_t time)
{
    const struct perf_record *record = seen->record;
    late_call_destroy(thread->call);
    struct late_call *call = thread->call = calloc(1, sizeof *call);
    TRY_ALLOC(call);
    *call =
        (struct late_call){.caller = {record->pid, record->tid}, .number = number, .start = time};
    memcpy(call->caller.process_name, seen->thread->process->name, TASK_NAME_SIZE);
    memcpy(call->caller.thread_name, seen->thread->name, TASK_NAME_SIZE);
    tracepoint_read(record->sample.raw, system->fields[ENTER], call->arguments,
                    sizeof call->arguments);
    const struct pk_signature *signature = pk_signature_numbered(number);
    struct pk_registers registers;
    if (perf_sample_registers(record, &registers)) {
        if (pk_call_is_chosen(&system->chosen, number))
            TRY(perf_walk_user(seen->walker, seen->thread->process, &registers,
                               record->sample.stack, NULL, &call->stack));
        call->stack_copy.address = registers.value[PK_SP];
        if (strpbrk(signature->arguments, "pta"))
            buffer_append(&call->stack_copy.bytes, record->sample.stack.data,
                          record->sample.stack.size);
    }
    TRY(late_calls_begin(&system->calls, call));
    return signature->kind == PK_CALL_ENDS ? end_call(system, thread, time, 0) : NULL;
}

/* The field has an offset and a size. A text that was cut ends in "...". */
static void keep_path(struct calling_thread *thread, struct bytes raw,
                      struct tracepoint_field field)
{
    uint16_t place[2];
    buffer_clear(&thread->path);
    if (!tracepoint_read(raw, field, place, sizeof place) || !place[1] ||
        (size_t)place[0] + place[1] > raw.size)
        return;
    buffer_append(&thread->path, raw.data + place[0],
                  strnlen((const char *)raw.data + place[0], place[1]));
    buffer_append_byte(&thread->path, 0);
}

static bool is_refused(struct whole_system *system, struct calling_thread *thread,
                       const struct followed_record *seen)
{
    const struct perf_record *record = seen->record;
    const char *reason = record->pid == PERF_OUTSIDE_ID ? "it is outside this PID namespace"
                         : record->sample.abi == PERF_SAMPLE_REGS_ABI_32 ? "it is a 32-bit program"
                                                                         : NULL;
    if (reason && !thread->is_refused)
        call_queue_note(&system->queue, record->pid, seen->thread->process->name, reason);
    return thread->is_refused = reason;
}

static pk_error *follow_sample(struct whole_system *system, const struct followed_record *seen,
                               int64_t time)
{
    struct bytes raw = seen->record->sample.raw;
    struct calling_thread *thread;
    int64_t number, result;
    TRY(find_thread(system, seen->record->tid, &thread));
    if (is_refused(system, thread, seen))
        return NULL;
    if (seen->event >= FIRST_PATH) {
        keep_path(thread, raw, system->fields[seen->event]);
        return NULL;
    }
    if (!tracepoint_read(raw, system->numbers[seen->event], &number, sizeof number))
        return NULL;
    if (seen->event == ENTER)
        return pk_call_is_chosen(&system->needed, number)
                   ? begin_call(system, thread, seen, number, time)
                   : NULL;
    /* A return from a signal handler ends with no number, and an exec as execve. */
    bool is_its_end = thread->call && (number == thread->call->number || number < 0 ||
                                       thread->call->number == SYS_execveat);
    if (is_its_end && tracepoint_read(raw, system->fields[EXIT], &result, sizeof result))
        TRY(end_call(system, thread, time, result));
    buffer_clear(&thread->path);
    return NULL;
}

static pk_error *follow_task(struct whole_system *system, const struct followed_record *seen)
{
    const struct perf_record *record = seen->record;
    bool is_fork = record->type == PERF_RECORD_FORK;
    struct calling_thread *thread = map_get(&system->threads_by_id, MAP_KEY(record->tid));
    if (thread)
        abandon_call(thread);
    if (is_fork ? record->pid == record->parent.pid
                : seen->thread && seen->thread->process->threads)
        return NULL;
    struct late_call *news = calloc(1, sizeof *news);
    TRY_ALLOC(news);
    news->caller.pid = is_fork ? record->parent.pid : record->pid;
    news->child = is_fork ? record->pid : 0;
    news->is_last = !is_fork;
    return late_calls_end(&system->calls, news);
}

static pk_error *follow(void *context, const struct followed_record *seen)
{
    struct whole_system *system = context;
    uint32_t type = seen->record->type;
    int64_t time = seen->time - system->boot_time;
    if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES) {
        late_calls_distrust(&system->calls);
        for (size_t i = 0; i < system->threads.count; i++)
            abandon_call(system->threads.items[i]);
        return NULL;
    }
    /* The recorder's own calls would beget more without end. */
    if (type == PERF_RECORD_SAMPLE && seen->record->pid != system->own_pid)
        TRY(follow_sample(system, seen, time));
    else if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT)
        TRY(follow_task(system, seen));
    return late_calls_settle(&system->calls, time);
}

static pk_error *caught_up(void *context)
{
    struct whole_system *system = context;
    int64_t *oldest = &system->catch_ups[system->catch_up_count++ % CATCH_UPS], settled = *oldest;
    *oldest = clock_now(CLOCK_BOOTTIME);
    return late_calls_settle(&system->calls, settled);
}

static pk_error *reserve(struct probe *probe, struct recorder *recorder,
                         const struct probe_target *target)
{
    own(probe)->boot_time = recorder->timeline.boot_time;
    own(probe)->own_pid = (uint32_t)getpid();
    return own(probe)->sampler->reserve(own(probe)->sampler, recorder, target);
}

static pk_error *start(struct probe *probe, struct recorder *recorder,
                       const struct probe_target *target)
{
    return own(probe)->sampler->start(own(probe)->sampler, recorder, target);
}

static pk_error *work(struct probe *probe, struct recorder *recorder)
{
    TRY(own(probe)->sampler->work(own(probe)->sampler, recorder));
    return call_queue_write(&own(probe)->queue, recorder);
}

static pk_error *stop(struct probe *probe, struct recorder *recorder)
{
    struct whole_system *system = own(probe);
    /* What changed after this moment may go unseen, so later lookups prove nothing. */
    int64_t end = clock_now(CLOCK_BOOTTIME);
    TRY(system->sampler->stop(system->sampler, recorder));
    TRY(late_calls_settle(&system->calls, end));
    late_calls_distrust(&system->calls);
    return work(probe, recorder);
}

static pk_error *finish(struct probe *probe, struct recorder *recorder)
{
    return own(probe)->sampler->finish(own(probe)->sampler, recorder);
}

static void destroy(struct probe *probe)
{
    struct whole_system *system = own(probe);
    if (system->sampler)
        system->sampler->destroy(system->sampler);
    for (size_t i = 0; i < system->threads.count; i++) {
        abandon_call(system->threads.items[i]);
        free(system->threads.items[i]);
    }
    ARRAY_DEINIT(&system->threads);
    map_deinit(&system->threads_by_id);
    late_calls_deinit(&system->calls);
    call_queue_deinit(&system->queue);
    buffer_deinit(&system->filter);
    free(system);
}

/* Spares the kernel the copying of stacks for other calls. */
static const char *make_filter(const struct pk_call_set *needed, struct buffer *out)
{
    buffer_append_string(out, "id<0");
    for (long first = 0, last; first < PK_SYSTEM_CALLS; first = last + 1) {
        for (last = first; last < PK_SYSTEM_CALLS && pk_call_set_has(needed, last);)
            last++;
        if (last == PK_SYSTEM_CALLS)
            buffer_printf(out, "||id>=%ld", first);
        else if (last == first + 1)
            buffer_printf(out, "||id==%ld", first);
        else if (last > first)
            buffer_printf(out, "||(id>=%ld&&id<%ld)", first, last);
    }
    const char *text = buffer_string(out);
    return out->failed ? NULL : text;
}

static pk_error *create_sampler(struct whole_system *system, const char *cgroup)
{
    static const char *const names[] = {"raw_syscalls/sys_enter", "raw_syscalls/sys_exit"};
    const char *filter = make_filter(&system->needed, &system->filter);
    size_t count = 0;
    for (; count < FIRST_PATH; count++) {
        TRY(tracepoint_need(OPTION, names[count], "id", &system->numbers[count]));
        TRY(tracepoint_need(OPTION, names[count], count ? "ret" : "args", &system->fields[count]));
        system->events[count] = tracepoint_event(OPTION, system->fields[count]);
        system->events[count].filter = filter;
    }
    for (size_t i = 0; i < COUNT_OF(path_tracepoints); i++) {
        if (!tracefs_find_field(path_tracepoints[i], "__filename_val", &system->fields[count]))
            continue;
        system->events[count] = tracepoint_event(OPTION, system->fields[count]);
        count++;
    }
    for (size_t i = 0; i < count; i++) {
        system->events[i].attributes.exclude_callchain_kernel = 1;
        system->events[i].copies_no_stack = i != ENTER;
    }
    struct sampler_options options = {.events = system->events,
                                      .event_count = count,
                                      .interval = TRACEPOINT_INTERVAL,
                                      .cgroup = cgroup,
                                      .follow = follow,
                                      .caught_up = caught_up,
                                      .context = system};
    return sampler_create(&options, &system->sampler);
}

pk_error *whole_system_probe_create(const struct pk_call_set *chosen, const char *cgroup,
                                    struct probe **out)
{
    struct whole_system *system = malloc(sizeof *system);
    TRY_ALLOC(system);
    *system = (struct whole_system){.probe = {.reserve = reserve,
                                              .start = start,
                                              .work = work,
                                              .stop = stop,
                                              .finish = finish,
                                              .destroy = destroy},
                                    .chosen = *chosen,
                                    .needed = *chosen,
                                    .queue.lock = PTHREAD_MUTEX_INITIALIZER,
                                    .calls = {&system->queue, &system->chosen}};
    late_calls_add_needed(&system->needed);
    pk_error *error = create_sampler(system, cgroup);
    if (error)
        destroy(&system->probe);
    else
        *out = &system->probe;
    return error;
}
