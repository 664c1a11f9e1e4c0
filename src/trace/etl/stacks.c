/*
 * A stack record may come any time after its event, and a key's frames any time after that. So the
 * survey spills them all, and two sorts put them in the order of their events.
 */
#include "trace/etl/stacks.h"

enum {
    KERNEL_HALF = 1,
    USER_HALF = 2,
    OWNER_SIZE = 16, /* the time, pid and tid that start a stack record */
    MOST_AT_ONE_TIME = 1024,
};

/* Keeps the ids that match two halves apart from keys, which are kernel addresses. */
#define MATCH_TAG (UINT64_C(1) << 62)

/* Sorted by key and then from the latest, so that a definition comes before its uses. */
struct key_note {
    struct sort_key order;
    struct stack_piece piece; /* a definition has only frames, and a use has none */
};

void stacks_init(struct stacks *stacks)
{
    *stacks = (struct stacks){.keys.item_size = sizeof(struct key_note),
                              .pieces.item_size = sizeof(struct stack_piece)};
}

void stacks_deinit(struct stacks *stacks)
{
    spill_deinit(&stacks->frames);
    sorter_deinit(&stacks->keys);
    sorter_deinit(&stacks->pieces);
    free(stacks->deferred);
    ARRAY_DEINIT(&stacks->now);
    ARRAY_DEINIT(&stacks->addresses);
    ARRAY_DEINIT(&stacks->stack);
}

static uint64_t load_pointer(const uint8_t *at, size_t size)
{
    return size == 8 ? load_u64(at) : load_u32(at);
}

/* Leaves the frames in `addresses`, and their number and halves in the piece. */
static pk_error *read_frames(struct stacks *stacks, struct bytes frames, size_t pointer_size,
                             struct stack_piece *piece)
{
    size_t depth = frames.size / pointer_size;
    TRY_ALLOC(ARRAY_RESERVE(&stacks->addresses, depth));
    uint64_t *addresses = stacks->addresses.items, kernel_bit = UINT64_C(1)
                                                                << (8 * pointer_size - 1);
    for (size_t i = 0; i < depth; i++)
        addresses[i] = load_pointer(frames.data + i * pointer_size, pointer_size);
    piece->depth = (uint16_t)depth;
    piece->halves = 0;
    if (depth)
        piece->halves = (addresses[0] & kernel_bit ? KERNEL_HALF : USER_HALF) |
                        (addresses[depth - 1] & kernel_bit ? 0 : USER_HALF);
    return NULL;
}

static pk_error *spill_frames(struct stacks *stacks, struct stack_piece *piece)
{
    piece->frames_at = spill_size(&stacks->frames);
    return spill_append(&stacks->frames,
                        bytes_of(stacks->addresses.items, piece->depth * sizeof(uint64_t)));
}

static pk_error *note_key(struct stacks *stacks, uint64_t key, const struct stack_piece *piece)
{
    struct key_note note = {{(int64_t)key, ~(piece->order.rank << 1 | (piece->depth > 0))}, *piece};
    return sorter_add(&stacks->keys, &note);
}

static pk_error *survey_items(struct stacks *stacks, const struct record_stack *items,
                              struct stack_piece *piece)
{
    if (items->key)
        TRY(note_key(stacks, items->key, piece));
    if (!items->match)
        return NULL;
    TRY(read_frames(stacks, items->frames, items->pointer_size, piece));
    if (piece->halves == USER_HALF)
        TRY(spill_frames(stacks, piece));
    else
        piece->depth = 0;
    return note_key(stacks, items->match ^ MATCH_TAG, piece);
}

static bool is_stack_record(const struct etl_layout *layout)
{
    return layout && role_is_stack(layout->role);
}

