/* Passes each record to the tasks and to the threads' times. */
#include "sources/cpu/probe/profiler.h"

#include "base/timestamp.h"
#include "record/perf/procfs.h"
#include "sources/cpu/wire/call_log.h"
#include "sources/syscalls/wire/signatures.h"

enum {
    MOST_READY_FRAMES = 1 << 18,
    DEEPEST_STACK = 8 << 20,
    LONGEST_FAULT_NS = 12000, /* for a small page, in a virtual machine */
};

#define DOUBT_INTERVAL (100 * NS_PER_MS)

pk_error *profiler_init(struct profiler *profiler, const struct counter_options *options)
{
    pthread_mutex_init(&profiler->lock, NULL);
    struct counter_options wanted = *options;
    if (options->wants_waits)
        wakings_init(&profiler->wakings, options->is_system_wide);
    wanted.waking_id = profiler->wakings.woken.id;
    TRY(counters_init(&profiler->counters, &wanted));
    profiler->reader.rings.counters = &profiler->counters;
    profiler->reader.rings.clock_offset = profiler->clock_offset = procfs_clock_offset("boottime");
    profiler->reader.rings.makers[0] = &profiler->peeker.maker;
    peeker_init(&profiler->peeker, options->wants_waits && !profiler->counters.sees_kernel,
                profiler->clock_offset);
    /* Whoever asks for few samples wants little cost. */
    profiler->peeker.takes_its_time = options->period > 4 * NS_PER_MS;
    profiler->tasks.images.is_live = true;
    profiler->walker.tasks = &profiler->tasks;
    profiler->times = (struct thread_times){&profiler->made,
                                            options->is_system_wide ? 0 : (int64_t)options->period,
                                            options->wants_waits, profiler->counters.sees_kernel};
    return profiler->counters.sees_kernel ? procfs_describe_kernel(&profiler->tasks) : NULL;
}

void profiler_deinit(struct profiler *profiler)
{
    profiler_stop(profiler);
    ordered_reader_deinit(&profiler->reader);
    peeker_deinit(&profiler->peeker);
    call_reader_deinit(&profiler->calls);
    counters_deinit(&profiler->counters);
    thread_times_deinit(&profiler->times);
    buffer_deinit(&profiler->deep_stack);
    perf_walker_deinit(&profiler->walker);
    perf_tasks_deinit(&profiler->tasks);
    wakings_deinit(&profiler->wakings);
    exits_deinit(&profiler->exits);
    contexts_deinit(&profiler->contexts);
    ARRAY_DEINIT(&profiler->stack);
    event_queue_deinit(&profiler->made);
    event_queue_deinit(&profiler->ready);
}

pk_error *profiler_follow_calls(struct profiler *profiler, const struct probe_target *target)
{
    TRY(call_reader_init(&profiler->calls, target, profiler->clock_offset));
    profiler->reader.rings.makers[1] = &profiler->calls.maker;
    profiler->times.expects_calls = true;
    return NULL;
}

int64_t profiler_now(const struct profiler *profiler)
{
    return clock_now(CLOCK_BOOTTIME) - profiler->clock_offset;
}

static bool is_in_stub(struct perf_process *process, const perf_stack *stack)
{
    const struct perf_region *region =
        stack->count ? perf_space_find(&process->space, stack->items->address) : NULL;
    return region && region->has_stubs;
}

static pk_error *follow_tick(struct profiler *profiler, const struct perf_record *record,
                             struct account *account)
{
    perf_stack *stack = &profiler->stack;
    TRY(perf_walk_sample(&profiler->walker, account->thread->process, record, NULL, stack));
    bool is_fault = counters_is_fault(&profiler->counters, record);
    bool is_own = profiler->calls.log && (is_in_call_hook(&profiler->calls, stack) ||
                                          is_in_stub(account->thread->process, stack));
    if (is_own && !is_fault)
        return thread_times_hook(&profiler->times, account, record->time, record->cpu);
    if (profiler->calls.log)
        remove_hook_frames(stack, true);
    if (is_fault)
        return thread_times_fault(&profiler->times, account, record->time,
                                  FAULTS_PER_SAMPLE * LONGEST_FAULT_NS, is_own ? NULL : stack);
    struct cpu_event sample = {PK_CPU_SAMPLE, record->time, record->cpu,
                               profiler->counters.options.period, PK_CONTEXT_USER};
    if (perf_record_is_in_kernel(record))
        sample.detail = PK_CONTEXT_KERNEL;
    return thread_times_sample(&profiler->times, account, record->sample.id, sample, stack);
}

