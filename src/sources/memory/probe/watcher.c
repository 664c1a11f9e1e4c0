/* Measures processes at a pace that follows the cost, since that locks their mappings. */
#include "sources/memory/probe/watcher.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/thread.h"
#include "base/timestamp.h"
#include "wire/atomic.h"

#include <linux/kcmp.h>

#define SHORTEST_REST (10 * NS_PER_MS)
#define BRIEF_REST (80 * NS_PER_MS) /* beside a service, which must not notice */
#define LONGEST_REST (250 * NS_PER_MS)

enum {
    REST_PER_WORK = 40,
    BRIEF_ROUNDS_PER_LOOK = 10,
    AGE_PER_REST = 100,
    MOST_ANCESTORS = 256,
    LONGEST_PID_LIST = 64 << 20,
};

/* The values of `known`. */
enum {
    STRANGER = 1,
    NEWBORN,
    FIRST_PLACE
};

static struct measured_process *find(const struct watcher *watcher, uint32_t pid)
{
    uint64_t value = pair_map_get(&watcher->known, pid, 0);
    return value >= FIRST_PLACE ? &watcher->processes.items[value - FIRST_PLACE] : NULL;
}

/* The recorder adopts a command's orphans, so they stay its descendants. */
static bool is_recorded(const struct watcher *watcher, uint32_t pid)
{
    const struct probe_target *target = watcher->target;
    uint32_t self = (uint32_t)getpid();
    if (pid == self || (!target->command && !target->pid_count))
        return pid != self;
    struct process_stat stat = {.parent = pid};
    for (int step = 0; step < MOST_ANCESTORS && (pid = stat.parent); step++) {
        if (pid == self || find(watcher, pid))
            return pid != self || target->command;
        for (size_t i = 0; i < target->pid_count; i++) {
            if (target->pids[i] == pid)
                return true;
        }
        if (!watcher->takes_children || pair_map_get(&watcher->known, pid, 0) == STRANGER ||
            !process_read_stat(pid, &stat))
            break;
    }
    return false;
}

static pk_error *adopt(struct watcher *watcher, uint32_t pid)
{
    struct measured_process process = {.pid = pid,
                                       .counts_faults = watcher->counts_faults,
                                       .is_brief = watcher->is_brief,
                                       .was_running = !watcher->command && !watcher->rounds};
    TRY_ALLOC(ARRAY_PUSH(&watcher->processes, process) &&
              pair_map_put(&watcher->known, pid, 0, FIRST_PLACE + watcher->processes.count - 1));
    return NULL;
}

/* A new fork may be about to execute a program, and the child of a vfork has its parent's memory.
 */
static bool has_no_memory_of_its_own(const struct watcher *watcher, uint32_t pid, bool is_new)
{
    struct process_stat stat;
    return process_read_stat(pid, &stat) && stat.is_fork &&
           (is_new || pid == watcher->command ||
            syscall(SYS_kcmp, pid, stat.parent, KCMP_VM, 0, 0) == 0);
}

static pk_error *consider(struct watcher *watcher, uint32_t pid, bool waits_for_forks)
{
    uint64_t value = pair_map_get(&watcher->known, pid, 0);
    if (value && value != NEWBORN)
        return NULL;
    if (!value && !is_recorded(watcher, pid)) {
        TRY_ALLOC(pair_map_put(&watcher->known, pid, 0, STRANGER));
        return NULL;
    }
    if (waits_for_forks && has_no_memory_of_its_own(watcher, pid, !value)) {
        TRY_ALLOC(pair_map_put(&watcher->known, pid, 0, NEWBORN));
        return NULL;
    }
    return adopt(watcher, pid);
}

static pk_error *note_present(struct watcher *watcher, uint32_t pid, struct pair_map *present)
{
    if (!pid)
        return NULL;
    TRY(consider(watcher, pid, watcher->command || watcher->rounds));
    TRY_ALLOC(pair_map_put(present, pid, 0, pair_map_get(&watcher->known, pid, 0)));
    return NULL;
}

