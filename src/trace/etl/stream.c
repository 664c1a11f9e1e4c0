/* Makes an event of each record, with its type, its names and its stack. */
#include "trace/etl/stream.h"

#include "trace/etl/survey.h"
#include "trace/samples.h"

#include <unistd.h>

enum {
    ID_SLOTS = 128,
    OPCODE_START = 1,
    FARTHEST_FIRST_BUFFER = 17 << 20 /* just past one of the largest that Windows writes */
};

/* The survey has met every process and thread, so an id always leads to the same one. */
struct id_slot {
    uint64_t id_plus_1;
    const void *found;
};

struct etl_stream {
    struct trace_stream base;
    struct etl_trace trace;
    struct record record;
    struct event event;
    /* There are derived events or compact switches to give, so the next may be no record's. */
    bool has_others;
    bool has_waiting_place;
    struct record_place waiting_place; /* behind compact switches */
    const struct event_type *switch_type;
    struct id_slot processes[ID_SLOTS];
    struct id_slot threads[ID_SLOTS];
};

static inline const void *find_id(struct id_slot *slots, const struct map *map, uint32_t id)
{
    struct id_slot *slot = &slots[id / 4 % ID_SLOTS]; /* Windows uses every fourth number */
    if (UNLIKELY(slot->id_plus_1 != id + UINT64_C(1)))
        *slot = (struct id_slot){id + UINT64_C(1), map_get(map, MAP_KEY(id))};
    return slot->found;
}

static void name_owner(struct etl_stream *etl, const struct etl_layout *layout,
                       const struct record *record, struct event *event)
{
    uint32_t pid = record->header.pid, tid = record->header.tid;
    if (layout && record->identity.form == EVENT_FORM_CLASSIC) {
        uint32_t named_pid = (uint32_t)layout_number(layout, PART_PID, record->payload, UNKNOWN_ID);
        uint32_t named_tid = (uint32_t)layout_number(layout, PART_TID, record->payload, UNKNOWN_ID);
        if ((named_pid != UNKNOWN_ID && named_pid != pid) ||
            (named_tid != UNKNOWN_ID && named_tid != tid)) {
            pid = named_pid;
            tid = named_tid;
        }
    }
    const struct thread *thread = find_id(etl->threads, &etl->trace.machine.threads, tid);
    if (pid == UNKNOWN_ID && (thread || !tid))
        pid = tid ? thread->pid : 0;
    const struct process *process = find_id(etl->processes, &etl->trace.machine.processes, pid);
    event->pid = pid;
    event->tid = tid;
    event->process_name = process ? process->name : "";
    event->thread_name = thread && thread->pid == pid ? thread->name : "";
}

/* The runtime's own walk goes through compiled methods, where that of Windows 7 stops. */
static NOINLINE pk_error *find_managed_stack(struct etl_trace *trace, const struct record *record,
                                             const struct buffer_entry *buffer,
                                             const struct event *event, struct raw_stack *raw)
{
    struct managed_stacks *stacks = &trace->managed_stacks;
    struct type_demand *demand = trace->file.context->demand;
    bool is_wanted = true;
    TRY(demand ? demand->ask_stacks(demand, event->type, &is_wanted) : NULL);
    if (!is_wanted)
        return NULL;
    TRY(managed_stacks_find(stacks, &trace->file, &trace->kinds.layouts, record, buffer));
    if (stacks->addresses.count) {
        raw->addresses = stacks->addresses.items;
        raw->depth = stacks->addresses.count;
        raw->pid = event->pid;
    }
    return NULL;
}

