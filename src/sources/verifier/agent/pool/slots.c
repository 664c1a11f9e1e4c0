/* Size classes, and the quarantine that a freed slot waits in before it is used again. */
#include "sources/verifier/agent/pool/pool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    FRONT = 16,     /* bytes before a plain block */
    LEAST_BACK = 8, /* and after it */
    LINEAR_CLASSES = 16,
    LARGEST_PLAIN = 4 << 20,
    LARGEST_CRAMPED = 128 << 10, /* the same under a limit on addresses, where rounding up hurts */
    PLAIN_CLASSES = LINEAR_CLASSES + 4 * 14 + 1,
    GUARDED_CLASSES = 7, /* of 1, 2, 4 ... pages */
    PLAIN_SPAN = 1 << 20,
    GUARDED_SPAN_PAGES = 1024,

    /* How much waits. A guarded slot or a span of its own holds no memory meanwhile. */
    PLAIN_QUARANTINE_BYTES = 128 << 10,
    GUARDED_QUARANTINE_SLOTS = 16384,
    OWN_SPAN_QUARANTINE = 8,
    OWN_SPAN_SHARE = 256, /* of a limit on addresses; a larger one does not wait */
    LOOK_AHEAD = 8,
    FIRST_TRIM = 16 << 20,
};

#define LARGEST_BLOCK ((size_t)1 << (ADDRESS_BITS - 2))
#define LARGEST_ALIGNMENT ((size_t)1 << 30)

struct class
{
    struct span *span; /* the one with slots that were never used */
    struct queue free;
};

static struct {
    struct class plain[PLAIN_CLASSES];
    struct class guarded[GUARDED_CLASSES];
    struct queue quarantine, own_spans;
    size_t quarantined_bytes;
    size_t guarded_blocks;
    size_t trimmed_bytes;  /* span_plain_bytes after the last trim */
    size_t mapping_budget; /* in blocks; 0 until it is needed */
} slots;

/* Steps of 16 bytes up to 256, and then four to each doubling. */
static unsigned plain_class(size_t room, size_t *stride)
{
    if (room <= 16 * LINEAR_CLASSES) {
        *stride = (room + 15) & -(size_t)16;
        return (unsigned)(*stride / 16);
    }
    unsigned shift = 61 - (unsigned)__builtin_clzl(room - 1);
    size_t steps = ((room - 1) >> shift) + 1;
    *stride = steps << shift;
    return LINEAR_CLASSES + 4 * (shift - 6) + (unsigned)steps - 4;
}

static struct slot take_unused(struct class *class, unsigned number, size_t stride,
                               size_t span_size, bool is_guarded)
{
    if (!class->span || class->span->used == class->span->count) {
        /* What one size has freed can then serve another. */
        if (span_plain_bytes > slots.trimmed_bytes + slots.trimmed_bytes / 4 + FIRST_TRIM)
            slots_trim(false);
        class->span =
            span_create(stride, (uint32_t)MAX(span_size / stride, 1), (uint16_t)number, is_guarded);
    }
    return class->span ? slot_at(class->span, class->span->used++) : (struct slot){0};
}

static void release_own_spans(size_t keep)
{
    while (slots.own_spans.count > keep)
        span_destroy(queue_take_oldest(&slots.own_spans).span);
}

static bool is_idle(const struct span *span)
{
    for (uint32_t i = 0; i < span->used; i++) {
        if (span->blocks[i].state == BLOCK_LIVE || span->blocks[i].is_parked)
            return false;
    }
    return true;
}

NOINLINE void slots_trim(bool is_urgent)
{
    if (is_urgent)
        release_own_spans(0);
    for (struct span *span = span_list; span; span = span->next)
        span->is_doomed =
            span->class != OWN_SPAN && (is_urgent || !span->is_guarded) && is_idle(span);
    for (size_t i = 0; i < slots.quarantine.count; i++)
        queue_peek(&slots.quarantine, i).span->is_doomed = false;
    queues_drop_doomed();
    for (struct span *span = span_list, *next; span; span = next) {
        next = span->next;
        if (!span->is_doomed)
            continue;
        struct class *class = &(span->is_guarded ? slots.guarded : slots.plain)[span->class];
        class->span = class->span == span ? NULL : class->span;
        span_destroy(span);
    }
    slots.trimmed_bytes = span_plain_bytes;
}

void slots_recover(void)
{
    slots.quarantined_bytes = 0;
}

static NOINLINE struct slot take_own_span(size_t stride, bool is_guarded)
{
    struct slot slot = take_unused(&(struct class){0}, OWN_SPAN, stride, 0, is_guarded);
    if (slot.span || !slots.own_spans.count)
        return slot;
    release_own_spans(0);
    return take_unused(&(struct class){0}, OWN_SPAN, stride, 0, is_guarded);
}

static bool is_possible(const struct request *request)
{
    return request->size <= LARGEST_BLOCK && request->alignment <= LARGEST_ALIGNMENT;
}