/* A cgroup may go away at any moment. */
static pk_error *look_in_cgroup(struct watcher *watcher, const char *path, struct pair_map *present)
{
    AUTO_BUFFER struct buffer name = {0}, text = {0};
    buffer_printf(&name, "%s/cgroup.procs", path);
    error_destroy(file_read(buffer_string(&name), LONGEST_PID_LIST, &text));
    for (char *at = (char *)buffer_string(&text); *at; at += *at != 0)
        TRY(note_present(watcher, (uint32_t)strtoul(at, &at, 10), present));
    AUTO_FOLDER DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        buffer_clear(&name);
        buffer_printf(&name, "%s/%s", path, entry->d_name);
        if (entry->d_type == DT_DIR && entry->d_name[strspn(entry->d_name, ".")])
            TRY(look_in_cgroup(watcher, buffer_string(&name), present));
    }
    return NULL;
}

/* Sets each pid that is in use in `present`. */
static pk_error *look_for_processes(struct watcher *watcher, struct pair_map *present)
{
    if (watcher->cgroup)
        return look_in_cgroup(watcher, watcher->cgroup, present);
    AUTO_FOLDER DIR *folder = opendir("/proc");
    if (!folder)
        return error_errno(errno, "--memory: /proc");
    for (const struct dirent *entry; (entry = readdir(folder));)
        TRY(note_present(watcher, (uint32_t)strtoul(entry->d_name, NULL, 10), present));
    return NULL;
}

static pk_error *publish(struct watcher *watcher)
{
    struct event_batch *made = &watcher->made, *ready = &watcher->ready;
    bool has_room = true;
    pthread_mutex_lock(&watcher->lock);
    for (size_t i = 0; i < made->events.count && has_room; i++)
        has_room = ARRAY_PUSH(&ready->events, made->events.items[i]);
    buffer_append(&ready->payloads, made->payloads.data, made->payloads.size);
    pthread_mutex_unlock(&watcher->lock);
    made->events.count = 0;
    buffer_clear(&made->payloads);
    return has_room ? NULL : error_no_memory();
}

static pk_error *measure(struct watcher *watcher, struct measured_process *process,
                         enum measuring measuring)
{
    return process->has_ended ? NULL : process_measure(process, measuring, &watcher->made);
}

/* NULL if it is in another pid namespace, and has not been measured yet. */
static struct measured_process *find_by_own_pid(const struct watcher *watcher, uint32_t pid)
{
    for (size_t i = watcher->processes.count; i--;) {
        struct measured_process *process = &watcher->processes.items[i];
        if ((process->own_pid ?: process->pid) == pid && !process->has_ended)
            return process;
    }
    return NULL;
}

/* With none to serve, it waits for one for at most that long, and leaves it for the next call. */
static pk_error *serve_requests(struct watcher *watcher, int64_t longest_ns)
{
    struct pk_requests *queue = &watcher->requests->queue;
    pk_requests_beat(queue);
    for (int served = 0; served < PK_REQUESTS; served++) {
        int index = pk_requests_take(queue, served ? 0 : longest_ns);
        if (index < 0)
            break;
        struct pk_measure_request request = watcher->requests->asked[index];
        TRY(consider(watcher, request.pid, false));
        struct measured_process *process = find_by_own_pid(watcher, request.pid);
        if (process)
            TRY(measure(watcher, process, request.is_last ? MEASURE_LAST : MEASURE_IF_PEAK));
        pk_request_answer(&queue->states[index], true);
    }
    return NULL;
}

/* A pid that is not in use may come back as another process. */
static pk_error *forget_absent(struct watcher *watcher, struct pair_map *present, size_t listed)
{
    size_t kept = 0;
    bool has_room = true;
    for (size_t i = 0; i < watcher->processes.count; i++) {
        struct measured_process *process = &watcher->processes.items[i];
        if (i < listed && process->has_ended && !pair_map_get(present, process->pid, 0))
            continue;
        has_room &= pair_map_put(present, process->pid, 0, FIRST_PLACE + kept);
        watcher->processes.items[kept++] = *process;
    }
    watcher->processes.count = kept;
    struct pair_map old = watcher->known;
    watcher->known = *present;
    *present = old;
    return has_room ? NULL : error_no_memory();
}