static pk_error *add_stack(struct etl_trace *trace, const struct etl_layout *layout,
                           const struct record *record, const struct buffer_entry *buffer,
                           struct event *event)
{
    struct stacks *stacks = &trace->stacks;
    uint32_t pid = UNKNOWN_ID;
    TRY(stacks_find(stacks, layout, record, event, &pid));
    event->stack = NULL;
    bool may_be_managed = buffer->has_runtime_events && trace->managed_stacks.has_any && layout &&
                          layout->class->use == CLASS_RUNTIME;
    if (!stacks->stack.count && !may_be_managed)
        return NULL;
    struct raw_stack raw = {stacks->stack.items, stacks->stack.count, pid, record->header.raw_time,
                            trace->file.log.pointer_size == 8 ? 8 : record->identity.pointer_size};
    TRY(may_be_managed ? find_managed_stack(trace, record, buffer, event, &raw) : NULL);
    if (!raw.depth)
        return NULL;
    if (UNLIKELY(!trace->code.is_read))
        TRY(code_read(&trace->code, &trace->file, &trace->kinds.layouts));
    return frames_make_stack(&trace->frames, &raw, &event->stack);
}

/* What nothing reads any longer is never wanted again. */
static pk_error *check_switches_are_wanted(struct etl_stream *etl)
{
    struct etl_trace *trace = &etl->trace;
    if (!etl->switch_type) {
        struct record record;
        const struct record_kind *kind;
        compact_switches_example(&trace->switches, &record);
        TRY(kinds_find(&trace->kinds, &trace->file, 0, &record, &kind));
        etl->switch_type = kind->type;
    }
    return read_context_wants(trace->file.context, etl->switch_type, &trace->switches.has_more);
}

static NOINLINE pk_error *next_place_or_switch(struct etl_stream *etl, struct record_place *out)
{
    struct etl_trace *trace = &etl->trace;
    struct compact_switches *switches = &trace->switches;
    TRY(etl->has_waiting_place ? NULL : order_next(&trace->order, &etl->waiting_place));
    int64_t until = etl->waiting_place.at ? etl->waiting_place.time : INT64_MAX;
    out->at = NULL;
    if (switches->has_more && switches->next_time <= until) {
        TRY(check_switches_are_wanted(etl));
        if (switches->has_more)
            TRY(compact_switches_next(switches, &trace->file, &trace->kinds.layouts, until, out));
    }
    if (!(etl->has_waiting_place = out->at))
        *out = etl->waiting_place;
    etl->has_others = switches->has_more || etl->has_waiting_place;
    return NULL;
}

static NOINLINE pk_error *derive_from(struct etl_stream *etl, const struct etl_layout *layout)
{
    struct etl_trace *trace = &etl->trace;
    if (layout->role == ROLE_THREAD_START) {
        if (etl->record.identity.descriptor.opcode == OPCODE_START)
            processors_forget_thread(&trace->processors, etl->event.tid);
        return NULL;
    }
    TRY(derive(&(struct deriving){
        .trace = trace, .layout = layout, .record = &etl->record, .event = &etl->event}));
    etl->has_others |= trace->derived.count > 0;
    return NULL;
}

