/* Fork copies an address space, exec empties it, and the last thread's end frees it. */
#include "trace/perf/tasks.h"

#include "base/text.h"
#include "trace/samples.h"
#include "wire/maps.h"

/* How far before the place that its code implies a library may start. */
#define MOST_ALIGNMENT (4 << 20)

static void forget_code(struct perf_process *process)
{
    ARRAY_DEINIT(&process->space);
    jit_code_destroy(&process->generated);
    process->program = (struct perf_region){0};
    process->dump_path = NULL;
}

void perf_tasks_deinit(struct perf_tasks *tasks)
{
    for (size_t i = 0; i < tasks->processes.count; i++)
        forget_code(tasks->processes.items[i]);
    ARRAY_DEINIT(&tasks->processes);
    ARRAY_DEINIT(&tasks->kernel);
    map_deinit(&tasks->processes_by_id);
    map_deinit(&tasks->threads_by_id);
    arena_deinit(&tasks->arena);
    perf_images_deinit(&tasks->images);
}

static void set_name(char to[TASK_NAME_SIZE], const char *name)
{
    size_t size = MIN(strlen(name), TASK_NAME_SIZE - 1);
    memmove(to, name, size);
    memset(to + size, 0, TASK_NAME_SIZE - size);
}

static pk_error *find_process(struct perf_tasks *tasks, uint32_t pid, struct perf_process **out)
{
    *out = map_get(&tasks->processes_by_id, MAP_KEY(pid));
    if (*out)
        return NULL;
    *out = ARENA_NEW(&tasks->arena, struct perf_process, 1);
    TRY_ALLOC(*out && ARRAY_PUSH(&tasks->processes, *out) &&
              map_put(&tasks->processes_by_id, MAP_KEY(pid), *out));
    (*out)->pid = pid;
    (*out)->is_known = pid == 0 || pid == UINT32_MAX || pid == PERF_OUTSIDE_ID;
    set_name((*out)->name, pid == PERF_OUTSIDE_ID ? OUTSIDE_PROCESS_NAME
                           : pid                  ? ""
                                                  : IDLE_PROCESS_NAME);
    return NULL;
}

static void start_thread(struct perf_thread *thread)
{
    thread->process->threads += !thread->is_alive;
    thread->is_alive = true;
}

static void end_thread(struct perf_thread *thread)
{
    struct perf_process *process = thread->process;
    if (thread->is_alive && !--process->threads)
        forget_code(process);
    thread->is_alive = false;
}

static pk_error *find_thread(struct perf_tasks *tasks, uint32_t pid, uint32_t tid,
                             struct perf_thread **out)
{
    struct perf_thread *thread = *out = map_get(&tasks->threads_by_id, MAP_KEY(tid));
    if (thread && thread->process->pid == pid)
        return NULL;
    struct perf_process *process;
    TRY(find_process(tasks, pid, &process));
    if (!thread) {
        thread = *out = ARENA_NEW(&tasks->arena, struct perf_thread, 1);
        TRY_ALLOC(thread && map_put(&tasks->threads_by_id, MAP_KEY(tid), thread));
    }
    end_thread(thread);
    thread->tid = tid;
    thread->process = process;
    set_name(thread->name, process->name);
    start_thread(thread);
    return NULL;
}

static pk_error *follow_fork(struct perf_tasks *tasks, const struct perf_record *record,
                             struct perf_thread *child)
{
    struct perf_process *process = child->process;
    const struct perf_thread *parent = map_get(&tasks->threads_by_id, MAP_KEY(record->parent.tid));
    start_thread(child);
    /* perf makes up such records for the processes that were there before it. */
    if (record->misc & PERF_RECORD_MISC_FORK_EXEC && record->pid == record->tid)
        return NULL;
    if (parent)
        set_name(child->name, parent->name);
    if (record->pid == record->parent.pid)
        return NULL;
    set_name(process->name, child->name);
    process->is_known = parent && parent->process->is_known;
    process->has_program_name = parent && parent->process->has_program_name;
    if (process->has_program_name)
        set_name(process->name, parent->process->name);
    forget_code(process);
    if (!parent)
        return NULL;
    process->program = parent->process->program;
    return perf_space_copy(&process->space, &parent->process->space);
}

static void follow_name(const struct perf_record *record, struct perf_thread *thread)
{
    struct perf_process *process = thread->process;
    bool is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (!process->pid)
        return;
    set_name(thread->name, record->name);
    /* A process that is known by its program keeps that name when its first thread takes another.
     */
    if (record->tid == record->pid && (is_exec || !process->has_program_name))
        set_name(process->name, record->name);
    if (is_exec) {
        start_thread(thread);
        forget_code(process);
        process->is_known = process->has_program_name = true;
    }
}

