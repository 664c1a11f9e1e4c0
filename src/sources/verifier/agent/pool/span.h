/*
 * The allocator's memory. A span is a mapping cut into equal slots, and each slot holds one block.
 * What is known of a block is kept apart from it, where the program's faults cannot reach.
 *
 *     plain      [pattern][block][pattern ...]
 *     guarded    [... pattern][block][guard page]     with one more guard page before the first
 */
#pragma once

#include "sources/verifier/agent/pool/span_map.h"

#pragma GCC visibility push(hidden)

enum block_state {
    BLOCK_UNUSED,
    BLOCK_LIVE,
    BLOCK_FREED
};

enum family {
    FAMILY_MALLOC,
    FAMILY_NEW,
    FAMILY_NEW_ARRAY
};

struct block {
    uint64_t size : 48;
    uint64_t module : 16; /* its owner, or 0 if that is not verified */
    pk_stack allocated;
    pk_stack freed;
    uint32_t tag;
    uint32_t record;     /* in the shared list, or 0 */
    uint32_t offset;     /* in its slot */
    uint16_t generation; /* of the process that counted it, or 0; a child counts only its own */
    union {
        uint16_t flags; /* all that follow */
        struct {
            uint16_t state : 2;
            uint16_t family : 2;
            uint16_t growths : 4; /* by realloc, up to 15 */
            uint16_t is_patterned : 1;
            uint16_t is_nonpaged : 1;
            uint16_t is_watched : 1;
            uint16_t is_parked : 1;
            uint16_t is_aged : 1;     /* its guard page is accessible */
            uint16_t is_marked : 1;   /* by a search for pointers */
            uint16_t is_reported : 1; /* as a leak */
            uint16_t
                is_blamed : 1; /* a stray access was reported as it began, and will leave marks */
        };
    };
};

/* Its memory is never unmapped, so a stale hint can be read. */
struct span {
    uintptr_t start;     /* of the first slot */
    size_t length;       /* of all the slots; 0 once it is destroyed */
    uint64_t reciprocal; /* 2^64 / stride, rounded up; 0 if there is one slot */
    size_t stride;
    struct block *blocks;
    uint32_t count;
    uint16_t class;
    uint8_t arena;
    bool is_guarded;
    bool is_huge;
    bool is_by_mprotect;
    bool is_doomed; /* it is about to be destroyed */
    /* Other threads read the line above all the time. */
    _Alignas(64) uint32_t used;
    struct span *next, **link; /* in the list of its arena */
};

/* A slot, found from any address in it. It is two words, so that it is passed in registers. */
struct slot {
    struct span *span; /* NULL if the address is in no slot */
    struct block *block;
};

enum {
    OWN_SPAN = 255 /* the class of a block that has a span to itself */
};

extern size_t span_plain_bytes; /* in the spans of classes that have no guard pages */

static inline struct slot slot_at(struct span *span, uint32_t index)
{
    return (struct slot){span, &span->blocks[index]};
}

static inline uintptr_t slot_start(struct slot slot)
{
    return slot.span->start + (size_t)(slot.block - slot.span->blocks) * slot.span->stride;
}

/* The span that has a slot at the address, or NULL. */
static ALWAYS_INLINE struct span *span_of(uintptr_t address)
{
    struct span *span = span_hints[(address >> MAP_UNIT_BITS) % SPAN_HINTS];
    if (LIKELY(span && address - span->start < span->length))
        return span;
    span = span_may_hold((const void *)address) ? span_near(address) : NULL;
    return span && address - span->start < span->length ? span : NULL;
}

/* *offset is that of the address in the slot. */
static ALWAYS_INLINE struct slot slot_in(struct span *span, uintptr_t address, size_t *offset)
{
    size_t distance = address - span->start;
    size_t index = (size_t)(__extension__(unsigned __int128) distance * span->reciprocal >> 64);
    *offset = distance - index * span->stride;
    return (struct slot){span, span->blocks + index};
}

static ALWAYS_INLINE struct slot slot_and_offset_of(uintptr_t address, size_t *offset)
{
    struct span *span = span_of(address);
    return span ? slot_in(span, address, offset) : (struct slot){0};
}

