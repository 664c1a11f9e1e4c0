/* A name outlasts its process or thread, since some events trail their end. */
#include "trace/etl/machine.h"

#include "base/search.h"
#include "base/text.h"

enum {
    MOST_BYTES = 256 << 20, /* past it, nothing new is learned */
    MOST_MAPPINGS = 8192,   /* in one process */
    MOST_STARTS = 1024,     /* with one pid */
    ENTRY_OVERHEAD = 128,
    KERNEL_PID = 0,
    SYSTEM_PID = 4,
};

void machine_deinit(struct machine *machine)
{
    for (size_t i = 0; i < machine->all_processes.count; i++) {
        ARRAY_DEINIT(&machine->all_processes.items[i]->mappings);
        ARRAY_DEINIT(&machine->all_processes.items[i]->starts);
    }
    ARRAY_DEINIT(&machine->all_processes);
    map_deinit(&machine->processes);
    map_deinit(&machine->threads);
    map_deinit(&machine->texts);
    decoded_deinit(&machine->decoded);
    buffer_deinit(&machine->name);
    arena_deinit(&machine->arena);
}

static struct process *machine_process(const struct machine *machine, uint32_t pid)
{
    return map_get(&machine->processes, MAP_KEY(pid));
}

static pk_error *read_name(struct machine *machine, const struct etl_layout *layout,
                           const struct record *record, const char **out)
{
    TRY(layout_text(layout, PART_NAME, record->payload, &machine->decoded, &machine->name));
    struct bytes name = buffer_bytes(&machine->name);
    if ((*out = name.size ? map_get(&machine->texts, name) : ""))
        return NULL;
    *out = arena_copy(&machine->arena, name.data, name.size);
    TRY_ALLOC(*out && map_put(&machine->texts, name, *out));
    machine->memory += 2 * name.size + ENTRY_OVERHEAD;
    return NULL;
}

static pk_error *get_process(struct machine *machine, uint32_t pid, struct process **out)
{
    if ((*out = machine_process(machine, pid)))
        return NULL;
    *out = ARENA_NEW(&machine->arena, struct process, 1);
    TRY_ALLOC(*out && ARRAY_PUSH(&machine->all_processes, *out) &&
              map_put(&machine->processes, MAP_KEY(pid), *out));
    **out = (struct process){"", .first_seen = INT64_MAX};
    machine->memory += ENTRY_OVERHEAD;
    return NULL;
}

/* What one record says. */
struct fact {
    enum role role;
    bool is_survey;
    int64_t time;
    uint32_t pid;
    const char *name;
};

static void note_process(struct process *process, const struct fact *fact)
{
    bool is_start = fact->role == ROLE_PROCESS_START;
    if (fact->is_survey) {
        if (fact->time >= process->first_seen)
            return;
        process->first_seen = fact->time;
        process->name = is_start ? "" : windows_file_name(fact->name);
        process->has_run = !is_start;
        return;
    }
    if (is_start && process->has_run)
        process->mappings.count = 0;
    /* The kernel's own events may cut a name that another event gave whole. */
    const char *name = windows_file_name(fact->name);
    if (is_start || !*process->name ||
        (fact->role == ROLE_PROCESS && !starts_with(process->name, name)))
        process->name = name;
    process->has_run = true;
}

static pk_error *note_thread(struct machine *machine, uint32_t tid, const struct fact *fact)
{
    struct thread *thread = map_get(&machine->threads, MAP_KEY(tid));
    if (!thread) {
        thread = ARENA_NEW(&machine->arena, struct thread, 1);
        TRY_ALLOC(thread && map_put(&machine->threads, MAP_KEY(tid), thread));
        *thread = (struct thread){"", fact->pid, INT64_MAX};
        machine->memory += ENTRY_OVERHEAD;
    }
    bool is_start = fact->role == ROLE_THREAD_START;
    if (fact->is_survey && fact->time < thread->first_seen)
        *thread = (struct thread){is_start ? "" : fact->name, fact->pid, fact->time};
    else if (!fact->is_survey && (is_start || *fact->name || thread->pid != fact->pid))
        *thread = (struct thread){fact->name, fact->pid};
    return NULL;
}

/* The index of the first mapping that ends after the address. */
static size_t find_mapping(const struct process *process, uint64_t address)
{
    return COUNT_LEADING(i, process->mappings.count, process->mappings.items[i].end <= address);
}

/* An image takes the place of those that it overlaps. In the survey the earliest keeps it. */
static pk_error *note_image(struct machine *machine, struct process *process, struct mapping added,
                            const struct fact *fact)
{
    size_t count = process->mappings.count, first = find_mapping(process, added.start), end = first;
    for (; end < count && process->mappings.items[end].start < added.end; end++) {
        if (fact->is_survey && process->mappings.items[end].first_seen <= fact->time)
            return NULL;
    }
    if (added.end <= added.start || (first == end && count == MOST_MAPPINGS))
        return NULL;
    size_t capacity = process->mappings.capacity;
    TRY_ALLOC(ARRAY_RESERVE(&process->mappings, count + 1));
    machine->memory += (process->mappings.capacity - capacity) * sizeof added;
    size_t kept = fact->is_survey || fact->role != ROLE_IMAGE_UNLOAD;
    struct mapping *items = process->mappings.items;
    memmove(items + first + kept, items + end, (count - end) * sizeof added);
    if (kept)
        items[first] = added;
    process->mappings.count = first + kept + count - end;
    return NULL;
}