static bool is_loader(const char *name)
{
    return starts_with(name, "ld-linux") || strcmp(name, "ld.so") == 0;
}

/* After "ld.so PROGRAM", the first other file with code is the program. */
static void look_past_loader(struct perf_process *process, const struct perf_mapping *mapping)
{
    const char *slash = mapping->is_code ? strrchr(mapping->path, '/') : NULL;
    if (slash && process->has_program_name && is_loader(process->name))
        set_name(process->name, slash + 1);
}

static pk_error *make_region(struct perf_tasks *tasks, const struct perf_record *record,
                             struct perf_region *out)
{
    const struct perf_mapping *mapping = &record->mapping;
    *out = (struct perf_region){
        .start = mapping->start,
        .end = mapping->start + MIN(mapping->size, ~mapping->start),
        .origin = mapping->start - mapping->offset,
    };
    return mapping->is_code ? perf_images_add(&tasks->images, record, &out->image) : NULL;
}

/* The kernel tells of no dlclose, so only a running process shows that a library is still there. */
static bool is_still_loaded(uint32_t pid, const struct perf_region *library)
{
    CLEANUP(pk_maps_close) struct pk_mapping mapping;
    bool is_open = pk_maps_open_process(&mapping, (int)pid);
    while (is_open && pk_maps_next(&mapping))
        if (starts_with(mapping.path, library->image->path) && mapping.start < library->start &&
            library->origin - mapping.start < MOST_ALIGNMENT)
            return true;
    return false;
}

/* A program may put a copy of its code in place of the file's, as for huge pages. */
static pk_error *map_user_region(struct perf_tasks *tasks, struct perf_process *process,
                                 struct perf_region region)
{
    bool is_memory = region.image && region.image->kind == MODULE_JIT;
    const struct perf_region *old = perf_space_find(&process->space, region.start);
    struct perf_region copied = process->program;
    if (is_memory && tasks->images.is_live && old && old->image->kind == MODULE_ELF &&
        old->image != copied.image && is_still_loaded(process->pid, old))
        copied = *old;
    TRY(perf_space_map(&process->space, region));
    if (!process->program.image && region.image && region.image->kind == MODULE_ELF)
        process->program = region;
    bool is_copy = is_memory && copied.start < region.end && region.start < copied.end;
    return is_copy ? perf_space_map(&process->space, copied) : NULL;
}

pk_error *perf_tasks_note_program(struct perf_tasks *tasks, struct perf_process *process,
                                  const struct perf_record *record)
{
    struct perf_image *image;
    TRY(perf_images_add(&tasks->images, record, &image));
    if (!image->segment_count)
        return NULL;
    const struct perf_segment *code = &image->segments[0];
    uint64_t start = record->mapping.start;
    /* A program that is not position-independent is at its own addresses. */
    start = code->address + (code->address >= start ? 0 : start);
    process->program = (struct perf_region){
        .start = start, .end = start + code->size, .origin = start - code->offset, .image = image};
    return NULL;
}

static pk_error *follow_mapping(struct perf_tasks *tasks, const struct perf_record *record,
                                struct perf_process *process)
{
    struct perf_region region;
    TRY(make_region(tasks, record, &region));
    if (!process)
        return perf_space_map(&tasks->kernel, region);
    if (region.image && !process->dump_path && jit_is_dump_path(region.image->path)) {
        process->dump_path = region.image->path;
        jit_code_destroy(&process->generated);
    }
    return map_user_region(tasks, process, region);
}

pk_error *perf_tasks_follow(struct perf_tasks *tasks, const struct perf_record *record,
                            struct perf_thread **out)
{
    *out = NULL;
    if (perf_record_is_mapping(record) && perf_record_is_in_kernel(record))
        return follow_mapping(tasks, record, NULL);
    TRY(find_thread(tasks, record->pid, record->tid, out));
    if (perf_record_is_mapping(record)) {
        look_past_loader((*out)->process, &record->mapping);
        return follow_mapping(tasks, record, (*out)->process);
    }
    if (record->type == PERF_RECORD_FORK)
        return follow_fork(tasks, record, *out);
    if (record->type == PERF_RECORD_COMM)
        follow_name(record, *out);
    if (record->type == PERF_RECORD_EXIT)
        end_thread(*out);
    return NULL;
}