static ALWAYS_INLINE struct slot slot_of(uintptr_t address)
{
    return slot_and_offset_of(address, &(size_t){0});
}

static inline uintptr_t block_address(struct slot slot)
{
    return slot_start(slot) + slot.block->offset;
}

/* A block with its measures, which the compiler would work out again after each store. */
struct located {
    struct slot slot;
    uintptr_t address;
    size_t size;
    size_t room; /* from the address to the end of the slot */
    bool is_guarded;
};

static ALWAYS_INLINE struct located locate_at(struct slot slot, uintptr_t address)
{
    return (struct located){slot, address, slot.block->size, slot.span->stride - slot.block->offset,
                            slot.span->is_guarded};
}

static ALWAYS_INLINE struct located locate(struct slot slot)
{
    return locate_at(slot, block_address(slot));
}

/* Of a guarded block: whether the very next byte on that side is inaccessible. */
static inline bool block_starts_at_guard(struct slot slot)
{
    bool follows_aged = slot.block > slot.span->blocks && slot.block[-1].is_aged &&
                        slot.block[-1].state == BLOCK_LIVE;
    return block_address(slot) % verifier.page_size == 0 && !follows_aged;
}

static inline bool block_ends_at_guard(struct slot slot)
{
    return (block_address(slot) + slot.block->size) % verifier.page_size == 0;
}

/* The live block that holds the address. */
static inline struct slot slot_holding(uintptr_t address)
{
    struct slot slot = slot_of(address);
    bool holds = slot.span && slot.block->state == BLOCK_LIVE &&
                 address - block_address(slot) < MAX((size_t)slot.block->size, 1);
    return holds ? slot : (struct slot){0};
}

/* Steps to the next slot that has been used. Start with a zeroed slot; false after the last. */
bool slot_next(struct slot *slot);

struct span_shape {
    size_t stride;
    uint32_t count; /* a guarded span may get fewer */
    uint16_t class;
    uint8_t arena;
    bool is_guarded;
    bool is_huge; /* its slots fill one huge page */
};

/* Adds it to the list. A guarded one starts with no page accessible. NULL if the system refuses. */
struct span *span_create(struct span_shape shape, struct span **list);
void span_destroy(struct span *span);
/* Moves or extends the pages of a span with one block, to hold so many bytes from its slot's start.
 */
bool span_resize(struct slot slot, size_t room);
/* The system has refused memory, so guard pages take no more addresses than they have now. */
void spans_hold_back(void);
/* In a child, if another thread held the arena's lock at the fork. */
void spans_recover(struct span **list);

/* Makes the pages of a guarded block accessible and zero, or takes them away. */
bool span_open(struct slot slot);
void span_close(struct slot slot);
/* Makes the guard page after a one-page block accessible too. Set is_aged for span_close. */
bool span_open_guard(struct slot slot);

/* Slots, oldest first. A zeroed queue is ready to use. */
struct queue {
    uintptr_t *items; /* a span above 16 bits of index */
    size_t head, count;
    size_t capacity; /* 0 or a power of two */
};

bool queue_grow(struct queue *queue);
void queue_deinit(struct queue *queue);
void queue_drop_doomed(struct queue *queue);

/* Where there is no memory the slot is just not used again. */
static inline bool queue_push(struct queue *queue, struct slot slot)
{
    if (UNLIKELY(queue->count == queue->capacity) && !queue_grow(queue))
        return false;
    queue->items[(queue->head + queue->count++) & (queue->capacity - 1)] =
        (uintptr_t)slot.span << 16 | (uintptr_t)(slot.block - slot.span->blocks);
    return true;
}

/* The one that follows `skip` others. There must be so many. */
static inline struct slot queue_peek(const struct queue *queue, size_t skip)
{
    uintptr_t item = queue->items[(queue->head + skip) & (queue->capacity - 1)];
    return slot_at((struct span *)(item >> 16), (uint16_t)item);
}

static inline struct slot queue_take_oldest(struct queue *queue)
{
    struct slot slot = queue_peek(queue, 0);
    queue->head++;
    queue->count--;
    return slot;
}

static inline struct slot queue_take_newest(struct queue *queue)
{
    return queue_peek(queue, --queue->count);
}

#pragma GCC visibility pop