/* A system call's first three. On x86-64, perf has dx, si and di after three other registers. */
static void read_arguments(struct bytes registers, uint64_t out[3])
{
    for (size_t i = 0; i < 3 && registers.size >= 6 * sizeof *out; i++)
        out[i] = load_u64(registers.data + (PK_HAS_LINK_REGISTER ? i : 5 - i) * sizeof *out);
}

/*
 * The kernel's copy ends at 64 KB, or at a page that was never touched. The rest is read now, and
 * counts only if the wait turns out to have lasted until then.
 */
static pk_error *follow_leaving(struct profiler *profiler, const struct perf_record *record,
                                struct account *account)
{
    struct perf_walker *walker = &profiler->walker;
    struct perf_process *process = account->thread->process;
    struct pk_registers registers;
    struct stopping_place stop;
    TRY(perf_walk_sample(walker, process, record, NULL, &account->leaving));
    account->reread.count = 0;
    account->leaving_at = record->time;
    read_arguments(record->sample.registers, account->arguments);
    TRY(exits_note_sleeper(&profiler->exits, account));
    if (walker->ending != PK_CUT_UNREADABLE || !walker->missed)
        return NULL;
    int64_t start = profiler_now(profiler);
    if (start < profiler->next_deep_read || !perf_sample_registers(record, &registers) ||
        !procfs_stopping_place(record->tid, &stop) || stop.sp != registers.value[PK_SP])
        return NULL;
    uint64_t first = walker->missed - stop.sp < DEEPEST_STACK ? stop.sp : walker->missed;
    TRY(procfs_read_memory(record->tid, first, DEEPEST_STACK, &profiler->deep_stack));
    account->reread_at = profiler_now(profiler);
    /* Reading takes at most a fifth of this thread's time. */
    profiler->next_deep_read = account->reread_at + 4 * (account->reread_at - start);
    struct perf_memory beyond = {.address = first, .content = buffer_bytes(&profiler->deep_stack)};
    return perf_walk_sample(walker, process, record, &beyond, &account->reread);
}

static pk_error *follow_sample(struct profiler *profiler, const struct perf_record *record,
                               struct account *account)
{
    struct perf_process *process = account->thread->process;
    if (record->layout == &profiler->counters.layouts[FEED_CLOCK])
        return follow_tick(profiler, record, account);
    if (account->state == ACCOUNT_CLOSED)
        return NULL;
    if (record->layout != &peek_layout)
        return follow_leaving(profiler, record, account);
    bool is_covered = account->state == ACCOUNT_WAITING && !account->leaving.count &&
                      account->since <= record->time - (int64_t)record->sample.period;
    if (!is_covered)
        return NULL;
    account->call = pk_signature_numbered((long)record->sample.id)->name;
    account->arguments[0] = record->sample.address;
    TRY(peek_walk(&profiler->walker, process, record, &account->leaving));
    if (profiler->calls.log)
        remove_hook_frames(&account->leaving, false);
    return NULL;
}

