/* A file that cannot be read, as when its process has just ended, reads as empty. */
#include "record/perf/procfs.h"

#include "base/file.h"
#include "base/proc.h"
#include "base/timestamp.h"
#include "wire/maps.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/uio.h>

#define KERNEL_START (UINT64_C(1) << 63)

enum {
    PATH_ROOM = 64,
    MOST_LISTINGS = 8, /* of a process whose threads keep starting threads */
};

pk_error *procfs_threads(uint32_t pid, thread_list *out)
{
    char path[PATH_ROOM];
    snprintf(path, sizeof path, "/proc/%u/task", pid);
    out->count = 0;
    AUTO_FOLDER DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        uint32_t tid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        TRY_ALLOC(!tid || ARRAY_PUSH(out, tid));
    }
    return NULL;
}

bool procfs_is_blocked(uint32_t pid, uint32_t tid)
{
    char state = proc_thread_state(pid, tid);
    return state && !strchr("RZX", state);
}

pk_error *procfs_each_thread(uint32_t pid,
                             pk_error *(*visit)(void *context, uint32_t pid, uint32_t tid),
                             void *context)
{
    AUTO_ARRAY thread_list threads = {0};
    AUTO_MAP struct map seen = {0};
    bool has_new = true;
    for (int listing = 0; has_new && listing < MOST_LISTINGS; listing++) {
        has_new = false;
        TRY(procfs_threads(pid, &threads));
        for (size_t i = 0; i < threads.count; i++) {
            uint32_t tid = threads.items[i];
            if (map_get(&seen, MAP_KEY(tid)))
                continue;
            TRY_ALLOC(map_put(&seen, MAP_KEY(tid), &seen));
            has_new = true;
            pk_error *error = visit(context, pid, tid);
            if (error && error->errnum != ESRCH)
                return error_prefix(error, "process %u", pid);
            error_destroy(error);
        }
    }
    return NULL;
}

pk_error *procfs_describe(struct perf_tasks *tasks, struct perf_process *process)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_ARRAY thread_list threads = {0};
    struct perf_thread *thread;
    uint32_t pid = process->pid, last = pid;
    process->is_known = true;
    TRY(procfs_threads(pid, &threads));
    for (size_t i = 0; i < threads.count; i++) {
        last = threads.items[i];
        char *name = proc_read(&text, "/proc/%u/task/%u/comm", pid, last);
        if (!*name)
            continue;
        name[strlen(name) - 1] = 0;
        struct perf_record record = {PERF_RECORD_COMM, .pid = pid, .tid = last, .name = name};
        TRY(perf_tasks_follow(tasks, &record, &thread));
    }
    /* A main thread that has ended lists nothing, and any other's id names the same memory. */
    CLEANUP(pk_maps_close) struct pk_mapping mapping;
    bool has_line = pk_maps_open_process(&mapping, (int)pid) && pk_maps_next(&mapping);
    if (!has_line) {
        pk_maps_close(&mapping);
        has_line = pk_maps_open_process(&mapping, (int)last) && pk_maps_next(&mapping);
    }
    for (; has_line; has_line = pk_maps_next(&mapping)) {
        struct perf_record record = {PERF_RECORD_MMAP2, .pid = pid, .tid = last,
                                     .mapping = {.start = mapping.start,
                                                 .size = mapping.end - mapping.start,
                                                 .offset = mapping.offset,
                                                 .inode = mapping.inode,
                                                 .path = mapping.path,
                                                 .is_code = true}};
        if (mapping.protection & PROT_EXEC)
            TRY(perf_tasks_follow(tasks, &record, &thread));
        else if (!process->program.image && !mapping.offset && mapping.path[0] == '/')
            TRY(perf_tasks_note_program(tasks, process, &record));
    }
    return NULL;
}

static pk_error *add_kernel_part(struct perf_tasks *tasks, const char *path, uint64_t start,
                                 uint64_t size)
{
    struct perf_record record = {PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
                                 .mapping = {start, size, .path = path, .is_code = true}};
    return perf_tasks_follow(tasks, &record, &(struct perf_thread *){0});
}

pk_error *procfs_describe_kernel(struct perf_tasks *tasks)
{
    TRY(add_kernel_part(tasks, PERF_KERNEL_PATH, KERNEL_START, ~KERNEL_START));
    AUTO_BUFFER struct buffer text = {0};
    char *rest = proc_read(&text, "/proc/modules");
    /* "name size users dependents state address" */
    for (char *line; *rest && (line = strtok_r(NULL, "\n", &rest));) {
        char name[PATH_ROOM + 2];
        int length = (int)MIN(strcspn(line, " "), PATH_ROOM - 1);
        const char *address = strstr(line, " 0x");
        uint64_t start = address ? strtoull(address, NULL, 16) : 0;
        if (start < KERNEL_START)
            continue;
        /* The size counts data that may lie elsewhere, so it must not cover the next module. */
        uint64_t size = strtoull(line + length, NULL, 10);
        for (size_t i = 0; i < tasks->kernel.count; i++) {
            const struct perf_region *other = &tasks->kernel.items[i];
            if (other->start > start && other->origin == other->start)
                size = MIN(size, other->start - start);
        }
        snprintf(name, sizeof name, "[%.*s]", length, line);
        TRY(add_kernel_part(tasks, name, start, size));
    }
    return NULL;
}

pk_error *procfs_read_memory(uint32_t tid, uint64_t address, size_t size, struct buffer *out)
{
    buffer_clear(out);
    TRY_ALLOC(buffer_reserve(out, size));
    ssize_t got = process_vm_readv((pid_t)tid, &(struct iovec){out->data, size}, 1,
                                   &(struct iovec){(void *)address, size}, 1, 0);
    out->size = (size_t)MAX(got, 0);
    return NULL;
}

/* The file is "running", or ends with the two. */
bool procfs_stopping_place(uint32_t tid, struct stopping_place *out)
{
    AUTO_BUFFER struct buffer text = {0};
    char *line = proc_read(&text, "/proc/%u/syscall", tid), *last = strrchr(line, ' ');
    char *before = last ? memrchr(line, ' ', (size_t)(last - line)) : NULL;
    if (!before)
        return false;
    out->call = strtol(line, &line, 10);
    out->argument = strtoull(line, NULL, 16);
    out->sp = strtoull(before, NULL, 16);
    out->pc = strtoull(last, NULL, 16);
    return out->sp && out->pc;
}

int64_t procfs_clock_offset(const char *clock)
{
    AUTO_BUFFER struct buffer text = {0};
    char *at = strstr(proc_read(&text, "/proc/self/timens_offsets"), clock);
    if (!at)
        return 0;
    int64_t seconds = strtoll(at + strlen(clock), &at, 10);
    return seconds * NS_PER_SECOND + strtoll(at, NULL, 10);
}
