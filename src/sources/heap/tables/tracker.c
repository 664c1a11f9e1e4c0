/* Follows each process's blocks through its heap events. */
#include "sources/heap/tables/tracker.h"

#include "base/text.h"
#include "wire/hash.h"
#include "wire/owner.h"

enum {
    /* A fork that fails leaves its copy behind, so the oldest go beyond this. */
    MOST_FORK_COPIES = 4096
};

/* What a child inherits, as of the moment before the fork. */
struct fork_copy {
    uint32_t parent;
    uint32_t number;
    struct heap_process state;
};

static void process_clear(struct heap_process *process)
{
    blocks_deinit(&process->blocks);
    ARRAY_DEINIT(&process->resizings);
    ARRAY_DEINIT(&process->waiting);
    ARRAY_DEINIT(&process->arenas);
    ARRAY_DEINIT(&process->claimed);
    if (process->freed)
        ranges_deinit(&process->freed->ranges);
    free(process->freed);
    process->freed = NULL;
    process->live_blocks = process->live_bytes = 0;
}

void heap_tracker_deinit(struct heap_tracker *tracker)
{
    for (size_t i = 0; i < tracker->processes.count; i++)
        process_clear(tracker->processes.items[i]);
    for (size_t i = 0; i < tracker->forks.count; i++)
        process_clear(&tracker->forks.items[i].state);
    ARRAY_DEINIT(&tracker->processes);
    ARRAY_DEINIT(&tracker->forks);
    map_deinit(&tracker->by_pid);
    map_deinit(&tracker->names);
    arena_deinit(&tracker->arena);
}

/* The count is rounded up or down at random, and the same way each time. */
struct heap_weight heap_weight_of_sample(uint64_t bytes, uint64_t size, int64_t time)
{
    size = MAX(size, 1);
    return (struct heap_weight){(bytes + pk_hash_word(0, (uint64_t)time) % size) / size, bytes};
}

struct heap_weight heap_weight_of_table(const struct heap_process *process)
{
    struct heap_weight all = {process->live_blocks, process->live_bytes};
    for (size_t i = 0; i < process->resizings.count; i++) {
        struct heap_weight one = heap_weight_of(process, &process->resizings.items[i].block);
        all = (struct heap_weight){all.blocks - one.blocks, all.bytes - one.bytes};
    }
    return all;
}

void heap_append_sampling(struct buffer *out, uint32_t window)
{
    char size[QUANTITY_TEXT_SIZE];
    buffer_printf(out, "The heap's figures are estimates, from one allocation in each %s",
                  format_size(window, size));
}

bool is_heap_event(const struct event_type *type)
{
    return type->descriptor.id < PK_HEAP_EVENTS && !strcmp(type->provider_name, PK_HEAP_PROVIDER);
}

struct bytes heap_payload_text(struct bytes payload, size_t offset)
{
    if (offset >= payload.size)
        return bytes_of_string("");
    const char *text = (const char *)payload.data + offset;
    return bytes_of(text, strnlen(text, payload.size - offset));
}

struct heap_process *heap_tracker_find(const struct heap_tracker *tracker, uint32_t pid)
{
    return map_get(&tracker->by_pid, MAP_KEY(pid));
}

pk_error *heap_tracker_end(struct heap_tracker *tracker, struct heap_process *process, int64_t time)
{
    if (process->has_ended)
        return NULL;
    process->has_ended = true;
    const struct heap_tracker_observer *observer = &tracker->observer;
    pk_error *error = observer->ended ? observer->ended(observer->context, process, time) : NULL;
    process_clear(process);
    return error;
}

static pk_error *tell_freed(struct heap_tracker *tracker, struct heap_process *process,
                            const struct heap_block *block, int64_t time)
{
    const struct heap_tracker_observer *observer = &tracker->observer;
    struct heap_weight weight = heap_weight_of(process, block);
    process->counts.frees += weight.blocks;
    process->live_blocks -= weight.blocks;
    process->live_bytes -= weight.bytes;
    return observer->freed ? observer->freed(observer->context, process, block, time) : NULL;
}

static ALWAYS_INLINE pk_error *release(struct heap_tracker *tracker, struct heap_process *process,
                                       uint64_t address, bool is_pooled, int64_t time)
{
    struct heap_block block;
    return blocks_remove(&process->blocks, address, is_pooled, &block)
               ? tell_freed(tracker, process, &block, time)
               : NULL;
}

