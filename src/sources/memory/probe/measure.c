/* Measures a process. It reads the costly list of regions only if the cheap totals changed. */
#include "sources/memory/probe/measure.h"

#include "base/cleanup.h"
#include "base/map.h"
#include "base/proc.h"
#include "base/timestamp.h"
#include "record/perf/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    FORKED_WITHOUT_EXEC = 0x40, /* the kernel's PF_FORKNOEXEC */
    /* A peak is new if it is above the last by this much, and by one part in so many. */
    LEAST_RISE = 256 << 10,
    LEAST_RISE_PARTS = 50,
};

void event_batch_deinit(struct event_batch *batch)
{
    ARRAY_DEINIT(&batch->events);
    buffer_deinit(&batch->payloads);
}

void measured_process_deinit(struct measured_process *process)
{
    regions_deinit(&process->regions);
}

bool process_read_stat(uint32_t pid, struct process_stat *out)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *fields = strrchr(proc_read(&text, "/proc/%u/stat", pid), ')');
    unsigned flags;
    /* NOLINTNEXTLINE(cert-err34-c): the kernel's numbers fit */
    if (!fields || sscanf(fields, ") %c %u %*d %*d %*d %*d %u %" SCNu64 " %*u %" SCNu64,
                          &out->state, &out->parent, &flags, &out->faults[0], &out->faults[1]) != 5)
        return false;
    out->is_fork = flags & FORKED_WITHOUT_EXEC;
    return true;
}

/* Each event gets a nanosecond of its own, so that their order holds. `text` may be NULL. */
static pk_error *queue(struct event_batch *out, struct measured_process *process,
                       enum pk_memory_event id, struct bytes fixed, const char *text)
{
    size_t text_size = text ? strlen(text) + 1 : 0;
    struct queued_event event = {.id = id,
                                 .time = ++process->last_time,
                                 .pid = process->own_pid,
                                 .payload_size = fixed.size + text_size};
    memcpy(event.name, process->name, sizeof event.name);
    buffer_append(&out->payloads, fixed.data, fixed.size);
    buffer_append(&out->payloads, text, text_size);
    TRY(buffer_check(&out->payloads));
    TRY_ALLOC(ARRAY_PUSH(&out->events, event));
    return NULL;
}

static void set_time(struct measured_process *process)
{
    process->last_time = MAX(process->last_time, clock_now(CLOCK_BOOTTIME));
}

static pk_error *end(struct measured_process *process, struct event_batch *out)
{
    process->has_ended = true;
    regions_deinit(&process->regions);
    if (!process->last_time)
        return NULL;
    set_time(process);
    return queue(out, process, PK_MEMORY_END, (struct bytes){0}, NULL);
}

static void runs_deinit(page_runs *runs)
{
    ARRAY_DEINIT(runs);
}

static pk_error *queue_region(struct event_batch *out, struct measured_process *process,
                              const struct measured_region *region, int pagemap)
{
    CLEANUP(runs_deinit) page_runs runs = {0};
    TRY(region_read_pages(&region->fields, pagemap, &runs));
    TRY(queue(out, process, PK_MEMORY_REGION, MAP_KEY(region->fields), region->path));
    for (size_t i = 0; i < runs.count; i++)
        TRY(queue(out, process, PK_MEMORY_PAGES, MAP_KEY(runs.items[i]), NULL));
    return NULL;
}

static pk_error *queue_changes(struct event_batch *out, struct measured_process *process,
                               const struct measured_regions *now, uint32_t tid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/pagemap", tid);
    AUTO_CLOSE int pagemap = open(path, O_RDONLY | O_CLOEXEC);
    const struct measured_regions *before = &process->regions;
    for (size_t i = 0, j = 0; i < before->list.count || j < now->list.count;) {
        const struct measured_region *old = i < before->list.count ? &before->list.items[i] : NULL;
        const struct measured_region *new = j < now->list.count ? &now->list.items[j] : NULL;
        if (!new || (old && old->fields.address < new->fields.address)) {
            struct pk_memory_region gone = {.address = before->list.items[i++].fields.address};
            TRY(queue(out, process, PK_MEMORY_REGION, MAP_KEY(gone), ""));
            continue;
        }
        if (!old || memcmp(&old->fields, &new->fields, sizeof new->fields) != 0 ||
            strcmp(old->path, new->path) != 0)
            TRY(queue_region(out, process, new, pagemap));
        i += old && old->fields.address == new->fields.address;
        j++;
    }
    return NULL;
}

static bool has_memory(const char *status)
{
    return strstr(status, "\nVmRSS:");
}

