/* Chooses by a record's role, and derives page faults, mappings and wake-ups. */
#include "trace/etl/derived.h"

#include "sources/cpu/events.h"
#include "sources/memory/events.h"
#include "sources/processes/events.h"
#include "sources/syscalls/events.h"
#include "trace/etl/survey.h"

enum {
    MOST_STATES = 1 << 20,
    WINDOWS_PAGE = 4096,
    MEM_COMMIT = 0x1000,
    MEM_RESERVE = 0x2000,
    READIED_BY_DPC = 1,
    READY_FLAG_OFFSET = 6,
};

void derived_deinit(struct derived *derived)
{
    file_names_deinit(&derived->names);
    pair_map_deinit(&derived->requests);
    pair_map_deinit(&derived->processes);
    decoded_deinit(&derived->decoded);
    buffer_deinit(&derived->text);
    arena_deinit(&derived->arena);
    for (size_t i = 0; i < MOST_DERIVED; i++)
        buffer_deinit(&derived->payloads[i]);
}

static NOINLINE pk_error *define(struct etl_trace *trace, enum derived_kind kind)
{
    static const struct pikes_event programs[] = {PK_EACH_PROGRAM_EVENT(PK_AS_EVENT)},
                                    io[] = {PK_EACH_IO_EVENT(PK_AS_EVENT)},
                                    memory[] = {PK_EACH_MEMORY_EVENT(PK_AS_EVENT)},
                                    cpu[] = {PK_EACH_CPU_EVENT(PK_AS_EVENT)};
    static const struct {
        const char *provider;
        const struct pikes_event *event;
    } kinds[DERIVED_KINDS] = {
        [DERIVED_PROGRAM_START] = {PK_PROCESSES_PROVIDER, &programs[PK_PROGRAM_START]},
        [DERIVED_PROGRAM_END] = {PK_PROCESSES_PROVIDER, &programs[PK_PROGRAM_END]},
        [DERIVED_TRANSFER] = {PK_IO_PROVIDER, &io[PK_IO_TRANSFER]},
        [DERIVED_FAULT] = {PK_MEMORY_PROVIDER, &memory[PK_MEMORY_FAULT]},
        [DERIVED_MAP] = {PK_MEMORY_PROVIDER, &memory[PK_MEMORY_MAP]},
        [DERIVED_UNMAP] = {PK_MEMORY_PROVIDER, &memory[PK_MEMORY_UNMAP]},
        [DERIVED_MEMORY_START] = {PK_MEMORY_PROVIDER, &memory[PK_MEMORY_START]},
        [DERIVED_MEMORY_END] = {PK_MEMORY_PROVIDER, &memory[PK_MEMORY_END]},
        [DERIVED_WAKE] = {PK_CPU_PROVIDER, &cpu[PK_CPU_WAKE]},
    };
    struct type_description description =
        type_description_of(kinds[kind].provider, kinds[kind].event);
    description.flags |= kind > DERIVED_PROGRAM_END ? TYPE_DERIVED : 0;
    return catalog_type(&trace->file.context->catalog, &description, &trace->derived.types[kind]);
}

pk_error *derived_is_wanted(const struct deriving *from, enum derived_kind kind, bool *out)
{
    struct etl_trace *trace = from->trace;
    TRY(trace->derived.types[kind] ? NULL : define(trace, kind));
    /* Every table may have the column `command`, which comes from these. */
    *out = kind == DERIVED_PROGRAM_START;
    return *out ? NULL : read_context_wants(trace->file.context, trace->derived.types[kind], out);
}

pk_error *derived_add(const struct deriving *from, enum derived_kind kind,
                      const struct event *owner, struct bytes fixed, const char *text)
{
    struct derived *derived = &from->trace->derived;
    bool is_wanted;
    TRY(derived_is_wanted(from, kind, &is_wanted));
    if (!is_wanted)
        return NULL;
    struct buffer *payload = &derived->payloads[derived->count];
    buffer_clear(payload);
    buffer_append(payload, fixed.data, fixed.size);
    if (text) {
        buffer_append(payload, text, strnlen(text, PIKES_MAX_PAYLOAD - fixed.size - 1));
        buffer_append_byte(payload, 0);
    }
    derived->events[derived->count++] = (struct event){.time = from->event->time,
                                                       .type = derived->types[kind],
                                                       .pid = owner->pid,
                                                       .tid = owner->tid,
                                                       .cpu = owner->cpu,
                                                       .process_name = owner->process_name,
                                                       .thread_name = owner->thread_name,
                                                       .payload = buffer_bytes(payload),
                                                       .stack = owner->stack};
    return buffer_check(payload);
}

