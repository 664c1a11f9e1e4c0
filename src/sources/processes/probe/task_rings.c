/* Hears of forks, execs and exits through an inherited event that counts nothing. */
#include "sources/processes/probe/task_rings.h"

#include "record/perf/procfs.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    RING_SIZE = 32 << 10, /* for about 680 records */
    MOST_PASSES = 16,
};

static const struct perf_event_attr attributes = {
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_DUMMY,
    .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
    .clockid = CLOCK_BOOTTIME,
    .inherit = 1,
    .exclude_kernel = 1,
    .exclude_hv = 1,
    .sample_id_all = 1,
    .comm = 1,
    .comm_exec = 1,
    .task = 1,
};

void task_rings_deinit(struct task_rings *tasks)
{
    for (size_t i = 0; i < tasks->events.count; i++)
        close(tasks->events.items[i]);
    for (size_t i = 0; i < tasks->rings.count; i++)
        ring_deinit(&tasks->rings.items[i]);
    ARRAY_DEINIT(&tasks->events);
    ARRAY_DEINIT(&tasks->rings);
    ARRAY_DEINIT(&tasks->records);
}

void task_rings_init(struct task_rings *tasks)
{
    size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_CONF);
    size_t size = MAX((size_t)RING_SIZE, (size_t)getpagesize());
    tasks->layout = perf_layout_of(&attributes);
    tasks->clock_offset = procfs_clock_offset("boottime");
    bool is_whole = ARRAY_RESERVE(&tasks->rings, cpus) && ARRAY_RESERVE(&tasks->events, cpus);
    for (uint32_t cpu = 0; is_whole && cpu < cpus; cpu++) {
        struct ring *ring = &tasks->rings.items[tasks->rings.count];
        int errnum = ring_init(ring, cpu, size, 1, CLOCK_BOOTTIME, &tasks->layout);
        if (errnum)
            ring_deinit(ring);
        else
            tasks->rings.count++;
        /* A processor may be offline. */
        is_whole = !errnum || errnum == ENODEV;
    }
    if (!is_whole)
        task_rings_deinit(tasks);
}

void task_rings_follow(struct task_rings *tasks, pid_t pid)
{
    for (size_t i = 0; i < tasks->rings.count; i++) {
        const struct ring *ring = &tasks->rings.items[i];
        int fd = perf_open(&attributes, pid, ring->cpu, 0);
        if (fd >= 0)
            tasks->events.items[tasks->events.count++] = fd;
        if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
            task_rings_deinit(tasks);
    }
}

static pk_error *take(void *context, const struct perf_record *record)
{
    struct task_rings *tasks = context;
    struct task_record kept = {
        .type = record->type, .time = record->time + tasks->clock_offset, .pid = record->pid};
    if (record->type == PERF_RECORD_COMM) {
        if (!(record->misc & PERF_RECORD_MISC_COMM_EXEC))
            return NULL;
        memcpy(kept.name, record->name, strnlen(record->name, sizeof kept.name - 1));
    } else if (record->type == PERF_RECORD_FORK) {
        kept.parent_pid = record->parent.pid;
        kept.parent_tid = record->parent.tid;
    }
    TRY_ALLOC(ARRAY_PUSH(&tasks->records, kept));
    return NULL;
}

static int compare_records(const void *first, const void *second)
{
    const struct task_record *a = first, *b = second;
    return COMPARE(a->time, b->time);
}

/* After a pass that finds nothing new, whatever led to a record has been read too. */
pk_error *task_rings_read(struct task_rings *tasks)
{
    tasks->records.count = 0;
    for (size_t pass = 0, before = SIZE_MAX; pass < MOST_PASSES && tasks->records.count != before;
         pass++) {
        before = tasks->records.count;
        for (size_t i = 0; i < tasks->rings.count; i++)
            TRY(ring_drain(&tasks->rings.items[i], take, tasks));
    }
    ARRAY_SORT(&tasks->records, compare_records);
    return NULL;
}