/* A block that is still there was freed unseen, as through an allocator's own functions. */
static ALWAYS_INLINE pk_error *enter(struct heap_tracker *tracker, struct heap_process *process,
                                     const struct heap_event *event, const struct heap_block *block)
{
    TRY(release(tracker, process, block->address, block->flags & PK_BLOCK_POOLED, event->time));
    struct heap_block *entry = blocks_add(&process->blocks, block);
    TRY_ALLOC(entry);
    struct heap_weight weight = heap_weight_of(process, block);
    process->counts.allocations += weight.blocks;
    process->counts.bytes += weight.bytes;
    process->live_blocks += weight.blocks;
    process->live_bytes += weight.bytes;
    process->counts.peak_bytes = MAX(process->counts.peak_bytes, process->live_bytes);
    const struct heap_tracker_observer *observer = &tracker->observer;
    return observer->allocated ? observer->allocated(observer->context, process, entry) : NULL;
}

static struct heap_block new_block(const struct heap_event *event, uint64_t address, uint64_t size)
{
    return (struct heap_block){address,    MIN(size, HEAP_LARGEST_BLOCK), event->time, event->stack,
                               event->tid, .verdict = PK_UNSORTED};
}

/* 0, which no block has, if the event is too short. */
static uint64_t address_in(const struct heap_event *event)
{
    uint64_t address;
    return HEAP_PAYLOAD(event->payload, &address) ? address : 0;
}

static struct heap_block *named_block(struct heap_process *process, const struct heap_event *event,
                                      bool is_pooled)
{
    return blocks_find(&process->blocks, address_in(event), is_pooled);
}

static pk_error *on_allocate(struct heap_tracker *tracker, struct heap_process *process,
                             const struct heap_event *event)
{
    struct pk_heap_allocate payload;
    if (!HEAP_PAYLOAD(event->payload, &payload) || !payload.address)
        return NULL;
    struct heap_block block = new_block(event, payload.address, payload.size);
    return enter(tracker, process, event, &block);
}

static pk_error *on_sample(struct heap_tracker *tracker, struct heap_process *process,
                           const struct heap_event *event)
{
    struct pk_heap_sample payload;
    if (!HEAP_PAYLOAD(event->payload, &payload) || !payload.address || !payload.window)
        return NULL;
    process->window = process->window ?: payload.window;
    struct heap_block block = new_block(event, payload.address, payload.size);
    block.flags = payload.windows % 4 * PK_BLOCK_WINDOW;
    return enter(tracker, process, event, &block);
}

static pk_error *on_usable(struct heap_tracker *tracker, struct heap_process *process,
                           const struct heap_event *event)
{
    (void)tracker;
    struct pk_heap_allocate usable;
    struct heap_block *block = named_block(process, event, false);
    if (block && HEAP_PAYLOAD(event->payload, &usable) && usable.size > block->size &&
        usable.size <= UINT64_MAX - block->address)
        block->slack = (uint32_t)MIN(usable.size - block->size, UINT32_MAX);
    return NULL;
}

static pk_error *on_free(struct heap_tracker *tracker, struct heap_process *process,
                         const struct heap_event *event)
{
    return release(tracker, process, address_in(event), false, event->time);
}

static pk_error *on_resizing(struct heap_tracker *tracker, struct heap_process *process,
                             const struct heap_event *event)
{
    (void)tracker;
    struct resizing resizing = {event->tid};
    if (blocks_remove(&process->blocks, address_in(event), false, &resizing.block))
        TRY_ALLOC(ARRAY_PUSH(&process->resizings, resizing));
    return NULL;
}

static pk_error *on_resized(struct heap_tracker *tracker, struct heap_process *process,
                            const struct heap_event *event)
{
    struct pk_heap_allocate payload;
    if (!HEAP_PAYLOAD(event->payload, &payload))
        return NULL;
    struct heap_block old = {0};
    for (size_t i = 0; i < process->resizings.count && !old.address; i++) {
        struct resizing *resizing = &process->resizings.items[i];
        if (resizing->tid == event->tid) {
            old = resizing->block;
            *resizing = process->resizings.items[--process->resizings.count];
        }
    }
    if (old.address && !payload.address && !blocks_find(&process->blocks, old.address, false)) {
        TRY_ALLOC(blocks_add(&process->blocks, &old));
        return NULL;
    }
    if (old.address)
        TRY(tell_freed(tracker, process, &old, event->time));
    struct heap_block block = new_block(event, payload.address, payload.size);
    block.heap = old.heap;
    block.flags = old.flags & PK_BLOCK_PROTECTED;
    return block.address ? enter(tracker, process, event, &block) : NULL;
}

