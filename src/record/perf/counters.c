/* Asks the kernel for the most that it gives this user: kernel frames, and locked memory. */
#include "record/perf/counters.h"

#include "base/file.h"
#include "base/timestamp.h"
#include "unwind/machine.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* A sample takes this much of a ring, though the kernel copies only to the stack's end. */
    STACK_COPY = 65528,
    FAULT_STACK_COPY = 16 << 10,
    WAKING_STACK_COPY = 32 << 10,
    FEWEST_SAMPLES = 8, /* in a ring */
    SMALLEST_RING = 64 << 10,
    LARGEST_RING = 32 << 20,
    ALL_RINGS = 256 << 20, /* of one feed */
    TASK_RING = 2 << 20,
    FORMAT_LOST = 1 << 4, /* since Linux 6.0 */
};

/* For how long a ring should last while the recorder is kept from running. */
#define SLACK (64 * NS_PER_MS)

static pk_error *find_cpus(struct counters *counters)
{
    AUTO_BUFFER struct buffer list = {0};
    error_destroy(file_read("/sys/devices/system/cpu/online", 1 << 16, &list));
    if (!list.size)
        buffer_printf(&list, "0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
    char *at = (char *)buffer_string(&list);
    do {
        unsigned long first = strtoul(at, &at, 10);
        unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;
        for (unsigned long cpu = first; cpu <= last; cpu++)
            TRY_ALLOC(ARRAY_PUSH(&counters->cpus, (uint32_t)cpu));
    } while (*at++ == ',');
    return NULL;
}

static bool is_allowed(const struct counters *counters, struct perf_event_attr attributes)
{
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_DUMMY;
    attributes.disabled = 1;
    int fd = perf_open(&attributes, 0, counters->cpus.items[0], 0);
    return fd >= 0 && close(fd) == 0;
}

/* `needed` is the highest perf_event_paranoid that allows what was refused. */
static pk_error *refusal(int errnum, long needed, const char *remedy)
{
    if (errnum != EACCES && errnum != EPERM)
        return error_errno(errnum, "perf_event_open");
    AUTO_BUFFER struct buffer text = {0};
    error_destroy(file_read("/proc/sys/kernel/perf_event_paranoid", 64, &text));
    long level = strtol(buffer_string(&text), NULL, 10);
    /* That setting refuses with EACCES, and a container's seccomp filter with EPERM. */
    if (errnum == EACCES && level > needed)
        return error_with_errnum(
            error_new("perf events are refused (kernel.perf_event_paranoid is %ld; %s)", level,
                      remedy),
            errnum);
    return error_with_errnum(
        error_new("perf events are refused (perf_event_open is not permitted; %s)", remedy),
        errnum);
}

static void describe_wakings(struct counters *counters, struct perf_event_attr wakings)
{
    wakings.type = PERF_TYPE_TRACEPOINT;
    wakings.config = counters->options.waking_id;
    wakings.clockid = CLOCK_MONOTONIC;
    wakings.sample_period = 1;
    wakings.sample_type |= PERF_SAMPLE_RAW;
    wakings.sample_stack_user = WAKING_STACK_COPY;
    counters->attributes[FEED_WAKINGS] = wakings;
    int fd = wakings.config && counters->sees_kernel
                 ? perf_open(&wakings, 0, counters->cpus.items[0], 0)
                 : -1;
    if (fd < 0)
        counters->options.waking_id = 0;
    else
        close(fd);
}

static void describe_feeds(struct counters *counters)
{
    const struct counter_options *options = &counters->options;
    struct perf_event_attr common = {
        .type = PERF_TYPE_SOFTWARE,
        /* Trace time follows CLOCK_BOOTTIME, but only software events may read that. */
        .clockid = options->events ? CLOCK_MONOTONIC : CLOCK_BOOTTIME,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .read_format = counters->counts_losses ? FORMAT_LOST : 0,
        .disabled = 1,
        .enable_on_exec = options->starts_at_exec,
        .inherit = !options->is_system_wide,
        .exclude_kernel = !counters->sees_kernel,
        .exclude_hv = 1,
        .sample_id_all = 1,
    };
    struct perf_event_attr *tasks = &counters->attributes[FEED_TASKS];
    *tasks = common;
    tasks->config = PERF_COUNT_SW_DUMMY;
    tasks->mmap = tasks->mmap2 = tasks->comm = tasks->comm_exec = tasks->task = 1;
    tasks->build_id =
        is_allowed(counters, (struct perf_event_attr){.exclude_kernel = 1, .build_id = 1});
    tasks->context_switch = !options->events && (options->wants_waits || !options->is_system_wide);

    common.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_ID | PERF_SAMPLE_REGS_USER |
                          PERF_SAMPLE_STACK_USER |
                          (counters->sees_kernel ? PERF_SAMPLE_CALLCHAIN : 0);
    common.exclude_callchain_user = 1;
    common.sample_regs_user = PK_PERF_REGISTERS;
    common.sample_stack_user = STACK_COPY;
    counters->attributes[FEED_CLOCK] = counters->attributes[FEED_SWITCHES] = common;
    counters->attributes[FEED_CLOCK].config = PERF_COUNT_SW_CPU_CLOCK;
    counters->attributes[FEED_CLOCK].sample_period = options->period;
    counters->attributes[FEED_SWITCHES].config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    counters->attributes[FEED_SWITCHES].sample_period = 1;
    counters->attributes[FEED_SWITCHES].exclude_idle = 1;
    describe_wakings(counters, common);
    if (options->events) {
        /* Asking for the period would make a software event with a fixed one sample every time. */
        const struct perf_event_attr *first = &options->events->attributes;
        struct perf_event_attr *form = &counters->attributes[FEED_CLOCK];
        form->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD;
        for (size_t i = 0; i < options->event_count; i++) {
            const struct perf_event_attr *own = &options->events[i].attributes;
            form->sample_type |= own->sample_type & PERF_SAMPLE_RAW;
            if (!own->freq && own->sample_period > 1)
                form->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
        }
        form->sample_stack_user = first->sample_stack_user ?: STACK_COPY;
    }
}

static size_t ring_size_for(const struct counters *counters, uint64_t wanted)
{
    size_t size = SMALLEST_RING;
    while (size < MIN(wanted, LARGEST_RING) && 2 * size * counters->cpus.count <= ALL_RINGS)
        size *= 2;
    return size;
}

static void unmap_rings(struct counters *counters)
{
    for (size_t i = 0; i < counters->rings.count; i++)
        ring_deinit(&counters->rings.items[i]);
    counters->rings.count = 0;
}

/* Returns 0 or an errno. */
static int map_rings(struct counters *counters)
{
    for (size_t feed = 0; feed < FEEDS; feed++) {
        /* A wake-up costs the traced thread an interrupt, so the steady feed is emptied by the
         * clock. */
        bool is_steady = feed == FEED_CLOCK && !counters->options.events;
        size_t size = counters->ring_sizes[feed], watermark = is_steady ? size : size / 4;
        for (size_t i = 0; size && i < counters->cpus.count; i++) {
            int errnum = ring_init(&counters->rings.items[counters->rings.count++],
                                   counters->cpus.items[i], size, watermark,
                                   counters->attributes[feed].clockid, &counters->layouts[feed]);
            if (errnum)
                return errnum;
        }
    }
    return 0;
}

/* Samples get eight times the room of tasks. False if nothing can be smaller. */
static bool shrink_rings(struct counters *counters)
{
    size_t *sizes = counters->ring_sizes;
    size_t *samples = &sizes[sizes[FEED_CLOCK] > sizes[FEED_SWITCHES] ? FEED_CLOCK : FEED_SWITCHES];
    bool is_tight = *samples <= (size_t)FEWEST_SAMPLES * (STACK_COPY + 8);
    if (sizes[FEED_TASKS] > SMALLEST_RING && 8 * sizes[FEED_TASKS] >= *samples)
        sizes[FEED_TASKS] /= 2;
    else if (is_tight && sizes[FEED_TASKS] && sizes[FEED_CLOCK])
        sizes[FEED_TASKS] = 0;
    else if (*samples > SMALLEST_RING)
        *samples /= 2;
    else
        return false;
    sizes[FEED_WAKINGS] = MIN(sizes[FEED_WAKINGS], sizes[FEED_SWITCHES]);
    return true;
}

static void settle_layouts(struct counters *counters)
{
    struct perf_event_attr *attributes = counters->attributes;
    if (!counters->ring_sizes[FEED_TASKS])
        attributes[FEED_TASKS].sample_type |= PERF_SAMPLE_ID;
    for (size_t feed = 0; feed < FEEDS; feed++) {
        attributes[feed].sample_stack_user =
            (uint32_t)MIN(attributes[feed].sample_stack_user, counters->ring_sizes[feed] / 4);
        counters->layouts[feed] = perf_layout_of(&attributes[feed]);
    }
}

/* Leaves half of a user's locked memory to the rings of other sources. */
static void size_event_rings(struct counters *counters)
{
    size_t *sizes = counters->ring_sizes;
    struct rlimit limit;
    uint64_t needed = counters->options.is_bounded
                          ? MAX(SLACK / counters->options.period, FEWEST_SAMPLES) *
                                counters->attributes[FEED_CLOCK].sample_stack_user
                          : LARGEST_RING;
    sizes[FEED_CLOCK] = ring_size_for(counters, needed);
    if (geteuid() == 0 || getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
        return;
    while (sizes[FEED_CLOCK] * counters->cpus.count > limit.rlim_cur / 2 && shrink_rings(counters))
        continue;
}

static pk_error *make_rings(struct counters *counters)
{
    const struct counter_options *options = &counters->options;
    size_t *sizes = counters->ring_sizes;
    sizes[FEED_TASKS] = ring_size_for(counters, TASK_RING);
    if (options->events)
        size_event_rings(counters);
    else if (options->period)
        sizes[FEED_CLOCK] =
            ring_size_for(counters, MAX(SLACK / options->period, FEWEST_SAMPLES) * STACK_COPY);
    if (options->wants_waits && counters->sees_kernel)
        sizes[FEED_SWITCHES] = ring_size_for(counters, LARGEST_RING);
    if (options->waking_id)
        sizes[FEED_WAKINGS] = sizes[FEED_SWITCHES];
    TRY_ALLOC(ARRAY_RESERVE(&counters->rings, FEEDS * counters->cpus.count));
    for (int errnum; (errnum = map_rings(counters)) != 0;) {
        unmap_rings(counters);
        if (errnum != EPERM && errnum != ENOMEM)
            return error_errno(errnum, "cannot make a buffer for perf events");
        if (!shrink_rings(counters))
            return error_new("too little locked memory is left for perf events (see ulimit -l "
                             "and kernel.perf_event_mlock_kb)");
    }
    settle_layouts(counters);
    return NULL;
}

pk_error *counters_init(struct counters *counters, const struct counter_options *options)
{
    counters->options = *options;
    TRY(find_cpus(counters));
    if (!is_allowed(counters, (struct perf_event_attr){.exclude_kernel = 1}))
        return refusal(errno, 2,
                       errno == EPERM ? "allow the call, as with: docker run --cap-add PERFMON"
                                      : "they need level 2 or less, root or CAP_PERFMON");
    counters->sees_kernel = is_allowed(counters, (struct perf_event_attr){0});
    counters->counts_losses = is_allowed(
        counters, (struct perf_event_attr){.exclude_kernel = 1, .read_format = FORMAT_LOST});
    describe_feeds(counters);
    return make_rings(counters);
}

void counters_deinit(struct counters *counters)
{
    for (size_t i = 0; i < counters->events.count; i++)
        close(counters->events.items[i].fd);
    unmap_rings(counters);
    ARRAY_DEINIT(&counters->events);
    pair_map_deinit(&counters->sampled_ids);
    ARRAY_DEINIT(&counters->rings);
    ARRAY_DEINIT(&counters->cpus);
}

/* Returns 0 or an errno. */
static int add_event(struct counters *counters, enum feed feed,
                     const struct perf_event_attr *attributes, const struct ring *ring, int target,
                     unsigned long flags)
{
    if (!ARRAY_RESERVE(&counters->events, counters->events.count + 1))
        return ENOMEM;
    int fd = perf_open(attributes, target, ring->cpu, flags);
    if (fd < 0)
        return errno;
    counters->events.items[counters->events.count++] = (struct counter){fd, feed};
    bool is_running =
        ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0 &&
        (counters->options.starts_at_exec || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0);
    return is_running ? 0 : errno;
}

/* For the event that was added last. Returns 0 or an errno. */
static int note_id(struct counters *counters, size_t index)
{
    uint64_t id;
    if (ioctl(counters->events.items[counters->events.count - 1].fd, PERF_EVENT_IOC_ID, &id) != 0)
        return errno;
    return pair_map_put(&counters->sampled_ids, id, 1, index + 1) ? 0 : ENOMEM;
}

/* A fault counts as the user's, so its stack is given where the time that it takes is hidden. */
static int add_faults(struct counters *counters, const struct ring *ring, int target,
                      unsigned long flags)
{
    struct perf_event_attr faults = counters->attributes[FEED_CLOCK];
    faults.config = PERF_COUNT_SW_PAGE_FAULTS;
    faults.sample_period = FAULTS_PER_SAMPLE;
    faults.sample_stack_user = MIN(faults.sample_stack_user, FAULT_STACK_COPY);
    return add_event(counters, FEED_CLOCK, &faults, ring, target, flags) ?: note_id(counters, 0);
}

bool counters_is_fault(const struct counters *counters, const struct perf_record *sample)
{
    return pair_map_get(&counters->sampled_ids, sample->sample.id, 1);
}

/* Returns 0 or an errno. */
static int add_sampled(struct counters *counters, size_t index, const struct ring *ring, int target,
                       unsigned long flags)
{
    const struct sampled_event *sampled = &counters->options.events[index];
    const struct perf_event_attr *own = &sampled->attributes;
    struct perf_event_attr attributes = counters->attributes[FEED_CLOCK];
    attributes.type = own->type;
    attributes.config = own->config;
    attributes.config1 = own->config1;
    attributes.config2 = own->config2;
    attributes.freq = own->freq;
    attributes.sample_period = own->sample_period;
    attributes.precise_ip = own->precise_ip;
    attributes.exclude_user = own->exclude_user;
    attributes.exclude_kernel |= own->exclude_kernel;
    attributes.exclude_callchain_kernel = own->exclude_callchain_kernel;
    if (sampled->copies_no_stack)
        attributes.sample_stack_user = 0;
    int errnum = add_event(counters, FEED_CLOCK, &attributes, ring, target, flags);
    if (errnum)
        return errnum;
    struct counter *added = &counters->events.items[counters->events.count - 1];
    added->sampled = sampled;
    if (sampled->filter)
        ioctl(added->fd, PERF_EVENT_IOC_SET_FILTER, sampled->filter);
    return note_id(counters, index);
}

bool counters_find_event(const struct counters *counters, const struct perf_record *sample,
                         size_t *out)
{
    *out = pair_map_get(&counters->sampled_ids, sample->sample.id, 1) - 1;
    return *out < counters->options.event_count;
}

uint64_t counters_read(const struct counters *counters, size_t event)
{
    uint64_t total = 0, value_and_lost[2];
    for (size_t i = 0; i < counters->events.count; i++) {
        const struct counter *counter = &counters->events.items[i];
        if (counter->sampled == &counters->options.events[event] &&
            read(counter->fd, value_and_lost, sizeof value_and_lost) > 0)
            total += value_and_lost[0];
    }
    return total;
}

/* Returns 0 or an errno. */
static int add_samples(struct counters *counters, const struct ring *ring, int target,
                       unsigned long flags)
{
    int errnum = 0;
    for (size_t i = 0; i < counters->options.event_count && !errnum; i++) {
        errnum = add_sampled(counters, i, ring, target, flags);
        /* Where cores are of several kinds, each has only its own events. */
        if (errnum == ENOENT)
            errnum = 0;
    }
    return errnum;
}

/* Rings are in the order of the feeds, so mappings are followed before there are samples. */
static int add_target(struct counters *counters, int target, unsigned long flags)
{
    int errnum = 0;
    for (size_t i = 0; i < counters->rings.count && !errnum; i++) {
        const struct ring *ring = &counters->rings.items[i];
        enum feed feed = (enum feed)(ring->layout - counters->layouts);
        if (feed == FEED_CLOCK && !counters->ring_sizes[FEED_TASKS])
            errnum = add_event(counters, FEED_TASKS, &counters->attributes[FEED_TASKS], ring,
                               target, flags);
        if (!errnum && feed == FEED_CLOCK && counters->options.events) {
            errnum = add_samples(counters, ring, target, flags);
            continue;
        }
        if (!errnum)
            errnum = add_event(counters, feed, &counters->attributes[feed], ring, target, flags);
        if (!errnum && feed == FEED_CLOCK && !counters->sees_kernel)
            errnum = add_faults(counters, ring, target, flags);
    }
    return errnum;
}

pk_error *counters_add_thread(struct counters *counters, pid_t tid)
{
    int errnum = add_target(counters, tid, 0);
    return errnum ? refusal(errnum, 2, "the process must be one that you may debug") : NULL;
}

pk_error *counters_add_system(struct counters *counters, int cgroup)
{
    int errnum = add_target(counters, cgroup, cgroup < 0 ? 0 : PERF_FLAG_PID_CGROUP);
    if (cgroup >= 0 && (errnum == EBADF || errnum == ENOENT))
        return error_new("not a cgroup that perf events can follow");
    return errnum ? refusal(errnum, 0, "-a needs level 0 or less, root or CAP_PERFMON") : NULL;
}

int64_t counters_fill_time(const struct counters *counters)
{
    size_t sample_size = counters->attributes[FEED_CLOCK].sample_stack_user;
    if (!sample_size)
        return INT64_MAX;
    return (int64_t)(counters->ring_sizes[FEED_CLOCK] / sample_size * counters->options.period);
}

void counters_stop(const struct counters *counters)
{
    for (size_t i = counters->events.count; i--;)
        ioctl(counters->events.items[i].fd, PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t counters_lost(const struct counters *counters, enum feed feed)
{
    uint64_t total = 0;
    for (size_t i = 0; counters->counts_losses && i < counters->events.count; i++) {
        const struct counter *event = &counters->events.items[i];
        uint64_t value_and_lost[2];
        if (event->feed == feed &&
            read(event->fd, value_and_lost, sizeof value_and_lost) == sizeof value_and_lost)
            total += value_and_lost[1];
    }
    return total;
}