pk_error *stacks_survey(struct stacks *stacks, const struct etl_layout *layout,
                        const struct record *record, uint16_t cpu)
{
    const struct windows_record *header = &record->header;
    struct stack_piece piece = {
        {header->raw_time, (uint64_t)header->raw_time}, 0, header->pid, header->tid, .cpu = cpu};
    if (!is_stack_record(layout))
        return survey_items(stacks, &record->stack, &piece);

    const uint8_t *at = record->payload.data;
    size_t pointer_size = record->identity.pointer_size;
    size_t before = layout->role == ROLE_STACK_DEFINITION ? pointer_size : OWNER_SIZE;
    if (record->payload.size < before + pointer_size)
        return NULL;
    if (layout->role != ROLE_STACK_DEFINITION) {
        piece.order.key = (int64_t)load_u64(at);
        piece.pid = load_u32(at + 8);
        piece.tid = load_u32(at + 12);
    }
    if (layout->role == ROLE_STACK_REFERENCE)
        return note_key(stacks, load_pointer(at + before, pointer_size), &piece);
    TRY(read_frames(stacks, bytes_of(at + before, record->payload.size - before), pointer_size,
                    &piece));
    TRY(spill_frames(stacks, &piece));
    if (layout->role == ROLE_STACK_DEFINITION)
        return note_key(stacks, load_pointer(at, pointer_size), &piece);
    return sorter_add(&stacks->pieces, &piece);
}

/* Gives each use of a key the frames of the first definition that is not before it. */
static NOINLINE pk_error *resolve_keys(struct stacks *stacks)
{
    struct key_note note, definition = {0};
    stacks->is_resolved = true;
    for (bool found;;) {
        TRY(sorter_next(&stacks->keys, &note, &found));
        if (!found)
            break;
        if (note.piece.depth) {
            definition = note;
        } else if (definition.piece.depth && definition.order.key == note.order.key) {
            note.piece.frames_at = definition.piece.frames_at;
            note.piece.depth = definition.piece.depth;
            note.piece.halves = definition.piece.halves;
            TRY(sorter_add(&stacks->pieces, &note.piece));
        }
    }
    sorter_deinit(&stacks->keys);
    TRY(sorter_next(&stacks->pieces, &stacks->ahead, &stacks->has_ahead));
    TRY_ALLOC(!stacks->has_ahead ||
              (stacks->deferred = calloc(DEFERRED_SLOTS, sizeof *stacks->deferred)));
    return NULL;
}

static pk_error *advance(struct stacks *stacks, int64_t time)
{
    if (stacks->now.count && stacks->now.items[0].order.key != time)
        stacks->now.count = 0;
    while (stacks->has_ahead && stacks->ahead.order.key <= time) {
        const struct stack_piece *piece = &stacks->ahead;
        if (piece->halves == USER_HALF)
            stacks->deferred[piece->tid % DEFERRED_SLOTS] = *piece;
        if (piece->order.key == time && stacks->now.count < MOST_AT_ONE_TIME)
            TRY_ALLOC(ARRAY_PUSH(&stacks->now, *piece));
        TRY(sorter_next(&stacks->pieces, &stacks->ahead, &stacks->has_ahead));
    }
    return NULL;
}

/* A tid of UNKNOWN_ID asks by processor. So does 0, which every processor's idle thread has. */
static struct stack_piece *find_piece(struct stacks *stacks, uint32_t tid, uint32_t cpu,
                                      unsigned wanted, unsigned unwanted)
{
    for (size_t i = 0; i < stacks->now.count; i++) {
        struct stack_piece *piece = &stacks->now.items[i];
        if (piece->halves & wanted && !(piece->halves & unwanted) &&
            (tid == UNKNOWN_ID || piece->tid == tid) &&
            ((tid && tid != UNKNOWN_ID) || piece->cpu == cpu))
            return piece;
    }
    return NULL;
}

static pk_error *append_addresses(struct stacks *stacks, size_t depth)
{
    TRY_ALLOC(ARRAY_RESERVE(&stacks->stack, stacks->stack.count + depth));
    for (size_t i = 0; i < depth; i++)
        stacks->stack.items[stacks->stack.count++] = stacks->addresses.items[i];
    return NULL;
}

