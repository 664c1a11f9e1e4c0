/*
 * A stack event names no owner. The runtime writes it right after its event, on the same thread and
 * by the same provider, but the thread may move to another processor's buffer in between.
 */
#include "trace/etl/managed_stacks.h"

#include "base/pair_map.h"

enum {
    FRAME_COUNT_OFFSET = 4,
    FRAMES_OFFSET = 8,
    PLACE_BITS = 23, /* a record's start in its buffer, in units of 8 bytes */
    MOST_THREADS = 1 << 20,
    /* The longest in real traces is a tenth of this, when the thread was preempted. */
    LONGEST_GAP_NS = 100 * 1000 * 1000,
};

_Static_assert(LARGEST_BUFFER <= 8 << PLACE_BITS, "places in different buffers differ");

/* One of the runtime's records. */
struct note {
    struct managed_stack stack; /* its own order, and frames if it is a stack event */
    const struct event_class *provider;
    uint32_t pid;
    uint32_t tid;
    uint16_t cpu;
    bool can_own;      /* a stack event may belong to it */
    bool is_unordered; /* its thread wrote on two processors within this tick of the clock */
};

struct joining {
    struct managed_stacks *stacks;
    struct sorter notes;
    struct pair_map latest; /* the note of each pid and tid */
    struct arena arena;
    bool has_losses;
};

void managed_stacks_deinit(struct managed_stacks *stacks)
{
    ARRAY_DEINIT(&stacks->buffers);
    spill_deinit(&stacks->frames);
    sorter_deinit(&stacks->joined);
    ARRAY_DEINIT(&stacks->addresses);
}

static void joining_deinit(struct joining *joining)
{
    sorter_deinit(&joining->notes);
    pair_map_deinit(&joining->latest);
    arena_deinit(&joining->arena);
}

/* Records are delivered in this order. */
static struct sort_key order_of(const struct record *record, const struct buffer_entry *buffer)
{
    return (struct sort_key){record->header.raw_time,
                             buffer->order.rank << PLACE_BITS | record->start / 8};
}

static pk_error *spill_frames(struct managed_stacks *stacks, const struct record *record,
                              struct managed_stack *out)
{
    struct bytes payload = record->payload;
    size_t size = record->identity.pointer_size;
    if (payload.size < FRAMES_OFFSET)
        return NULL;
    out->depth =
        MIN(load_u32(payload.data + FRAME_COUNT_OFFSET), (payload.size - FRAMES_OFFSET) / size);
    out->frames_at = spill_size(&stacks->frames);
    TRY_ALLOC(ARRAY_RESERVE(&stacks->addresses, out->depth));
    const uint8_t *at = payload.data + FRAMES_OFFSET;
    for (size_t i = 0; i < out->depth; i++, at += size)
        stacks->addresses.items[i] = size == 8 ? load_u64(at) : load_u32(at);
    return spill_append(&stacks->frames,
                        bytes_of(stacks->addresses.items, out->depth * sizeof(uint64_t)));
}

static pk_error *add_note(void *context, const struct etl_layout *layout,
                          const struct record *record, const struct buffer_entry *buffer)
{
    struct joining *joining = context;
    if (layout->class->use != CLASS_RUNTIME)
        return NULL;
    struct note note = {
        .stack.order = order_of(record, buffer),
        .provider = layout->class,
        .pid = record->header.pid,
        .tid = record->header.tid,
        .cpu = buffer->header.cpu,
        .can_own = layout->role != ROLE_MANAGED_STACK && !layout->is_stackless,
    };
    joining->has_losses |= !!(buffer->header.flags & (BUFFER_EVENTS_LOST | BUFFER_BUFFERS_LOST));
    if (layout->role == ROLE_MANAGED_STACK)
        TRY(spill_frames(joining->stacks, record, &note.stack));
    return sorter_add(&joining->notes, &note);
}

/* Events are lost between buffers, so there the stack may be that of one that is missing. */
static bool belongs(const struct joining *joining, const struct etl_clock *clock,
                    const struct note *event, const struct note *stack)
{
    struct sort_key first = event->stack.order, second = stack->stack.order;
    return event->can_own && event->provider == stack->provider && !event->is_unordered &&
           !stack->is_unordered &&
           (!joining->has_losses || first.rank >> PLACE_BITS == second.rank >> PLACE_BITS) &&
           etl_clock_time(clock, second.key) - etl_clock_time(clock, first.key) <= LONGEST_GAP_NS;
}

static pk_error *follow(struct joining *joining, const struct etl_clock *clock, struct note *note)
{
    struct note *latest =
        (void *)pair_map_get(&joining->latest, note->pid, note->tid); /* NOLINT(*-int-to-ptr) */
    if (!latest) {
        if (joining->latest.count == MOST_THREADS)
            return NULL;
        TRY_ALLOC(latest = ARENA_NEW(&joining->arena, struct note, 1));
        TRY_ALLOC(pair_map_put(&joining->latest, note->pid, note->tid, (uintptr_t)latest));
    }
    note->is_unordered = latest->stack.order.key == note->stack.order.key &&
                         (latest->cpu != note->cpu || latest->is_unordered);
    if (note->stack.depth && belongs(joining, clock, latest, note)) {
        struct managed_stack joined = note->stack;
        joined.order = latest->stack.order;
        TRY(sorter_add(&joining->stacks->joined, &joined));
    }
    *latest = *note;
    return NULL;
}

static NOINLINE pk_error *join(struct managed_stacks *stacks, struct etl_file *file,
                               struct layouts *layouts)
{
    CLEANUP(joining_deinit)
    struct joining joining = {
        .stacks = stacks,
        .notes.item_size = sizeof(struct note),
        .has_losses = file->log.events_lost || file->log.buffers_lost || file->summary->damaged,
    };
    stacks->is_read = true;
    stacks->joined.item_size = sizeof(struct managed_stack);
    TRY(layouts_reread(layouts, file, &stacks->buffers, add_note, &joining));
    for (;;) {
        struct note note;
        bool found;
        TRY(sorter_next(&joining.notes, &note, &found));
        if (!found)
            return sorter_next(&stacks->joined, &stacks->ahead, &stacks->has_ahead);
        TRY(follow(&joining, &file->clock, &note));
    }
}

pk_error *managed_stacks_find(struct managed_stacks *stacks, struct etl_file *file,
                              struct layouts *layouts, const struct record *record,
                              const struct buffer_entry *buffer)
{
    if (UNLIKELY(!stacks->is_read))
        TRY(join(stacks, file, layouts));
    stacks->addresses.count = 0;
    struct sort_key own = order_of(record, buffer);
    const struct managed_stack *ahead = &stacks->ahead;
    while (stacks->has_ahead && (ahead->order.key < own.key ||
                                 (ahead->order.key == own.key && ahead->order.rank < own.rank)))
        TRY(sorter_next(&stacks->joined, &stacks->ahead, &stacks->has_ahead));
    if (!stacks->has_ahead || ahead->order.key != own.key || ahead->order.rank != own.rank)
        return NULL;
    /* Spilling it made room for as many. */
    stacks->addresses.count = ahead->depth;
    return spill_read(&stacks->frames, ahead->frames_at, stacks->addresses.items,
                      ahead->depth * sizeof(uint64_t));
}
