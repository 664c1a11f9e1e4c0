/* Polls each process, again after a sixteenth of the time for which nothing has changed. */
#include "sources/processes/probe/follower.h"

#include "base/cleanup.h"
#include "base/proc.h"
#include "base/thread.h"
#include "base/timestamp.h"
#include "record/command_line.h"
#include "record/perf/ring_reader.h"
#include "sources/processes/probe/reading.h"

#include <sys/eventfd.h>

enum {
    COMMAND_RETRY_NS = 50 * 1000, /* the kernel tells of an exec before the arguments are there */
    SHORTEST_GAP_NS = NS_PER_MS,
    LONGEST_GAP_NS = 50 * NS_PER_MS,
    GAP_PER_PROCESS_NS = 500 * 1000, /* so that many processes take no more time than a few */
    GAP_SHARE = 16,
    MOST_PIDFDS = 256,
    BUSY_ROUNDS = 8, /* with news only of threads, before it stops waking for each */
};

struct followed {
    uint32_t pid;
    uint32_t threads;
    int pidfd;
    bool is_polled; /* the kernel does not tell of it */
    bool with_children;
    bool was_running;   /* and has not been looked at yet */
    bool lacks_command; /* of the exec at `exec_time` */
    bool shows_status;  /* /proc gives 0 for the status of one that we may not debug */
    uint64_t birth;     /* 0 until it is read */
    uint64_t stack;     /* as in process_state, when its program was last told */
    int64_t exec_time;  /* 0 if it is polled */
    uint64_t peak;
    int64_t last_change;
    int64_t next_look;
};

static int64_t now(void)
{
    return clock_now(CLOCK_BOOTTIME);
}

/* It moves when one is added or removed. */
static struct followed *find(struct follower *follower, uint32_t pid)
{
    size_t index = pair_map_get(&follower->positions, pid, 1) - 1;
    bool is_there = index < follower->all.count && follower->all.items[index].pid == pid;
    return is_there ? &follower->all.items[index] : NULL;
}

static pk_error *add(struct follower *follower, struct followed process, struct fact fact)
{
    fact.kind = SEEN_PROCESS;
    fact.flags = (process.was_running ? PK_PROGRAM_WAS_RUNNING : 0) |
                 (process.is_polled ? PK_PROGRAM_MAY_HIDE : 0);
    process.pid = fact.pid;
    process.threads = 1;
    process.last_change = fact.time;
    process.next_look = process.is_polled ? 0 : fact.time + SHORTEST_GAP_NS;
    TRY_ALLOC(ARRAY_RESERVE(&follower->all, follower->all.count + 1));
    TRY_ALLOC(pair_map_put(&follower->positions, fact.pid, 1, follower->all.count + 1));
    process.pidfd = follower->all.count < MOST_PIDFDS ? process_open(fact.pid) : -1;
    follower->all.items[follower->all.count++] = process;
    return fact_add(&follower->found, fact);
}

/* `state` is NULL if it has been collected already. */
static pk_error *end(struct follower *follower, struct followed *process, struct fact fact,
                     const struct process_state *state)
{
    fact.kind = SEEN_END;
    fact.pid = process->pid;
    fact.since = process->exec_time;
    fact.status = process_read_status(process->pidfd);
    if (fact.status == STATUS_NOT_KNOWN && state && (process->shows_status || state->status))
        fact.status = state->status;
    close_descriptor(&process->pidfd);
    *process = follower->all.items[--follower->all.count];
    pk_error *error = fact_add(&follower->found, fact);
    TRY(error);
    TRY_ALLOC(pair_map_put(&follower->positions, process->pid, 1,
                           (size_t)(process - follower->all.items) + 1));
    return NULL;
}

/* False if it is gone, even if another has its pid. */
static bool read_state(struct follower *follower, struct followed *process,
                       struct process_state *out)
{
    if (!process_read_state(&follower->text, process->pid, out))
        return false;
    process->birth = process->birth ?: out->birth;
    return process->birth == out->birth;
}

