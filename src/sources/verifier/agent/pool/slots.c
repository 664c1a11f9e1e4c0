/* Size classes, and the quarantine that a freed slot waits in before it is used again. */
#include "sources/verifier/agent/pool/pool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    CACHE_LINE = 64,
    LARGEST_PLAIN = 4 << 20,
    LARGEST_CRAMPED = 128 << 10, /* the same under a limit on addresses, where rounding up hurts */
    LEAST_PLAIN_SPAN = 16 << 10,
    LEAST_GUARDED_SPAN = 128 << 10,
    /* Patterns touch every page of such slots, so a huge page costs at most its unused end. */
    LARGEST_HUGE_STRIDE = 8 << 10,
    LEAST_HUGE_CLASS = 3 << 20,
    PLAIN_SPAN = 1 << 20,
    GUARDED_SPAN_PAGES = 1024,

    /* How much waits in each arena. A guarded slot or a span of its own holds no memory meanwhile.
     */
    PLAIN_QUARANTINE_BYTES = 128 << 10,
    GUARDED_QUARANTINE_SLOTS = 16384,
    OWN_SPAN_QUARANTINE = 8,
    OWN_SPAN_SHARE = 256, /* of a limit on addresses; a larger one does not wait */
    LOOK_AHEAD = 8,
    FIRST_TRIM = 16 << 20,
};

#define LARGEST_BLOCK ((size_t)1 << (ADDRESS_BITS - 2))
#define LARGEST_ALIGNMENT ((size_t)1 << 30)

static struct {
    uint64_t guarded_blocks;
    size_t trimmed_bytes;  /* span_plain_bytes after the last trim */
    size_t mapping_budget; /* in blocks; 0 until it is needed */
} slots;

/*
 * Steps of 16 bytes up to 320, and then four to each doubling, plus a cache line. With that line a
 * power of two has room for its patterns, and the starts of blocks do not crowd into a few sets.
 */
static unsigned plain_class(size_t room, size_t *stride)
{
    if (room <= 16 * LINEAR_CLASSES) {
        *stride = (room + 15) & -(size_t)16;
        return (unsigned)(*stride / 16);
    }
    room -= CACHE_LINE;
    unsigned shift = 61 - (unsigned)__builtin_clzl(room - 1);
    size_t steps = ((room - 1) >> shift) + 1;
    *stride = (steps << shift) + CACHE_LINE;
    return LINEAR_CLASSES + 4 * (shift - 6) + (unsigned)steps - 4;
}

/* A class grows by half at a time, so that a small program stays small. */
static void choose_size(const struct size_class *class, struct span_shape *shape)
{
    size_t size = shape->is_guarded ? MIN(MAX(class->bytes / 2, LEAST_GUARDED_SPAN),
                                          (GUARDED_SPAN_PAGES - 1) * verifier.page_size)
                                    : MIN(MAX(class->bytes / 2, LEAST_PLAIN_SPAN), PLAIN_SPAN);
    shape->is_huge = !shape->is_guarded && class->bytes >= LEAST_HUGE_CLASS &&
                     shape->stride <= LARGEST_HUGE_STRIDE && verifier.page_size &&
                     verifier_address_limit() == SIZE_MAX;
    shape->count = (uint32_t)MAX((shape->is_huge ? HUGE_PAGE : size) / shape->stride, 1);
}

/* What one size or arena has freed can then serve another. */
static void trim_if_grown(struct arena *held)
{
    size_t trimmed = LOAD_RELAXED(&slots.trimmed_bytes);
    if (LOAD_RELAXED(&span_plain_bytes) <= trimmed + trimmed / 4 + FIRST_TRIM)
        return;
    slots_trim(held, false);
    for (struct arena *other = arenas; other < arenas + LOAD_ACQUIRE(&arena_count); other++) {
        if (other != held && arena_try_other(other)) {
            slots_trim(other, false);
            arena_unlock_other(other);
        }
    }
}

static NOINLINE bool add_span(struct arena *arena, struct size_class *class,
                              struct span_shape shape)
{
    trim_if_grown(arena);
    shape.arena = arena->number;
    choose_size(class, &shape);
    if ((class->span = span_create(shape, &arena->spans)))
        class->bytes += class->span->length;
    return class->span;
}

static struct slot take_unused(struct arena *arena, struct size_class *class, unsigned number,
                               size_t stride, bool is_guarded)
{
    if ((!class->span || class->span->used == class->span->count) &&
        !add_span(arena, class,
                  (struct span_shape){stride, .class = (uint16_t)number, .is_guarded = is_guarded}))
        return (struct slot){0};
    return slot_at(class->span, class->span->used++);
}

static void release_own_spans(struct arena *arena, size_t keep)
{
    while (arena->own_spans.count > keep)
        span_destroy(queue_take_oldest(&arena->own_spans).span);
}