pk_error *derived_state(const struct deriving *from, struct pair_map *map, uint64_t key,
                        size_t size, void **out)
{
    *out = (void *)pair_map_get(map, key, 0); /* NOLINT(*-int-to-ptr) */
    if (*out || map->count == MOST_STATES)
        return NULL;
    TRY_ALLOC(*out = arena_alloc(&from->trace->derived.arena, 1, size));
    TRY_ALLOC(pair_map_put(map, key, 0, (uintptr_t)*out));
    return NULL;
}

bool derived_is_repeat(const struct deriving *from, uint64_t roles)
{
    return class_is_provider(from->layout->class) && from->trace->derived.kernel_roles & roles;
}

pk_error *derived_path(const struct deriving *from, const char **out)
{
    struct etl_trace *trace = from->trace;
    return file_names_find(&trace->derived.names, &trace->file, &trace->kinds.layouts, from->layout,
                           from->record, out);
}

static pk_error *derive_fault(const struct deriving *from)
{
    struct pk_memory_fault fault = {.address = derived_number(from, PART_ADDRESS),
                                    .count = 1,
                                    .bytes = WINDOWS_PAGE,
                                    .duration_ns = PK_FAULT_UNKNOWN_DURATION};
    const char *path = "";
    bool is_wanted;
    TRY(derived_is_wanted(from, DERIVED_FAULT, &is_wanted));
    if (is_wanted && from->layout->role == ROLE_HARD_FAULT) {
        const struct etl_clock *clock = &from->trace->file.clock;
        int64_t start = (int64_t)derived_number(from, PART_TICKS);
        if (start >= clock->earliest && start <= from->record->header.raw_time)
            fault.duration_ns = (uint64_t)(from->event->time - etl_clock_time(clock, start));
        fault.bytes = derived_number(from, PART_SIZE);
        fault.is_major = true;
        TRY(derived_path(from, &path));
    }
    return derived_add(from, DERIVED_FAULT, from->event, MAP_KEY(fault), path);
}

/* Committing part of a reservation replaces that part, as a fixed mapping does on Linux. */
static pk_error *derive_mapping(const struct deriving *from)
{
    struct pk_memory_unmap range = {.address = derived_number(from, PART_ADDRESS),
                                    .size = derived_number(from, PART_SIZE)};
    if (from->layout->role == ROLE_VIRTUAL_FREE)
        return derived_add(from, DERIVED_UNMAP, from->event, MAP_KEY(range), NULL);
    struct pk_memory_map map = {range.address, range.size, PK_MEMORY_ANONYMOUS};
    return derived_number(from, PART_FLAGS) & (MEM_COMMIT | MEM_RESERVE)
               ? derived_add(from, DERIVED_MAP, from->event, MAP_KEY(map), "")
               : NULL;
}

/* The record's event is about the thread that was readied. A short header does not say by which. */
static pk_error *derive_wake(const struct deriving *from)
{
    const struct record *record = from->record;
    if (record->payload.size <= READY_FLAG_OFFSET)
        return NULL;
    struct event waker = *from->event;
    waker.tid = record->header.tid != UNKNOWN_ID
                    ? record->header.tid
                    : processors_running(&from->trace->processors, waker.cpu);
    machine_name_thread(&from->trace->machine, &waker);
    bool is_interrupt = record->payload.data[READY_FLAG_OFFSET] & READIED_BY_DPC || !waker.tid;
    struct pk_cpu_wake wake = {.woken_tid = load_u32(record->payload.data),
                               .flags = is_interrupt ? PK_WAKE_BY_INTERRUPT : 0};
    return derived_add(from, DERIVED_WAKE, &waker, MAP_KEY(wake), NULL);
}

pk_error *derive(const struct deriving *from)
{
    from->trace->derived.count = from->trace->derived.taken = 0;
    switch (from->layout->role) {
    case ROLE_SOFT_FAULT:
    case ROLE_HARD_FAULT:
        return derive_fault(from);
    case ROLE_VIRTUAL_ALLOC:
    case ROLE_VIRTUAL_FREE:
        return derive_mapping(from);
    case ROLE_READY:
        return derive_wake(from);
    default:
        return role_is_transfer(from->layout->role) ? derive_transfer(from) : derive_program(from);
    }
}
