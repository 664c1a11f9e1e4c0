/*
 * Turns the samples of sched_waking into Wake events. Older kernels give a waking to the events of
 * both threads. There it comes twice between two recorded threads, and it also comes if the waker
 * is not recorded.
 */
#include "sources/cpu/probe/wakings.h"

#include "base/proc.h"
#include "record/perf/procfs.h"

#include <sys/stat.h>

enum {
    FLAGS_OFFSET = 2, /* of common_flags, in every tracepoint */
    IN_HARDIRQ = 0x08,
    IN_SOFTIRQ = 0x10,
    IN_NMI = 0x40,
    /* A thread can be woken while it is leaving the processor, before the record of that. */
    LONGEST_LEAVING_NS = 30 * 1000,
};

#define FIRST_PID_NAMESPACE 0xeffffffc

struct outsider {
    struct perf_thread thread;
    struct perf_process process;
};

void wakings_init(struct wakings *wakings, bool is_system_wide)
{
    struct stat space;
    wakings->is_system_wide = is_system_wide;
    /* The tracepoint names a thread by its id in the first namespace. */
    if (stat("/proc/self/ns/pid", &space) != 0 || space.st_ino == FIRST_PID_NAMESPACE)
        tracefs_find_field("sched/sched_waking", "pid", &wakings->woken);
}

void wakings_deinit(struct wakings *wakings)
{
    map_deinit(&wakings->outsiders);
    arena_deinit(&wakings->arena);
}

static void read_name(uint32_t id, char out[TASK_NAME_SIZE])
{
    AUTO_BUFFER struct buffer text = {0};
    const char *line = proc_read(&text, "/proc/%u/comm", id);
    *stpncpy(out, line, MIN(strcspn(line, "\n"), TASK_NAME_SIZE - 1)) = 0;
}

static pk_error *find_outsider(struct wakings *wakings, const struct perf_record *sample,
                               struct perf_thread **out)
{
    struct outsider *outsider = map_get(&wakings->outsiders, MAP_KEY(sample->tid));
    if (!outsider) {
        TRY_ALLOC(outsider = ARENA_NEW(&wakings->arena, struct outsider, 1));
        TRY_ALLOC(map_put(&wakings->outsiders, MAP_KEY(sample->tid), outsider));
    }
    *out = &outsider->thread;
    if (outsider->thread.process && outsider->process.pid == sample->pid)
        return NULL;
    outsider->process.pid = sample->pid;
    outsider->thread = (struct perf_thread){.tid = sample->tid, .process = &outsider->process};
    read_name(sample->pid, outsider->process.name);
    read_name(sample->tid, outsider->thread.name);
    return NULL;
}

/* Only the kernel's frames. */
static pk_error *walk_kernel(struct perf_walker *walker, const struct perf_record *sample,
                             struct perf_process *process, perf_stack *out)
{
    struct perf_record bare = *sample;
    bare.sample.abi = PERF_SAMPLE_REGS_ABI_NONE;
    TRY(perf_walk_sample(walker, process, &bare, NULL, out));
    if (sample->sample.stack.size && !(out->count && out->items[out->count - 1].flags & FRAME_CUT))
        TRY_ALLOC(ARRAY_PUSH(out, (struct perf_frame){.flags = FRAME_CUT}));
    return NULL;
}

static pk_error *find_waker(struct wakings *wakings, struct perf_tasks *tasks,
                            const struct perf_record *sample, struct perf_thread **out)
{
    if (wakings->is_system_wide) {
        TRY(perf_tasks_follow(tasks, sample, out));
        return (*out)->process->is_known ? NULL : procfs_describe(tasks, (*out)->process);
    }
    *out = map_get(&tasks->threads_by_id, MAP_KEY(sample->tid));
    *out = *out && (*out)->process->pid == sample->pid ? *out : NULL;
    return NULL;
}

pk_error *wakings_follow(struct wakings *wakings, struct perf_walker *walker,
                         const struct perf_record *sample, struct event_queue *queue,
                         perf_stack *stack)
{
    struct bytes raw = sample->sample.raw;
    if (raw.size < wakings->woken.offset + sizeof(uint32_t))
        return NULL;
    uint32_t tid = load_u32(raw.data + wakings->woken.offset);
    struct perf_thread *woken = map_get(&walker->tasks->threads_by_id, MAP_KEY(tid)), *waker = NULL;
    struct account *account = woken ? woken->data : NULL;
    bool is_blocked =
        account && account->state == ACCOUNT_WAITING && account->reason == PK_WAIT_BLOCKED;
    bool is_leaving = account && account->state == ACCOUNT_RUNNING && tid != sample->tid;
    if (!(is_blocked || is_leaving) || account->woken_at >= account->since)
        return NULL;
    account->woken_at = sample->time;

    unsigned flags = raw.data[FLAGS_OFFSET];
    bool is_hard = flags & (IN_HARDIRQ | IN_NMI) || !sample->pid;
    if (!is_hard)
        TRY(find_waker(wakings, walker->tasks, sample, &waker));
    if (waker) {
        TRY(perf_walk_sample(walker, waker->process, sample, NULL, stack));
    } else {
        waker = woken;
        if (!is_hard)
            TRY(find_outsider(wakings, sample, &waker));
        TRY(walk_kernel(walker, sample, waker->process, stack));
    }
    struct cpu_event event = {.id = PK_CPU_WAKE,
                              .time = sample->time,
                              .cpu = sample->cpu,
                              .nanoseconds = is_leaving ? LONGEST_LEAVING_NS : 0,
                              .detail = is_hard || flags & IN_SOFTIRQ ? PK_WAKE_BY_INTERRUPT : 0,
                              .woken_tid = tid};
    return event_queue_post(queue, waker, event, stack);
}