static pk_error *append_piece(struct stacks *stacks, const struct stack_piece *piece)
{
    TRY_ALLOC(ARRAY_RESERVE(&stacks->addresses, piece->depth));
    TRY(spill_read(&stacks->frames, piece->frames_at, stacks->addresses.items,
                   piece->depth * sizeof(uint64_t)));
    return append_addresses(stacks, piece->depth);
}

/* The user half is walked once, as the thread leaves the kernel, for all its events till then. */
static pk_error *append_user_half(struct stacks *stacks, const struct stack_piece *kernel,
                                  int64_t time)
{
    struct stack_piece *own = find_piece(stacks, kernel->tid, kernel->cpu, USER_HALF, KERNEL_HALF);
    if (own) {
        own->halves = 0;
        return append_piece(stacks, own);
    }
    const struct stack_piece *shared =
        stacks->deferred ? &stacks->deferred[kernel->tid % DEFERRED_SLOTS] : NULL;
    if (shared && shared->tid == kernel->tid && time <= (int64_t)shared->order.rank)
        return append_piece(stacks, shared);
    return NULL;
}

/* Sets *first to the piece that the stack starts with, if there is one. */
static pk_error *append_first(struct stacks *stacks, const struct record *record, uint32_t tid,
                              struct stack_piece *first)
{
    if (record->stack.frames.size) {
        TRY(read_frames(stacks, record->stack.frames, record->stack.pointer_size, first));
        return append_addresses(stacks, first->depth);
    }
    struct stack_piece *piece = find_piece(stacks, tid, first->cpu, KERNEL_HALF | USER_HALF, 0);
    if (!piece)
        return NULL;
    /* Halves that were written in the same tick may have been sorted either way. */
    struct stack_piece *kernel = find_piece(stacks, piece->tid, first->cpu, KERNEL_HALF, 0);
    if (kernel && kernel->order.rank == piece->order.rank)
        piece = kernel;
    *first = *piece;
    piece->halves = 0;
    return append_piece(stacks, first);
}

/* A sample's walk may be missing, or may start elsewhere, as in a 32-bit thread that is new. */
static pk_error *start_with(struct stacks *stacks, uint64_t address)
{
    if (stacks->stack.count && stacks->stack.items[0] == address)
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(&stacks->stack, stacks->stack.count + 1));
    memmove(stacks->stack.items + 1, stacks->stack.items, stacks->stack.count++ * sizeof address);
    stacks->stack.items[0] = address;
    return NULL;
}

pk_error *stacks_find(struct stacks *stacks, const struct etl_layout *layout,
                      const struct record *record, const struct event *event, uint32_t *pid)
{
    stacks->stack.count = 0;
    if (is_stack_record(layout) || (layout && layout->class->use == CLASS_MERGE))
        return NULL;
    if (UNLIKELY(!stacks->is_resolved))
        TRY(resolve_keys(stacks));
    TRY(advance(stacks, record->header.raw_time));

    /* Of the threads that a payload names, only a sample's is sure to be the one that ran. */
    bool is_sample = layout && layout->role == ROLE_SAMPLE;
    uint32_t tid = is_sample ? event->tid : record->header.tid;
    struct stack_piece first = {.pid = event->pid, .tid = tid, .cpu = (uint16_t)event->cpu};
    if (stacks->now.count || record->stack.frames.size)
        TRY(append_first(stacks, record, tid, &first));
    if (first.halves == KERNEL_HALF)
        TRY(append_user_half(stacks, &first, record->header.raw_time));
    *pid = first.pid;

    uint64_t address = is_sample ? layout_number(layout, PART_ADDRESS, record->payload, 0) : 0;
    return address ? start_with(stacks, address) : NULL;
}
