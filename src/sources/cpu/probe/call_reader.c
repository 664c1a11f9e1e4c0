/* Reads the call log. The programs write it, so nothing in it is trusted. */
#include "sources/cpu/probe/call_reader.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "record/join/reach.h"
#include "record/preload.h"
#include "record/segment.h"
#include "sources/cpu/wire/call_log.h"
#include "wire/atomic.h"

#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/shm.h>

const struct perf_layout call_layout = {.sample_type = PERF_SAMPLE_CALLCHAIN};

/* From Linux 6.11. On earlier ones, the calls of a container's threads match no thread. */
static uint32_t outer_id(const struct call_reader *reader, uint32_t id)
{
    enum {
        NS_GET_OUTER_ID = 6
    };
    int outer = reader->has_namespace
                    ? ioctl(reader->namespace, _IOR(NSIO, NS_GET_OUTER_ID, int), (unsigned long)id)
                    : -1;
    return outer > 0 ? (uint32_t)outer : id;
}

static struct perf_record *make_record(const struct call_reader *reader,
                                       const struct pk_logged_call *call)
{
    uint64_t chain[1 + PK_LOGGED_FRAMES];
    size_t count = LOAD_RELAXED(&call->frame_count);
    count = MIN(count, PK_LOGGED_FRAMES);
    chain[0] = PERF_CONTEXT_USER;
    memcpy(chain + 1, call->frames, count * sizeof *chain);
    /* A time ahead of ours, as from another time namespace, would upset the order of all. */
    int64_t end = LOAD_RELAXED(&call->end), start = LOAD_RELAXED(&call->start);
    bool is_sound = start > 0 && start <= end && end <= clock_now(CLOCK_BOOTTIME);
    uint64_t registers[] = {call->number, call->argument};
    struct perf_record record = {
        .type = PERF_RECORD_SAMPLE,
        .layout = &call_layout,
        .time = is_sound ? end - reader->clock_offset : 0,
        .pid = outer_id(reader, call->pid),
        .tid = is_sound ? outer_id(reader, call->tid) : UINT32_MAX,
        .sample = {.address = call->brief_ns,
                   .period = (uint64_t)end - (uint64_t)start,
                   .id = call->is_cut,
                   .registers = bytes_of(registers, sizeof registers),
                   .chain = bytes_of(chain, (1 + count) * sizeof *chain)},
    };
    return perf_record_copy(&record);
}

/* A call that is still being written is looked at again in the next round, and after that a lap on.
 */
static pk_error *read_next(struct record_maker *maker, struct perf_record **out)
{
    struct call_reader *reader = CONTAINER_OF(maker, struct call_reader, maker);
    if (!reader->end) {
        reader->unfinished = reader->end = LOAD(&reader->log->count);
        if (reader->end - reader->position > PK_LOGGED_CALLS)
            reader->position = reader->end - PK_LOGGED_CALLS;
    }
    for (*out = NULL; reader->position != reader->end; reader->position++) {
        struct pk_logged_call *call = &reader->log->calls[reader->position % PK_LOGGED_CALLS];
        /* Pairs with the program's store. */
        if (LOAD_ACQUIRE(&call->state) == PK_LOGGED_READY) {
            TRY_ALLOC(*out = make_record(reader, call));
            STORE_RELEASE(&call->state, PK_LOGGED_FREE);
            reader->position++;
            return NULL;
        }
        if (reader->position >= reader->last_end)
            reader->unfinished = MIN(reader->unfinished, reader->position);
    }
    reader->is_busy = reader->end != reader->last_end;
    reader->position = reader->unfinished;
    reader->last_end = reader->end;
    reader->end = 0;
    return NULL;
}

static bool is_busy(const struct record_maker *maker)
{
    return CONTAINER_OF(maker, const struct call_reader, maker)->is_busy;
}

pk_error *call_reader_init(struct call_reader *reader, const struct probe_target *target,
                           int64_t clock_offset)
{
    void *memory;
    TRY(segment_share(target->environment, PK_CALL_LOG_VARIABLE, sizeof *reader->log, &memory,
                      NULL));
    *reader = (struct call_reader){.maker = {.next = read_next, .needs_short_rounds = is_busy},
                                   .log = memory,
                                   .clock_offset = clock_offset};
    reader->namespace = reach_pid_namespace(target->pids, target->pid_count);
    reader->has_namespace = reader->namespace >= 0;
    static const struct preloaded_agent agent = {.name = "calls", .can_join = true};
    return preload_add(target->environment, &agent);
}

void call_reader_deinit(struct call_reader *reader)
{
    if (reader->log)
        shmdt(reader->log);
    if (reader->has_namespace)
        close(reader->namespace);
    pair_map_deinit(&reader->sites);
}

pk_error *call_walk(struct call_reader *reader, struct perf_walker *walker,
                    struct perf_process *process, const struct perf_record *call, perf_stack *out)
{
    TRY(perf_walk_sample(walker, process, call, NULL, out));
    if (!out->count)
        return NULL;
    if (call->sample.id && !(out->items[out->count - 1].flags & FRAME_CUT))
        TRY_ALLOC(ARRAY_PUSH(out, (struct perf_frame){.flags = FRAME_CUT}));
    remove_hook_frames(out, false);
    if (!out->count || !out->items[0].module)
        return NULL;
    struct perf_frame *site = &out->items[0];
    site->flags |= FRAME_RETURN;
    TRY_ALLOC(pair_map_put(&reader->sites, (uintptr_t)site->module, site->address, 1));
    return NULL;
}

static bool is_in_library(const struct perf_frame *frame, const char *prefix)
{
    const char *name = frame->module ? strrchr(frame->module->description.path, '/') : NULL;
    return name && starts_with(name + 1, prefix);
}

/* A process in a container may have a copy in memory. */
static bool is_in_agent(const struct perf_frame *frame)
{
    const char *name = frame->module ? strrchr(frame->module->description.path, '/') : NULL;
    name = name && name[1] == 'm' ? strchr(name, ':') : name;
    return name && starts_with(name + 1, "libpikes-") && !starts_with(name + 1, "libpikes-read.");
}

bool is_in_call_hook(const struct call_reader *reader, const perf_stack *stack)
{
    /* This library also has its start, and the work on its own stacks. */
    if (stack->count && is_in_library(stack->items, "libpikes-basic."))
        return true;
    /* A frame that is not a return address has been interrupted by the program's handler. */
    for (size_t i = 1; i < stack->count && stack->items[i].flags & FRAME_RETURN; i++) {
        if (pair_map_get(&reader->sites, (uintptr_t)stack->items[i].module,
                         stack->items[i].address))
            return true;
    }
    return false;
}

void remove_hook_frames(perf_stack *stack, bool is_running)
{
    size_t kept = 0;
    while (is_running && kept < stack->count && is_in_agent(&stack->items[kept]))
        kept++;
    for (size_t i = kept; i < stack->count; i++) {
        if (!is_in_agent(&stack->items[i]))
            stack->items[kept++] = stack->items[i];
    }
    stack->count = kept;
}