static pk_error *stream_next(struct stream *stream, const struct event **out)
{
    struct etl_stream *etl = CONTAINER_OF(stream, struct etl_stream, base.events);
    struct etl_trace *trace = &etl->trace;
    struct record *record = &etl->record;
    struct event *event = &etl->event;
    struct record_place place;
    *out = NULL;
    if (LIKELY(!etl->has_others)) {
        TRY(order_next(&trace->order, &place));
    } else if (trace->derived.taken < trace->derived.count) {
        *out = &trace->derived.events[trace->derived.taken++];
        return NULL;
    } else {
        TRY(next_place_or_switch(etl, &place));
    }
    if (!place.at ||
        (event->time = etl_clock_time(&trace->file.clock, place.time)) > trace->file.context->to)
        return NULL;
    record_read(place.at, place.time, record);
    record->start = place.start;
    record->header.logger_id = place.buffer->header.logger_id;

    const struct record_kind *kind;
    TRY(kinds_find(&trace->kinds, &trace->file, place.buffer->order.rank, record, &kind));
    enum role role = kind->layout ? kind->layout->role : ROLE_NONE;
    if (role_changes_machine(role))
        TRY(machine_follow(&trace->machine, kind->layout, record));
    else if (role == ROLE_SAMPLE || role_changes_processors(role))
        TRY(processors_follow(&trace->processors, role, event->time, place.buffer->header.cpu,
                              record));
    event->type = kind->type;
    event->cpu = place.buffer->header.cpu;
    event->activity = record->activity;
    event->related_activity = record->related_activity;
    event->payload = record->payload;
    name_owner(etl, kind->layout, record, event);
    if (UNLIKELY(kind->built_in))
        TRY(kinds_choose_fitting(&trace->kinds, kind, event));
    if (UNLIKELY(kind->message))
        TRY(messages_complete(&trace->kinds.messages, kind->message, record, event));
    if (role == ROLE_SAMPLE && !event->pid && !*event->process_name)
        event->process_name = IDLE_PROCESS_NAME;
    if (!trace->file.context->without_stacks)
        TRY(add_stack(trace, kind->layout, record, place.buffer, event));
    *out = event;
    bool may_derive =
        role_only_derives(role) || (role >= ROLE_PROCESS_START && role <= ROLE_THREAD);
    return UNLIKELY(may_derive) ? derive_from(etl, kind->layout) : NULL;
}

static void stream_destroy(struct trace_stream *base)
{
    struct etl_stream *etl = CONTAINER_OF(base, struct etl_stream, base);
    struct etl_trace *trace = &etl->trace;
    order_deinit(&trace->order);
    kinds_deinit(&trace->kinds);
    machine_deinit(&trace->machine);
    processors_deinit(&trace->processors);
    stacks_deinit(&trace->stacks);
    managed_stacks_deinit(&trace->managed_stacks);
    code_deinit(&trace->code);
    frames_deinit(&trace->frames);
    compact_switches_deinit(&trace->switches);
    derived_deinit(&trace->derived);
    buffer_deinit(&trace->file.stored);
    close(trace->file.input.fd);
    free(etl);
}

static pk_error *create(const struct trace_file *file, struct read_context *context,
                        struct trace_stream **out)
{
    struct etl_stream *etl = calloc(1, sizeof *etl);
    if (!etl) {
        close(file->fd);
        return error_no_memory();
    }
    struct etl_trace *trace = &etl->trace;
    etl->base = (struct trace_stream){
        .events = {stream_next},
        .summary = {.path = file->path,
                    .format = "etl",
                    .size = file->size,
                    .windows = &trace->file.log},
        .destroy = stream_destroy,
    };
    etl->event.windows = &etl->record.header;
    trace->file = (struct etl_file){*file, context, &etl->base.summary};
    trace->frames = (struct frames){&context->stacks, &trace->machine, &trace->code};
    order_init(&trace->order, &trace->file);
    stacks_init(&trace->stacks);
    pk_error *error = etl_survey(trace);
    etl->has_others = trace->switches.has_more;
    if (error)
        stream_destroy(&etl->base);
    else
        *out = &etl->base;
    return error;
}

bool etl_starts(struct bytes head)
{
    struct buffer_header header = buffer_header_read(head);
    return header.is_likely || header.starts_log;
}

static pk_error *recognize(const struct trace_file *file, bool *is_mine)
{
    struct buffer_header header;
    TRY(etl_file_header(&(struct etl_file){*file}, 0, &header));
    *is_mine = header.is_likely || header.starts_log;
    return NULL;
}

static pk_error *recognize_damaged(const struct trace_file *input, bool *is_mine)
{
    struct etl_file file = {*input};
    uint64_t end = MIN(input->size, FARTHEST_FIRST_BUFFER), found = end;
    pk_error *error = etl_file_search(&file, 0, end, &found);
    buffer_deinit(&file.stored);
    *is_mine = found < end;
    return error;
}

const struct trace_format etl_format = {recognize, create};
const struct trace_format damaged_etl_format = {recognize_damaged, create};