static void poll_from_now(struct followed *process)
{
    process->is_polled = true;
    process->lacks_command = false;
    process->exec_time = process->next_look = 0;
}

/* Its parent is about to collect it, so what vanishes first is read first. */
static pk_error *follow_exit(struct follower *follower, struct followed *process, int64_t time)
{
    struct fact fact = {.time = time, .cpu_ns = process_read_cpu_time(process->pid)};
    struct process_state state;
    bool is_there = read_state(follower, process, &state);
    /* The kernel also lets go of a process that executes a set-uid program. */
    if (is_there && !state.is_exiting) {
        poll_from_now(process);
        return NULL;
    }
    uint64_t whole =
        is_there && state.has_ended ? process_read_cpu_time(process->pid) : PK_NOT_KNOWN;
    fact.may_be_running = whole == PK_NOT_KNOWN;
    fact.cpu_ns = fact.may_be_running ? fact.cpu_ns : whole;
    fact.peak_rss =
        is_there && state.stack ? process_read_peak(&follower->text, process->pid) : PK_NOT_KNOWN;
    return end(follower, process, fact, is_there ? &state : NULL);
}

static pk_error *follow(struct follower *follower, const struct task_record *record)
{
    for (size_t i = 0; record->type == PERF_RECORD_LOST && i < follower->all.count; i++)
        poll_from_now(&follower->all.items[i]);
    struct followed *process = find(follower, record->pid);
    struct fact fact = {.pid = record->pid, .time = record->time};
    if (record->type == PERF_RECORD_FORK && record->pid != record->parent_pid) {
        fact.ppid = record->parent_pid;
        fact.parent_tid = record->parent_tid;
        return process ? NULL
                       : add(follower,
                             (struct followed){.with_children = true, .shows_status = true}, fact);
    }
    if (!process || process->is_polled)
        return NULL;
    if (record->type == PERF_RECORD_FORK)
        process->threads++;
    if (record->type == PERF_RECORD_EXIT && !--process->threads)
        return follow_exit(follower, process, record->time);
    if (record->type != PERF_RECORD_COMM)
        return NULL;
    process->exec_time = process->last_change = process->next_look = record->time;
    process->lacks_command = true;
    process->peak = 0;
    fact.kind = SEEN_EXEC;
    memcpy(fact.name, record->name, sizeof fact.name);
    return fact_add(&follower->found, fact);
}

static pk_error *find_children(struct follower *follower, uint32_t pid, bool were_running)
{
    TRY(procfs_threads(pid, &follower->threads));
    for (size_t i = 0; i < follower->threads.count; i++) {
        struct fact fact = {.time = now(), .ppid = pid, .parent_tid = follower->threads.items[i]};
        char *list = proc_read(&follower->text, "/proc/%u/task/%u/children", pid, fact.parent_tid);
        while ((fact.pid = (uint32_t)strtoul(list, &list, 10))) {
            /* One that has ended stays in the list until it is collected. */
            struct process_state state;
            AUTO_BUFFER struct buffer text = {0};
            if (find(follower, fact.pid) || !process_read_state(&text, fact.pid, &state) ||
                state.birth + 1 == pair_map_get(&follower->positions, fact.pid, 2))
                continue;
            struct followed child = {
                .is_polled = true, .with_children = true, .was_running = were_running};
            TRY(add(follower, child, fact));
            find(follower, pid)->last_change = fact.time;
        }
    }
    return NULL;
}

static pk_error *notice_program(struct follower *follower, struct followed *process,
                                const struct process_state *state)
{
    struct fact fact = {.kind = SEEN_PROGRAM, .pid = process->pid};
    uint64_t stack = state->stack | 1;
    if ((state->is_forked && !process->was_running) || stack == process->stack)
        return NULL;
    TRY(command_of_process(&follower->text, process->pid, &fact.command));
    if (!fact.command && (process->stack || !state->is_exiting))
        return NULL;
    process->stack = stack;
    process->shows_status = state->stack != 0;
    process->peak = 0;
    process->last_change = fact.time = now();
    memcpy(fact.name, state->name, sizeof fact.name);
    return fact_add(&follower->found, fact);
}