/* A program in another pid namespace gives numbers that are not ours. */
static pk_error *follow_call(struct profiler *profiler, const struct perf_record *record)
{
    struct perf_thread *thread = map_get(&profiler->tasks.threads_by_id, MAP_KEY(record->tid));
    if (!thread || !thread->data || thread->process->pid != record->pid)
        return NULL;
    if (load_u64(record->sample.registers.data) == PK_LOGGED_STUBS) {
        uint64_t address = load_u64(record->sample.registers.data + sizeof(uint64_t));
        struct perf_region *region = perf_space_find(&thread->process->space, address);
        if (region && region->image->kind == MODULE_JIT)
            region->has_stubs = true;
        return NULL;
    }
    TRY(call_walk(&profiler->calls, &profiler->walker, thread->process, record, &profiler->stack));
    if (!profiler->stack.count || !profiler->stack.items[0].module)
        return NULL;
    struct timed_call call = {.start = record->time - (int64_t)record->sample.period,
                              .end = record->time,
                              .brief_ns = (int64_t)record->sample.address,
                              .number = (long)load_u64(record->sample.registers.data),
                              .argument =
                                  load_u64(record->sample.registers.data + sizeof(uint64_t))};
    return thread_times_call(&profiler->times, thread->data, call, &profiler->stack);
}

static pk_error *follow_waking(struct profiler *profiler, const struct perf_record *record)
{
    struct perf_thread *thread = map_get(&profiler->tasks.threads_by_id, MAP_KEY(record->tid));
    if (thread && thread->data)
        TRY(thread_times_copied(&profiler->times, thread->data, record->time));
    return wakings_follow(&profiler->wakings, &profiler->walker, record, &profiler->made,
                          &profiler->stack);
}

static pk_error *post_loss(struct profiler *profiler, int64_t time, uint64_t count)
{
    TRY_ALLOC(!count || ARRAY_PUSH(&profiler->made.losses, (struct trace_loss){count, time, time}));
    return NULL;
}

/* Has each process listed afresh when it is next seen, but not over and over in a flood. */
static void doubt_mappings(struct profiler *profiler, int64_t time)
{
    if (time < profiler->last_doubt + DOUBT_INTERVAL)
        return;
    profiler->last_doubt = time;
    for (size_t i = 0; i < profiler->tasks.processes.count; i++)
        profiler->tasks.processes.items[i]->is_known = false;
}

static pk_error *follow_loss(struct profiler *profiler, const struct perf_record *record)
{
    if (!record->layout)
        return post_loss(profiler, record->time, record->lost);
    enum feed feed = (enum feed)(record->layout - profiler->counters.layouts);
    profiler->lost[feed] += record->lost;
    /* The wait is still there, with a mark in place of its stack, or with no waker. */
    if (feed == FEED_SWITCHES || feed == FEED_WAKINGS)
        return NULL;
    thread_times_forget(&profiler->times, record->cpu, record->lost);
    if (feed == FEED_TASKS || !profiler->counters.ring_sizes[FEED_TASKS])
        doubt_mappings(profiler, record->time);
    return post_loss(profiler, record->time, record->lost);
}

static pk_error *follow_switch(struct thread_times *times, const struct perf_record *record,
                               struct account *account)
{
    /* The idle thread has one number on every processor, and nothing that it waits for. */
    if (!record->pid || record->tid == UINT32_MAX)
        return NULL;
    if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
        return thread_times_run(times, account, record->time, record->cpu);
    bool is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    return thread_times_wait(times, account, record->time, record->cpu,
                             is_preempted ? PK_WAIT_PREEMPTED : PK_WAIT_BLOCKED);
}

static pk_error *follow_life(struct thread_times *times, const struct perf_record *record,
                             struct account *account)
{
    if (record->type == PERF_RECORD_FORK)
        return thread_times_start(times, account, record->time, record->cpu);
    if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        if (account->state == ACCOUNT_RUNNING)
            return NULL;
        TRY(thread_times_start(times, account, record->time, record->cpu));
        return thread_times_run(times, account, record->time, record->cpu);
    }
    if (record->type != PERF_RECORD_EXIT || account->state == ACCOUNT_CLOSED)
        return NULL;
    TRY(thread_times_close(times, account, record->time));
    return event_queue_post(times->queue, account->thread,
                            (struct cpu_event){PK_CPU_THREAD_END, record->time, record->cpu}, NULL);
}