static pk_error *on_register(struct heap_tracker *tracker, struct heap_process *process,
                             const struct heap_event *event)
{
    struct pk_heap_register payload;
    if (!HEAP_PAYLOAD(event->payload, &payload) || !payload.address)
        return NULL;
    struct heap_block block = new_block(event, payload.address, payload.size);
    TRY_ALLOC(block.heap =
                  map_intern(&tracker->names, heap_payload_text(event->payload, sizeof payload)));
    block.flags = payload.flags & PK_BLOCK_PROTECTED;
    process->has_protected |= block.flags;
    for (int is_pooled = 1; is_pooled >= 0; is_pooled--) {
        struct heap_block *known = blocks_find(&process->blocks, block.address, is_pooled);
        if (known && (known->size == block.size || !block.size)) {
            known->heap = block.heap;
            known->flags = (known->flags & ~PK_BLOCK_PROTECTED) | block.flags;
            return NULL;
        }
    }
    block.flags |= PK_BLOCK_POOLED;
    return process->window ? NULL : enter(tracker, process, event, &block);
}

static pk_error *on_unregister(struct heap_tracker *tracker, struct heap_process *process,
                               const struct heap_event *event)
{
    struct heap_block *block = named_block(process, event, true);
    if (block)
        return release(tracker, process, block->address, true, event->time);
    if ((block = named_block(process, event, false)))
        block->flags &= ~PK_BLOCK_PROTECTED;
    return NULL;
}

static struct heap_process take_fork_copy(struct heap_tracker *tracker, size_t index)
{
    struct fork_copy *copy = &tracker->forks.items[index];
    struct heap_process state = copy->state;
    memmove(copy, copy + 1, (--tracker->forks.count - index) * sizeof *copy);
    return state;
}

static pk_error *on_fork(struct heap_tracker *tracker, struct heap_process *process,
                         const struct heap_event *event)
{
    uint32_t number;
    if (!HEAP_PAYLOAD(event->payload, &number))
        return NULL;
    if (tracker->forks.count == MOST_FORK_COPIES) {
        struct heap_process oldest = take_fork_copy(tracker, 0);
        process_clear(&oldest);
    }
    TRY_ALLOC(ARRAY_PUSH(&tracker->forks, (struct fork_copy){process->pid, number}));
    struct heap_process *copy = &tracker->forks.items[tracker->forks.count - 1].state;
    TRY_ALLOC(blocks_copy(&copy->blocks, &process->blocks) &&
              ranges_add_all(&copy->arenas, &process->arenas) &&
              ranges_add_all(&copy->claimed, &process->claimed));
    copy->has_start = process->has_start;
    copy->shares_pid = process->shares_pid;
    copy->has_protected = process->has_protected;
    copy->window = process->window;
    struct heap_weight live = heap_weight_of_table(process);
    copy->live_blocks = live.blocks;
    copy->live_bytes = live.bytes;
    blocks_inherit(&copy->blocks, PK_UNSORTED);
    return NULL;
}

static pk_error *on_start(struct heap_tracker *tracker, struct heap_process *process,
                          const struct heap_event *event)
{
    struct pk_heap_start start;
    if (!HEAP_PAYLOAD(event->payload, &start))
        return NULL;
    bool shares_pid =
        process->shares_pid || (process->has_start && !process->has_ended &&
                                !pk_owner_same_namespace(process->start.owner, start.owner));
    if (process->has_start || process->counts.allocations)
        TRY(heap_tracker_end(tracker, process, event->time));
    process_clear(process);
    *process = (struct heap_process){.has_start = !start.parent};
    for (size_t i = tracker->forks.count; start.parent && i--;) {
        const struct fork_copy *copy = &tracker->forks.items[i];
        if (copy->parent == start.parent && copy->number == start.fork) {
            *process = take_fork_copy(tracker, i);
            break;
        }
    }
    process->pid = event->pid;
    process->shares_pid |= shares_pid;
    process->start = start;
    process->name = map_intern(&tracker->names, bytes_of_string(event->process_name));
    TRY_ALLOC(process->name);
    return NULL;
}

static pk_error *on_exec(struct heap_tracker *tracker, struct heap_process *process,
                         const struct heap_event *event)
{
    (void)tracker;
    struct pk_heap_exec exec;
    if (HEAP_PAYLOAD(event->payload, &exec) && exec.pid == process->pid)
        process->is_in_exec = exec.step == PK_EXEC_TRYING;
    return NULL;
}

static pk_error *on_arena(struct heap_tracker *tracker, struct heap_process *process,
                          const struct heap_event *event)
{
    (void)tracker;
    struct pk_heap_arena arena;
    if (!HEAP_PAYLOAD(event->payload, &arena))
        return NULL;
    struct range range = {arena.address, arena.address + arena.size};
    range_set *set = event->id == PK_HEAP_CLAIM ? &process->claimed : &process->arenas;
    TRY_ALLOC((arena.is_held ? ranges_add : ranges_remove)(set, range));
    return NULL;
}