static pk_error *measure(struct follower *follower, struct followed *process)
{
    struct fact fact = {.kind = SEEN_USAGE,
                        .pid = process->pid,
                        .flags = process->is_polled ? PK_PROGRAM_MAY_HIDE : 0,
                        .since = process->exec_time,
                        .cpu_ns = process_read_cpu_time(process->pid),
                        .peak_rss = process_read_peak(&follower->text, process->pid)};
    fact.time = now();
    int64_t gap = MIN((fact.time - process->last_change) / GAP_SHARE, LONGEST_GAP_NS);
    /* One that grows quickly is watched closely, since its peak goes with its memory. */
    if (fact.peak_rss != PK_NOT_KNOWN) {
        gap = fact.peak_rss > process->peak + process->peak / GAP_SHARE ? 0 : gap;
        process->peak = fact.peak_rss;
    }
    int64_t least = MAX(SHORTEST_GAP_NS, (int64_t)follower->all.count * GAP_PER_PROCESS_NS);
    process->next_look = fact.time + MAX(gap, least);
    return fact_add(&follower->found, fact);
}

static pk_error *poll_process(struct follower *follower, struct followed *process)
{
    struct process_state state = {0};
    uint32_t pid = process->pid;
    bool is_there = read_state(follower, process, &state), was_running = process->was_running;
    if (!is_there && !state.birth && process_exists(pid))
        return measure(follower, process);
    TRY(is_there ? notice_program(follower, process, &state) : NULL);
    if (!is_there || state.has_ended) {
        TRY_ALLOC(pair_map_put(&follower->positions, pid, 2, process->birth + 1));
        struct fact fact = {.time = now(),
                            .cpu_ns = is_there ? process_read_cpu_time(pid) : PK_NOT_KNOWN,
                            .peak_rss = PK_NOT_KNOWN};
        return end(follower, process, fact, is_there ? &state : NULL);
    }
    process->was_running = false;
    TRY(process->with_children ? find_children(follower, pid, was_running) : NULL);
    return measure(follower, find(follower, pid));
}

static pk_error *look(struct follower *follower, struct followed *process)
{
    if (process->is_polled)
        return poll_process(follower, process);
    if (!process->lacks_command)
        return measure(follower, process);
    struct fact fact = {.kind = SEEN_COMMAND, .pid = process->pid, .since = process->exec_time};
    TRY(command_of_process(&follower->text, process->pid, &fact.command));
    fact.time = now();
    process->lacks_command = !fact.command && fact.time - fact.since < NS_PER_SECOND;
    process->next_look =
        fact.time + (fact.command ? SHORTEST_GAP_NS
                                  : MAX(COMMAND_RETRY_NS, (fact.time - fact.since) / GAP_SHARE));
    return fact.command ? fact_add(&follower->found, fact) : NULL;
}

static pk_error *make_round(struct follower *follower, bool is_last, int64_t *next_round)
{
    TRY(task_rings_read(&follower->tasks));
    for (size_t i = 0; i < follower->tasks.records.count; i++)
        TRY(follow(follower, &follower->tasks.records.items[i]));
    int64_t time = now();
    *next_round = time + 2 * (int64_t)LONGEST_GAP_NS;
    for (size_t i = 0; i < follower->all.count;) {
        uint32_t pid = follower->all.items[i].pid;
        if (is_last || follower->all.items[i].next_look <= time)
            TRY(look(follower, &follower->all.items[i]));
        if (i < follower->all.count && follower->all.items[i].pid == pid) {
            *next_round = MIN(*next_round, follower->all.items[i].next_look);
            i++;
        }
    }
    return NULL;
}