static bool is_idle(const struct span *span)
{
    for (uint32_t i = 0; i < span->used; i++) {
        if (span->blocks[i].state == BLOCK_LIVE || span->blocks[i].is_parked)
            return false;
    }
    return true;
}

NOINLINE void slots_trim(struct arena *arena, bool is_urgent)
{
    if (is_urgent)
        release_own_spans(arena, 0);
    bool has_doomed = false;
    for (struct span *span = arena->spans; span; span = span->next) {
        span->is_doomed =
            span->class != OWN_SPAN && (is_urgent || !span->is_guarded) && is_idle(span);
        has_doomed |= span->is_doomed;
    }
    for (size_t i = 0; i < arena->quarantine.count; i++)
        queue_peek(&arena->quarantine, i).span->is_doomed = false;
    if (has_doomed)
        arena_each_queue(arena, queue_drop_doomed);
    for (struct span *span = arena->spans, *next; span; span = next) {
        next = span->next;
        if (!span->is_doomed)
            continue;
        struct size_class *class = &(span->is_guarded ? arena->guarded : arena->plain)[span->class];
        class->span = class->span == span ? NULL : class->span;
        class->bytes -= MIN(span->length, class->bytes);
        span_destroy(span);
    }
    STORE_RELAXED(&slots.trimmed_bytes, LOAD_RELAXED(&span_plain_bytes));
}

static NOINLINE struct slot take_own_span(struct arena *arena, size_t stride, bool is_guarded)
{
    struct span_shape shape = {stride, 1, OWN_SPAN, arena->number, is_guarded};
    trim_if_grown(arena);
    struct span *span = span_create(shape, &arena->spans);
    if (!span && arena->own_spans.count) {
        release_own_spans(arena, 0);
        span = span_create(shape, &arena->spans);
    }
    return span ? slot_at(span, span->used++) : (struct slot){0};
}

static bool is_possible(const struct request *request)
{
    return request->size <= LARGEST_BLOCK && request->alignment <= LARGEST_ALIGNMENT;
}

struct located slots_take_plain(struct arena *arena, const struct request *request, bool *is_zero)
{
    if (UNLIKELY(!is_possible(request)))
        return (struct located){0};
    size_t alignment = MAX(request->alignment, FRONT);
    size_t room = alignment + request->size + LEAST_BACK, stride = room;
    struct slot slot;
    *is_zero = true;
    if (UNLIKELY(room > LARGEST_CRAMPED) &&
        (room > LARGEST_PLAIN || verifier_address_limit() != SIZE_MAX)) {
        slot = take_own_span(arena, room, false);
    } else {
        unsigned number = plain_class(room, &stride);
        struct size_class *class = &arena->plain[number];
        *is_zero = !class->free.count;
        slot = class->free.count ? queue_take_newest(&class->free)
                                 : take_unused(arena, class, number, stride, false);
    }
    if (UNLIKELY(!slot.span))
        return (struct located){0};
    uintptr_t start = slot_start(slot), address = (start + FRONT + alignment - 1) & -alignment;
    return (struct located){slot, address, request->size, start + stride - address};
}

bool slots_can_resize(struct slot slot, size_t size)
{
    size_t room = slot.span->stride - slot.block->offset - LEAST_BACK;
    return !slot.span->is_guarded && size <= room && size >= room / 2;
}

/* Moving a guarded block's pages takes its end away from the guard page, so small ones are copied.
 */
bool slots_can_remap(struct slot slot, size_t size)
{
    size_t least = slot.span->is_guarded ? LARGEST_PLAIN : LARGEST_CRAMPED;
    return slot.span->class == OWN_SPAN && MIN(size, (size_t)slot.block->size) >= least &&
           size <= LARGEST_BLOCK && !slot.block->is_watched && !slot.block->is_nonpaged;
}

bool slots_remap(struct slot slot, size_t size)
{
    size_t room = slot.block->offset + size + (slot.span->is_guarded ? 0 : LEAST_BACK);
    if (span_resize(slot, room))
        return true;
    release_own_spans(arena_of(slot), 0);
    return span_resize(slot, room);
}

static struct slot take_guarded_slot(struct arena *arena, size_t room)
{
    size_t page = verifier.page_size, pages = (room + page - 1) / page;
    unsigned number = pages <= 1 ? 0 : 64 - (unsigned)__builtin_clzl(pages - 1);
    if (number >= GUARDED_CLASSES)
        return take_own_span(arena, (pages + 1) * page, true);
    struct size_class *class = &arena->guarded[number];
    if (class->free.count > (size_t)GUARDED_QUARANTINE_SLOTS >> number)
        return queue_take_oldest(&class->free);
    struct slot slot = take_unused(arena, class, number, (((size_t)1 << number) + 1) * page, true);
    return slot.span || !class->free.count ? slot : queue_take_oldest(&class->free);
}

