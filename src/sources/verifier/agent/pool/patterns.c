/* Known bytes beside each block and in each freed one, which show a stray write after the fact. */
#include "base/bytes.h"
#include "sources/verifier/agent/pool/pool.h"

enum {
    MOST_FREED = 128, /* from the block's start */
    WORD = sizeof(uint64_t),
    UNIT = 2 * WORD,
};

#define WORD_OF(byte) ((byte)*UINT64_C(0x0101010101010101))

typedef uint64_t unit __attribute__((vector_size(UNIT), aligned(1), may_alias));

struct stretch {
    uint8_t *start;
    size_t size; /* at most 4 units, or 8 whole ones */
};

/*
 * These cover a stretch with pieces that may overlap. A loop's end could not be predicted, and
 * memset's hook would find the stretch out of bounds.
 */
#define EACH_WORD(step, size) (step(0), step(((size)-WORD) / 2), step((size)-WORD))
#define EACH_UNIT(step, size) \
    (step(0), step(MIN(UNIT, (size)-UNIT)), step(MIN(2 * UNIT, (size)-UNIT)), step((size)-UNIT))

static ALWAYS_INLINE void fill(struct stretch stretch, uint8_t byte)
{
#define PUT_WORD(at) store_u64(stretch.start + (at), WORD_OF(byte))
#define PUT_UNIT(at) (*(unit *)(stretch.start + (at)) = (unit){WORD_OF(byte), WORD_OF(byte)})
    if (UNLIKELY(stretch.size < WORD)) {
        for (size_t i = 0; i < stretch.size; i++)
            ((volatile uint8_t *)stretch.start)[i] = byte;
    } else if (stretch.size <= 3 * WORD) {
        EACH_WORD(PUT_WORD, stretch.size);
    } else {
        EACH_UNIT(PUT_UNIT, stretch.size);
    }
}

#define GATHER_WORD(at) (changed[0] |= load_u64(stretch.start + (at)) ^ WORD_OF(byte))
#define GATHER_UNIT(at) (changed |= *(const unit *)(stretch.start + (at)) ^ WORD_OF(byte))

static ALWAYS_INLINE bool is_filled(struct stretch stretch, uint8_t byte)
{
    if (stretch.size > 3 * WORD) {
        unit changed = {0};
        EACH_UNIT(GATHER_UNIT, stretch.size);
        return !(changed[0] | changed[1]);
    }
    uint64_t changed[1] = {0};
    if (LIKELY(stretch.size >= WORD))
        EACH_WORD(GATHER_WORD, stretch.size);
    for (size_t i = 0; UNLIKELY(stretch.size < WORD) && i < stretch.size; i++)
        changed[0] |= stretch.start[i] ^ byte;
    return !changed[0];
}

struct slack {
    struct stretch before, after;
};

static ALWAYS_INLINE struct slack plain_slack(struct located block)
{
    uint8_t *start = (uint8_t *)block.address, *end = start + block.size;
    size_t after = block.room - block.size;
    if (after < LEAST_BACK)
        __builtin_unreachable();
    return (struct slack){{start - FRONT, FRONT}, {end, MIN(after, MOST_SLACK)}};
}

static struct slack guarded_slack(struct located block)
{
    uint8_t *start = (uint8_t *)block.address, *end = start + block.size;
    size_t before = MIN(block.address & (verifier.page_size - 1), MOST_SLACK);
    size_t after = block.slot.block->is_aged ? block.room - block.size
                                             : -(uintptr_t)end & (verifier.page_size - 1);
    return (struct slack){{start - before, before}, {end, MIN(after, MOST_SLACK)}};
}

/* Reports the changed byte that is nearest to the block. */
static NOINLINE void report_change(const struct call *call, struct slot slot,
                                   struct stretch stretch, uint8_t byte)
{
    if (!call->node || slot.block->is_blamed)
        return;
    bool is_before = (uintptr_t)stretch.start < block_address(slot);
    const uint8_t *at = is_before ? stretch.start + stretch.size - 1 : stretch.start;
    for (size_t left = stretch.size; --left && *at == byte;)
        at += is_before ? -1 : 1;
    /* Whoever happens to push a freed block out of the quarantine has nothing to do with it. */
    bool is_at_free = slot.block->state == BLOCK_LIVE && call->name;
    report_access(is_at_free ? call->stack : 0, slot, (uintptr_t)at, "write",
                  is_at_free   ? ", found when it was freed or resized"
                  : call->name ? ", found later"
                               : ", found at exit");
}

static ALWAYS_INLINE void write_slack(struct slack slack)
{
    fill(slack.before, SLACK_BYTE);
    fill(slack.after, SLACK_BYTE);
}

static ALWAYS_INLINE void check_slack(const struct call *call, struct slot slot, struct slack slack)
{
    if (UNLIKELY(!is_filled(slack.before, SLACK_BYTE)))
        report_change(call, slot, slack.before, SLACK_BYTE);
    if (UNLIKELY(!is_filled(slack.after, SLACK_BYTE)))
        report_change(call, slot, slack.after, SLACK_BYTE);
}

static NOINLINE void write_guarded(struct slot slot)
{
    write_slack(guarded_slack(locate(slot)));
}

static NOINLINE void check_guarded(const struct call *call, struct slot slot)
{
    traps_remove(slot);
    check_slack(call, slot, guarded_slack(locate(slot)));
}

void patterns_write(struct located block)
{
    if (UNLIKELY(block.is_guarded))
        write_guarded(block.slot);
    else
        write_slack(plain_slack(block));
}

void patterns_check(const struct call *call, struct located block)
{
    if (UNLIKELY(block.is_guarded))
        check_guarded(call, block.slot);
    else
        check_slack(call, block.slot, plain_slack(block));
}

/* A plain block can be read in whole units, since it starts at one and so does the next slot. */
static ALWAYS_INLINE struct stretch freed_part(struct located block)
{
    return (struct stretch){(uint8_t *)block.address,
                            MIN((MAX(block.size, 1) + UNIT - 1) & -UNIT, MOST_FREED)};
}

#define EACH_FREED_UNIT(step, size)                                          \
    ((size) <= 4 * UNIT ? EACH_UNIT(step, size)                              \
                        : (EACH_UNIT(step, 4 * UNIT), step((size)-4 * UNIT), \
                           step((size)-3 * UNIT), step((size)-2 * UNIT), step((size)-UNIT)))

void patterns_write_freed(struct located block)
{
    const uint8_t byte = FREED_BYTE;
    struct stretch stretch = freed_part(block);
    (void)EACH_FREED_UNIT(PUT_UNIT, stretch.size);
}

void patterns_check_freed(const struct call *call, struct located block)
{
    const uint8_t byte = FREED_BYTE;
    struct stretch stretch = freed_part(block);
    unit changed = {0};
    (void)EACH_FREED_UNIT(GATHER_UNIT, stretch.size);
    if (UNLIKELY(changed[0] | changed[1]))
        report_change(call, block.slot, stretch, byte);
}