static void *run(void *context)
{
    struct follower *follower = context;
    thread_ask_for_promptness();
    struct pollfd *end_signal = follower->descriptors.items;
    for (unsigned busy = 0;;) {
        int64_t start = now(), next_round = 0;
        pk_error *error = make_round(follower, end_signal->revents, &next_round);
        busy = follower->tasks.records.count ? busy + 1 : 0;
        for (size_t i = 0; i < follower->found.count; i++)
            busy = follower->found.items[i].kind == SEEN_USAGE ? busy : 0;
        pthread_mutex_lock(&follower->lock);
        follower->error = error ?: facts_move(&follower->ready, &follower->found);
        bool has_failed = follower->error != NULL;
        follower->settled = start;
        pthread_mutex_unlock(&follower->lock);
        if (has_failed || end_signal->revents)
            return NULL;
        bool naps = busy > BUSY_ROUNDS;
        struct timespec rest = {0, naps ? SHORTEST_GAP_NS : MAX(next_round - now(), 0)};
        ppoll(end_signal, naps ? 1 : follower->descriptors.count, &rest, NULL);
    }
}

pk_error *follower_add_command(struct follower *follower, pid_t pid)
{
    task_rings_follow(&follower->tasks, pid);
    bool is_polled = !follower->tasks.rings.count;
    return add(
        follower,
        (struct followed){.is_polled = is_polled, .with_children = true, .shows_status = true},
        (struct fact){.pid = (uint32_t)pid, .time = now(), .ppid = (uint32_t)getpid()});
}

pk_error *follower_add_running(struct follower *follower, uint32_t pid, bool with_children)
{
    struct process_state state;
    if (find(follower, pid) || !process_read_state(&follower->text, pid, &state))
        return NULL;
    return add(
        follower,
        (struct followed){.is_polled = true, .with_children = with_children, .was_running = true},
        (struct fact){.pid = pid, .time = now(), .ppid = state.ppid});
}

pk_error *follower_start(struct follower *follower)
{
    size_t count = follower->tasks.rings.count;
    TRY_ALLOC(ARRAY_RESERVE(&follower->descriptors, count + 1));
    int end_signal = eventfd(0, EFD_CLOEXEC);
    for (size_t i = 0; i <= count; i++)
        follower->descriptors.items[follower->descriptors.count++] = (struct pollfd){
            .fd = i ? follower->tasks.rings.items[i - 1].fd : end_signal, .events = POLLIN};
    pthread_mutex_init(&follower->lock, NULL);
    if (end_signal < 0)
        return NULL;
    pk_error *error = start_quiet_thread(&follower->thread, run, follower);
    follower->is_running = follower->had_thread = !error;
    error_destroy(error);
    return NULL;
}

void follower_stop(struct follower *follower)
{
    if (!follower->is_running)
        return;
    eventfd_write(follower->descriptors.items[0].fd, 1);
    pthread_join(follower->thread, NULL);
    follower->is_running = false;
}

void follower_deinit(struct follower *follower)
{
    follower_stop(follower);
    if (follower->descriptors.count)
        close_descriptor(&follower->descriptors.items[0].fd);
    for (size_t i = 0; i < follower->all.count; i++)
        close_descriptor(&follower->all.items[i].pidfd);
    task_rings_deinit(&follower->tasks);
    ARRAY_DEINIT(&follower->descriptors);
    ARRAY_DEINIT(&follower->all);
    ARRAY_DEINIT(&follower->threads);
    pair_map_deinit(&follower->positions);
    fact_list_deinit(&follower->found);
    fact_list_deinit(&follower->ready);
    buffer_deinit(&follower->text);
    error_destroy(follower->error);
}

pk_error *follower_take(struct follower *follower, fact_list *out, int64_t *settled)
{
    if (!follower->had_thread) {
        *settled = now();
        TRY(make_round(follower, true, &(int64_t){0}));
        return facts_move(out, &follower->found);
    }
    pthread_mutex_lock(&follower->lock);
    pk_error *error = TAKE_POINTER(follower->error) ?: facts_move(out, &follower->ready);
    *settled = follower->settled;
    pthread_mutex_unlock(&follower->lock);
    return error;
}