static pk_error *note(struct machine *machine, const struct etl_layout *layout,
                      const struct record *record, bool is_survey)
{
    struct bytes payload = record->payload;
    struct fact fact = {layout->role, is_survey, record->header.raw_time,
                        (uint32_t)layout_number(layout, PART_PID, payload, UNKNOWN_ID)};
    if (fact.pid == UNKNOWN_ID || machine->memory > MOST_BYTES)
        return NULL;
    TRY(read_name(machine, layout, record, &fact.name));
    if (fact.role == ROLE_THREAD_START || fact.role == ROLE_THREAD) {
        uint32_t tid = (uint32_t)layout_number(layout, PART_TID, payload, UNKNOWN_ID);
        return tid == UNKNOWN_ID ? NULL : note_thread(machine, tid, &fact);
    }
    /* A driver belongs to the kernel, whichever process loads it. */
    uint64_t base = layout_number(layout, PART_ADDRESS, payload, 0);
    bool is_driver =
        base >> 63 || (fact.pid == SYSTEM_PID && record->identity.pointer_size == 4 && base >> 31);
    struct process *process;
    TRY(get_process(machine, is_driver ? KERNEL_PID : fact.pid, &process));
    if (!layout->parts[PART_ADDRESS].field) {
        note_process(process, &fact);
        if (is_survey && fact.role == ROLE_PROCESS_START && process->starts.count < MOST_STARTS)
            TRY_ALLOC(ARRAY_PUSH(&process->starts, fact.time));
        return NULL;
    }
    struct mapping image = {
        .start = base,
        .end = base + layout_number(layout, PART_SIZE, payload, 0),
        .path = fact.name,
        .first_seen = fact.time,
        .timestamp = (uint32_t)layout_number(layout, PART_TIMESTAMP, payload, 0),
        .is_loaded_later = fact.role == ROLE_IMAGE_LOAD,
    };
    return note_image(machine, process, image, &fact);
}

pk_error *machine_survey(struct machine *machine, const struct etl_layout *layout,
                         const struct record *record)
{
    if (layout->role == ROLE_COMPUTER && !machine->computer)
        return read_name(machine, layout, record, &machine->computer);
    return role_changes_machine(layout->role) ? note(machine, layout, record, true) : NULL;
}

void machine_end_survey(struct machine *machine)
{
    for (size_t i = 0; i < machine->all_processes.count; i++) {
        struct process *process = machine->all_processes.items[i];
        size_t kept = 0;
        for (size_t j = 0; j < process->mappings.count; j++) {
            if (!process->mappings.items[j].is_loaded_later)
                process->mappings.items[kept++] = process->mappings.items[j];
        }
        process->mappings.count = kept;
    }
}

pk_error *machine_follow(struct machine *machine, const struct etl_layout *layout,
                         const struct record *record)
{
    return note(machine, layout, record, false);
}

const char *machine_process_name(const struct machine *machine, uint32_t pid)
{
    const struct process *process = machine_process(machine, pid);
    return process ? process->name : "";
}

void machine_name_thread(const struct machine *machine, struct event *event)
{
    const struct thread *thread = map_get(&machine->threads, MAP_KEY(event->tid));
    event->pid = thread ? thread->pid : event->tid ? UNKNOWN_ID : 0;
    event->process_name = machine_process_name(machine, event->pid);
    event->thread_name = thread ? thread->name : "";
}

struct period machine_process_life(const struct machine *machine, uint32_t pid, int64_t time)
{
    const struct process *process = machine_process(machine, pid);
    struct period life = {INT64_MIN, INT64_MAX};
    for (size_t i = 0; process && i < process->starts.count; i++) {
        int64_t start = process->starts.items[i];
        if (start <= time)
            life.from = MAX(life.from, start);
        else
            life.to = MIN(life.to, start);
    }
    return life;
}

struct address_space machine_address_space(const struct machine *machine, uint32_t pid)
{
    return (struct address_space){machine_process(machine, pid),
                                  pid == KERNEL_PID ? NULL : machine_process(machine, KERNEL_PID)};
}

static struct mapping *mapping_at(const struct process *process, uint64_t address)
{
    if (!process)
        return NULL;
    size_t index = find_mapping(process, address);
    bool is_inside =
        index < process->mappings.count && process->mappings.items[index].start <= address;
    return is_inside ? &process->mappings.items[index] : NULL;
}

struct mapping *address_space_find(struct address_space space, uint64_t address)
{
    struct mapping *mapping = mapping_at(space.process, address);
    return mapping ? mapping : mapping_at(space.kernel, address);
}