/* Once its first thread has ended, a process's memory is found under the others. */
static pk_error *find_thread(uint32_t pid, struct buffer *text, const char **status, uint32_t *tid)
{
    thread_list threads = {0};
    pk_error *error = procfs_threads(pid, &threads);
    for (size_t i = 0; i < threads.count && !has_memory(*status); i++)
        *status = proc_read(text, "/proc/%u/status", *tid = threads.items[i]);
    ARRAY_DEINIT(&threads);
    return error;
}

static void read_identity(struct measured_process *process, const char *status)
{
    const char *name = strchr(status, '\t');
    memset(process->name, 0, sizeof process->name);
    if (name)
        memcpy(process->name, name + 1, MIN(strcspn(name + 1, "\n"), sizeof process->name - 1));
    process->own_pid = (uint32_t)proc_number(status, "\nNSpid:", 10) ?: process->pid;
}

/* *is_gone: it ended during the reading, which is then worth nothing. */
static pk_error *follow_regions(struct measured_process *process, uint32_t tid,
                                struct event_batch *out, bool *is_gone)
{
    CLEANUP(regions_deinit) struct measured_regions now = {0};
    AUTO_BUFFER struct buffer text = {0};
    int failure;
    TRY(regions_read(&now, tid, &failure));
    if ((*is_gone = !has_memory(proc_read(&text, "/proc/%u/status", tid))))
        return NULL;
    set_time(process);
    if (failure && !process->is_unreadable)
        TRY(queue(out, process, 0, (struct bytes){0}, strerror(failure)));
    process->is_unreadable = failure;
    if (failure)
        regions_deinit(&now);
    TRY(queue_changes(out, process, &now, tid));
    regions_deinit(&process->regions);
    process->regions = now;
    now = (struct measured_regions){0};
    return NULL;
}

static pk_error *count_faults(struct measured_process *process, struct event_batch *out)
{
    struct process_stat stat;
    if (!process_read_stat(process->pid, &stat))
        return NULL;
    for (uint8_t is_major = 0; is_major < 2; is_major++) {
        uint64_t count = stat.faults[is_major] - process->faults[is_major];
        struct pk_memory_fault fault = {.count = count,
                                        .bytes = count * (uint64_t)getpagesize(),
                                        .duration_ns = PK_FAULT_UNKNOWN_DURATION,
                                        .is_major = is_major};
        if (stat.faults[is_major] > process->faults[is_major] && !process->was_running)
            TRY(queue(out, process, PK_MEMORY_FAULT, MAP_KEY(fault), ""));
        process->faults[is_major] = stat.faults[is_major];
    }
    process->was_running = false;
    return NULL;
}

pk_error *process_measure(struct measured_process *process, enum measuring measuring,
                          struct event_batch *out)
{
    AUTO_BUFFER struct buffer text = {0};
    uint32_t tid = process->pid;
    const char *status = proc_read(&text, "/proc/%u/status", tid);
    if (*status)
        read_identity(process, status);
    if (!has_memory(status))
        TRY(find_thread(process->pid, &text, &status, &tid));
    if (!has_memory(status))
        return end(process, out);
    uint64_t rss = proc_bytes(status, "\nVmRSS:");
    if (measuring == MEASURE_IF_PEAK &&
        rss < process->highest + MAX(LEAST_RISE, process->highest / LEAST_RISE_PARTS))
        return NULL;

    uint64_t sizes[] = {rss, proc_bytes(status, "\nRssAnon:"), proc_bytes(status, "\nVmSize:"),
                        proc_bytes(status, "\nVmPTE:")};
    bool is_gone = false;
    if (!process->is_brief &&
        (measuring != MEASURE_NOW || memcmp(sizes, process->sizes, sizeof sizes) != 0))
        TRY(follow_regions(process, tid, out, &is_gone));
    else
        set_time(process);
    if (is_gone)
        return NULL;
    memcpy(process->sizes, sizes, sizeof sizes);
    struct pk_memory_measurement measurement = {.rss = process->regions.rss ?: rss,
                                                .pss = process->regions.pss,
                                                .swap = proc_bytes(status, "\nVmSwap:"),
                                                .peak_rss = proc_bytes(status, "\nVmHWM:")};
    process->highest = MAX(process->highest, measurement.rss);
    TRY(process->counts_faults ? count_faults(process, out) : NULL);
    TRY(queue(out, process, PK_MEMORY_MEASUREMENT, MAP_KEY(measurement), NULL));
    return measuring == MEASURE_LAST ? end(process, out) : NULL;
}