struct slot slots_take_plain(const struct request *request, bool *is_zero)
{
    if (UNLIKELY(!is_possible(request)))
        return (struct slot){0};
    size_t alignment = MAX(request->alignment, FRONT), stride;
    size_t room = alignment + request->size + LEAST_BACK;
    struct slot slot;
    *is_zero = true;
    if (UNLIKELY(room > LARGEST_CRAMPED) &&
        (room > LARGEST_PLAIN || verifier_address_limit() != SIZE_MAX)) {
        slot = take_own_span(room, false);
    } else {
        unsigned number = plain_class(room, &stride);
        struct class *class = &slots.plain[number];
        *is_zero = !class->free.count;
        slot = class->free.count ? queue_take_newest(&class->free)
                                 : take_unused(class, number, stride, PLAIN_SPAN, false);
    }
    if (slot.span) {
        uintptr_t address = (slot_start(slot) + FRONT + alignment - 1) & -alignment;
        *slot.block =
            (struct block){request->size, .offset = (uint32_t)(address - slot_start(slot))};
    }
    return slot;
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
    release_own_spans(0);
    return span_resize(slot, room);
}

static struct slot take_guarded_slot(size_t room)
{
    size_t page = verifier.page_size, pages = (room + page - 1) / page;
    unsigned number = pages <= 1 ? 0 : 64 - (unsigned)__builtin_clzl(pages - 1);
    if (number >= GUARDED_CLASSES)
        return take_own_span((pages + 1) * page, true);
    struct class *class = &slots.guarded[number];
    if (class->free.count > (size_t)GUARDED_QUARANTINE_SLOTS >> number)
        return queue_take_oldest(&class->free);
    struct slot slot = take_unused(class, number, (((size_t)1 << number) + 1) * page,
                                   (GUARDED_SPAN_PAGES - 1) * page, true);
    return slot.span || !class->free.count ? slot : queue_take_oldest(&class->free);
}

static void give_back_guarded(struct slot slot)
{
    if (slot.span->class != OWN_SPAN) {
        queue_push(&slots.guarded[slot.span->class].free, slot);
        return;
    }
    if (slot.span->length > verifier_address_limit() / OWN_SPAN_SHARE ||
        !queue_push(&slots.own_spans, slot))
        span_destroy(slot.span);
    release_own_spans(OWN_SPAN_QUARANTINE);
}

struct slot slots_take_guarded(const struct request *request, bool *is_zero)
{
    if (!is_possible(request))
        return (struct slot){0};
    size_t page = verifier.page_size;
    size_t alignment = MAX(request->alignment, verifier.settings.alignment);
    size_t room = request->size + (alignment > page ? alignment : 0);
    struct slot slot = request->size && room <= page ? parking_take() : (struct slot){0};
    bool is_open = slot.span;
    *is_zero = !is_open;
    slot = is_open ? slot : take_guarded_slot(room);
    if (!slot.span)
        return slot;
    uintptr_t address = verifier.settings.guard_at_start
                            ? slot_start(slot) + alignment - 1
                            : slot_start(slot) + slot.span->stride - page - request->size;
    *slot.block = (struct block){request->size,
                                 .offset = (uint32_t)((address & -alignment) - slot_start(slot))};
    if (is_open || span_open(slot)) {
        slots.guarded_blocks++;
        return slot;
    }
    give_back_guarded(slot);
    return (struct slot){0};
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

static void release_oldest(const struct call *call)
{
    struct slot slot = queue_take_oldest(&slots.quarantine);
    slots.quarantined_bytes -= weight_of(slot);
    /* The program has had time to push these out of the cache. */
    if (slots.quarantine.count > LOOK_AHEAD) {
        struct slot later = queue_peek(&slots.quarantine, LOOK_AHEAD);
        __builtin_prefetch(later.block);
        for (size_t offset = 0; offset < 3 * 64; offset += 64)
            __builtin_prefetch((char *)slot_start(later) +
                               MIN(offset + FRONT, later.span->stride - 1));
    }
    patterns_check_freed(call, slot);
    queue_push(&slots.plain[slot.span->class].free, slot);
}

static NOINLINE void give_back_pages(const struct call *call, struct slot slot)
{
    if (slot.span->is_guarded) {
        slots.guarded_blocks--;
        if (parking_add(slot))
            return;
        span_close(slot);
    } else {
        madvise((void *)slot_start(slot), slot.span->stride, MADV_DONTNEED);
    }
    if (call->node && slot.block->module)
        verifier.process->statistics.trims++;
    give_back_guarded(slot);
}

void slots_give_back(const struct call *call, struct slot slot)
{
    if (UNLIKELY(slot.span->is_guarded || slot.span->class == OWN_SPAN)) {
        give_back_pages(call, slot);
    } else if (!slot.block->is_patterned) {
        queue_push(&slots.plain[slot.span->class].free, slot);
    } else if (queue_push(&slots.quarantine, slot)) {
        patterns_write_freed(slot);
        slots.quarantined_bytes += weight_of(slot);
        while (slots.quarantined_bytes > PLAIN_QUARANTINE_BYTES)
            release_oldest(call);
    }
}

void slots_check_freed(const struct call *call)
{
    while (slots.quarantine.count)
        release_oldest(call);
}