static pk_error *on_block(struct heap_tracker *tracker, struct heap_process *process,
                          const struct heap_event *event)
{
    (void)tracker;
    struct pk_heap_block payload;
    struct heap_block *block = HEAP_PAYLOAD(event->payload, &payload)
                                   ? named_block(process, event, payload.flags & PK_BLOCK_POOLED)
                                   : NULL;
    if (block)
        block->verdict = MIN(payload.verdict, PK_UNSORTED);
    return NULL;
}

static pk_error *on_inherited(struct heap_tracker *tracker, struct heap_process *process,
                              const struct heap_event *event)
{
    (void)tracker;
    struct pk_heap_inherited inherited;
    if (HEAP_PAYLOAD(event->payload, &inherited))
        blocks_judge_inherited(&process->blocks, MIN(inherited.verdict, PK_UNSORTED));
    return NULL;
}

static pk_error *on_scan_result(struct heap_tracker *tracker, struct heap_process *process,
                                const struct heap_event *event)
{
    struct pk_heap_scan_result result;
    if (!HEAP_PAYLOAD(event->payload, &result) || result.moment == PK_SCAN_AT_REQUEST)
        return NULL;
    process->is_in_exec = result.moment == PK_SCAN_AT_EXEC;
    return heap_tracker_end(tracker, process, event->time);
}

/* An Exit starts as a Held does. */
static pk_error *on_held(struct heap_tracker *tracker, struct heap_process *process,
                         const struct heap_event *event)
{
    (void)tracker;
    struct waiting_thread thread = {event->tid};
    if (HEAP_PAYLOAD(event->payload, &thread.held))
        TRY_ALLOC(ARRAY_PUSH(&process->waiting, thread));
    return NULL;
}

static NOINLINE pk_error *switch_process(struct heap_tracker *tracker,
                                         const struct heap_event *event)
{
    if ((tracker->last = heap_tracker_find(tracker, event->pid)))
        return NULL;
    struct heap_process *process = ARENA_NEW(&tracker->arena, struct heap_process, 1);
    TRY_ALLOC(process && ARRAY_PUSH(&tracker->processes, process));
    process->pid = event->pid;
    process->name = map_intern(&tracker->names, bytes_of_string(event->process_name));
    TRY_ALLOC(process->name && map_put(&tracker->by_pid, MAP_KEY(event->pid), process));
    tracker->last = process;
    return NULL;
}

pk_error *heap_tracker_apply(struct heap_tracker *tracker, const struct heap_event *event)
{
    static pk_error *(*const handlers[PK_HEAP_EVENTS])(struct heap_tracker *, struct heap_process *,
                                                       const struct heap_event *) = {
        [PK_HEAP_ALLOCATE] = on_allocate, [PK_HEAP_FREE] = on_free,
        [PK_HEAP_RESIZING] = on_resizing, [PK_HEAP_RESIZED] = on_resized,
        [PK_HEAP_REGISTER] = on_register, [PK_HEAP_UNREGISTER] = on_unregister,
        [PK_HEAP_START] = on_start,       [PK_HEAP_FORK] = on_fork,
        [PK_HEAP_EXEC] = on_exec,         [PK_HEAP_ARENA] = on_arena,
        [PK_HEAP_BLOCK] = on_block,       [PK_HEAP_SCAN_RESULT] = on_scan_result,
        [PK_HEAP_HELD] = on_held,         [PK_HEAP_EXIT] = on_held,
        [PK_HEAP_CLAIM] = on_arena,       [PK_HEAP_INHERITED] = on_inherited,
        [PK_HEAP_USABLE] = on_usable,     [PK_HEAP_SAMPLE] = on_sample,
    };
    if (event->id >= PK_HEAP_EVENTS || !handlers[event->id])
        return NULL;
    if (UNLIKELY(!tracker->last || tracker->last->pid != event->pid))
        TRY(switch_process(tracker, event));
    if (UNLIKELY(tracker->last->has_ended) && event->id != PK_HEAP_START)
        return NULL;
    /* Nearly all are one of these two, and a direct call is quicker. */
    TRY(event->id == PK_HEAP_FREE       ? on_free(tracker, tracker->last, event)
        : event->id == PK_HEAP_ALLOCATE ? on_allocate(tracker, tracker->last, event)
                                        : handlers[event->id](tracker, tracker->last, event));
    TRY_ALLOC(!tracker->last->blocks.is_out_of_memory);
    return NULL;
}