static void give_back_guarded(struct slot slot)
{
    struct arena *arena = arena_of(slot);
    if (slot.span->class != OWN_SPAN) {
        queue_push(&arena->guarded[slot.span->class].free, slot);
        return;
    }
    if (slot.span->length > verifier_address_limit() / OWN_SPAN_SHARE ||
        !queue_push(&arena->own_spans, slot))
        span_destroy(slot.span);
    release_own_spans(arena, OWN_SPAN_QUARANTINE);
}

struct located slots_take_guarded(struct arena *arena, const struct request *request, bool *is_zero)
{
    if (!is_possible(request))
        return (struct located){0};
    size_t page = verifier.page_size;
    size_t alignment = MAX(request->alignment, verifier.settings.alignment);
    size_t room = request->size + (alignment > page ? alignment : 0);
    struct slot slot = request->size && room <= page ? parking_take(arena) : (struct slot){0};
    bool is_open = slot.span;
    *is_zero = !is_open;
    slot = is_open ? slot : take_guarded_slot(arena, room);
    if (!slot.span)
        return (struct located){0};
    uintptr_t address = verifier.settings.guard_at_start
                            ? slot_start(slot) + alignment - 1
                            : slot_start(slot) + slot.span->stride - page - request->size;
    *slot.block = (struct block){request->size,
                                 .offset = (uint32_t)((address & -alignment) - slot_start(slot))};
    if (is_open || span_open(slot)) {
        verifier_add(&slots.guarded_blocks, 1);
        return locate(slot);
    }
    give_back_guarded(slot);
    return (struct located){0};
}

/* Under mprotect a live block takes two mappings. Half of the limit is left to the program. */
static size_t read_mapping_budget(void)
{
    char text[24] = "65530";
    int fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/sys/vm/max_map_count", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        syscall(SYS_read, fd, text, sizeof text - 1);
        syscall(SYS_close, fd);
    }
    return strtoul(text, NULL, 10) / 4 + 1;
}

bool slots_have_budget(void)
{
    if (verifier.settings.guard_method == PK_GUARD_BY_MPROTECT) {
        if (!slots.mapping_budget)
            slots.mapping_budget = read_mapping_budget();
        if (slots.guarded_blocks >= slots.mapping_budget)
            return false;
    }
    return (slots.guarded_blocks + 1) * verifier.page_size <= verifier.settings.guard_budget;
}

/* A large block counts for little, or it would push all the others out. */
static size_t weight_of(struct slot slot)
{
    return MIN(slot.span->stride, PLAIN_QUARANTINE_BYTES / 16);
}

static void release_oldest(struct arena *arena, const struct call *call)
{
    struct slot slot = queue_take_oldest(&arena->quarantine);
    arena->quarantined_bytes -= weight_of(slot);
    /* The program has had time to push these out of the cache. */
    if (arena->quarantine.count > LOOK_AHEAD) {
        struct slot later = queue_peek(&arena->quarantine, LOOK_AHEAD);
        __builtin_prefetch(later.block);
        __builtin_prefetch((char *)slot_start(later) + FRONT);
        __builtin_prefetch((char *)slot_start(later) + FRONT + CACHE_LINE);
    }
    patterns_check_freed(call, locate(slot));
    queue_push(&arena->plain[slot.span->class].free, slot);
}

static NOINLINE void give_back_pages(const struct call *call, struct slot slot)
{
    if (slot.span->is_guarded) {
        verifier_add(&slots.guarded_blocks, -1);
        if (parking_add(slot))
            return;
        span_close(slot);
    } else {
        madvise((void *)slot_start(slot), slot.span->stride, MADV_DONTNEED);
    }
    if (call->node && slot.block->module)
        VERIFIER_COUNT(trims);
    give_back_guarded(slot);
}

void slots_give_back(struct arena *arena, const struct call *call, struct located block)
{
    struct slot slot = block.slot;
    if (UNLIKELY(block.is_guarded || slot.span->class == OWN_SPAN)) {
        give_back_pages(call, slot);
    } else if (!slot.block->is_patterned) {
        queue_push(&arena->plain[slot.span->class].free, slot);
    } else if (queue_push(&arena->quarantine, slot)) {
        arena->quarantined_bytes += weight_of(slot);
        patterns_write_freed(block);
        while (arena->quarantined_bytes > PLAIN_QUARANTINE_BYTES)
            release_oldest(arena, call);
    }
}

void slots_check_freed(struct arena *arena, const struct call *call)
{
    while (arena->quarantine.count)
        release_oldest(arena, call);
}