static pk_error *follow(struct ordered_reader *reader, const struct perf_record *record)
{
    struct profiler *profiler = CONTAINER_OF(reader, struct profiler, reader);
    if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
        return follow_loss(profiler, record);
    if (record->layout == &call_layout)
        return follow_call(profiler, record);
    profiler->was_throttled |= record->type == PERF_RECORD_THROTTLE;
    if (record->layout == &profiler->counters.layouts[FEED_WAKINGS])
        return record->type == PERF_RECORD_SAMPLE ? follow_waking(profiler, record) : NULL;
    struct perf_thread *thread;
    struct account *account;
    TRY(perf_tasks_follow(&profiler->tasks, record, &thread));
    if (!thread)
        return NULL;
    /* A command's first records come before its exec has ended, from an image that is going. */
    if (!thread->process->is_known &&
        (!profiler->counters.options.starts_at_exec || profiler->last_doubt))
        TRY(procfs_describe(&profiler->tasks, thread->process));
    TRY(thread_times_account(&profiler->times, thread, &account));
    if (record->type == PERF_RECORD_SAMPLE)
        return follow_sample(profiler, record, account);
    if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        return follow_switch(&profiler->times, record, account);
    if (record->type == PERF_RECORD_EXIT && profiler->counters.options.waking_id)
        TRY(exits_follow(&profiler->exits, &profiler->contexts, thread, record->parent.pid,
                         record->time));
    return follow_life(&profiler->times, record, account);
}

static pk_error *close_accounts(struct profiler *profiler)
{
    int64_t end = MAX(profiler->end_time, profiler->reader.order.newest);
    for (size_t i = 0; i < profiler->times.accounts.count; i++)
        TRY(thread_times_close(&profiler->times, profiler->times.accounts.items[i], end));
    /* No record tells of what was lost last. */
    uint64_t lost = counters_lost(&profiler->counters, FEED_TASKS) +
                    counters_lost(&profiler->counters, FEED_CLOCK);
    uint64_t told = profiler->lost[FEED_TASKS] + profiler->lost[FEED_CLOCK];
    return post_loss(profiler, end, lost - MIN(lost, told));
}

static pk_error *publish(struct ordered_reader *reader, bool is_last)
{
    struct profiler *profiler = CONTAINER_OF(reader, struct profiler, reader);
    TRY(is_last ? close_accounts(profiler) : NULL);
    bool is_ready;
    TRY(contexts_refine(&profiler->contexts, &profiler->made, is_last, &is_ready));
    if (!is_ready)
        return NULL;
    pthread_mutex_lock(&profiler->lock);
    pk_error *error = event_queue_move(&profiler->ready, &profiler->made);
    bool is_large = profiler->ready.frames.count > MOST_READY_FRAMES;
    pthread_mutex_unlock(&profiler->lock);
    /* A new module's symbols take a while to read, and its file may soon be gone. */
    size_t modules = profiler->tasks.images.modules.count;
    if (is_large || modules > profiler->modules_published)
        pool_ring(profiler->pool);
    profiler->modules_published = modules;
    return error;
}

pk_error *profiler_adopt(struct profiler *profiler, uint32_t pid, uint32_t tid, int64_t time)
{
    bool is_blocked = procfs_is_blocked(pid, tid);
    struct perf_record present = {PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, .time = time,
                                  .pid = pid, .tid = tid};
    if (!is_blocked)
        present.type = 0;
    TRY(follow(&profiler->reader, &present));
    return profiler->counters.options.wants_waits
               ? peeker_note(&profiler->peeker, pid, tid, time, is_blocked)
               : NULL;
}

pk_error *profiler_start(struct profiler *profiler)
{
    profiler->reader.follow = follow;
    profiler->reader.caught_up = publish;
    return ordered_reader_start(&profiler->reader);
}

pk_error *profiler_take(struct profiler *profiler, struct event_queue *out)
{
    pthread_mutex_lock(&profiler->lock);
    struct event_queue taken = profiler->ready;
    profiler->ready = *out;
    *out = taken;
    pthread_mutex_unlock(&profiler->lock);
    return ordered_reader_check(&profiler->reader);
}

void profiler_stop(struct profiler *profiler)
{
    if (profiler->reader.is_running)
        profiler->end_time = profiler_now(profiler);
    ordered_reader_stop(&profiler->reader);
}