static pk_error *measure_all(struct watcher *watcher)
{
    CLEANUP(pair_map_deinit) struct pair_map present = {0};
    /* The search costs far more than totals do, and what is soon over has not grown for long. */
    bool looks = !watcher->is_brief || !watcher->processes.count ||
                 watcher->rounds % BRIEF_ROUNDS_PER_LOOK == 0;
    TRY(looks ? look_for_processes(watcher, &present) : NULL);
    watcher->rounds++;
    size_t listed = watcher->processes.count;
    for (size_t i = 0; i < listed; i++) {
        TRY(measure(watcher, &watcher->processes.items[i], MEASURE_NOW));
        TRY(serve_requests(watcher, 0));
    }
    return looks ? forget_absent(watcher, &present, listed) : NULL;
}

static pk_error *watch(struct watcher *watcher)
{
    int64_t start = clock_now(CLOCK_MONOTONIC),
            due = start + (watcher->command ? SHORTEST_REST : 0);
    for (;;) {
        bool is_last = LOAD(&watcher->should_stop);
        if (is_last || clock_now(CLOCK_MONOTONIC) >= due) {
            int64_t used = clock_now(CLOCK_THREAD_CPUTIME_ID);
            TRY(measure_all(watcher));
            used = clock_now(CLOCK_THREAD_CPUTIME_ID) - used;
            int64_t now = clock_now(CLOCK_MONOTONIC);
            int64_t rest = MIN(MAX((now - start) / AGE_PER_REST, SHORTEST_REST), LONGEST_REST);
            rest = watcher->is_brief && !watcher->command ? MAX(rest, BRIEF_REST) : rest;
            due = now + MAX(rest, used * REST_PER_WORK);
        }
        TRY(publish(watcher));
        if (is_last)
            return NULL;
        int64_t left = LOAD(&watcher->should_stop) ? 0 : due - clock_now(CLOCK_MONOTONIC);
        TRY(serve_requests(watcher, MIN(MAX(left, 0), LONGEST_REST)));
    }
}

static void *run(void *context)
{
    struct watcher *watcher = context;
    pk_error *error = watch(watcher);
    STORE(&watcher->requests->queue.status, PK_REQUESTS_CLOSED);
    pthread_mutex_lock(&watcher->lock);
    watcher->error = error;
    pthread_mutex_unlock(&watcher->lock);
    return NULL;
}

pk_error *watcher_start(struct watcher *watcher)
{
    STORE(&watcher->requests->queue.status, PK_REQUESTS_OPEN);
    TRY(start_quiet_thread(&watcher->thread, run, watcher));
    watcher->is_running = true;
    return NULL;
}

void watcher_stop(struct watcher *watcher)
{
    if (!watcher->is_running)
        return;
    STORE(&watcher->should_stop, true);
    pk_futex_ring(&watcher->requests->queue.doorbell);
    pthread_join(watcher->thread, NULL);
    watcher->is_running = false;
}

void watcher_deinit(struct watcher *watcher)
{
    watcher_stop(watcher);
    for (size_t i = 0; i < watcher->processes.count; i++)
        measured_process_deinit(&watcher->processes.items[i]);
    ARRAY_DEINIT(&watcher->processes);
    pair_map_deinit(&watcher->known);
    event_batch_deinit(&watcher->made);
    event_batch_deinit(&watcher->ready);
    error_destroy(watcher->error);
}

pk_error *watcher_take(struct watcher *watcher, struct event_batch *out)
{
    pthread_mutex_lock(&watcher->lock);
    struct event_batch taken = watcher->ready;
    watcher->ready = *out;
    *out = taken;
    pk_error *error = TAKE_POINTER(watcher->error);
    pthread_mutex_unlock(&watcher->lock);
    return error ?: buffer_check(&out->payloads);
}
