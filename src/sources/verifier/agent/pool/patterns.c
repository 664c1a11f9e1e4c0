/* Known bytes beside each block and in each freed one, which show a stray write after the fact. */
#include "base/bytes.h"
#include "sources/verifier/agent/pool/pool.h"

enum {
    MOST_FREED = 128, /* from the block's start */
};

#define WORD_OF(byte) ((byte)*UINT64_C(0x0101010101010101))

struct stretch {
    uint8_t *start;
    size_t size;
};

/* Not by memset, whose hook would find it out of bounds; so the compiler is not told the byte. */
static ALWAYS_INLINE void fill(struct stretch stretch, uint8_t byte)
{
    uint64_t word = WORD_OF(byte);
    if (UNLIKELY(stretch.size < 8)) {
        for (size_t i = 0; i < stretch.size; i++)
            ((volatile uint8_t *)stretch.start)[i] = byte;
        return;
    }
    __asm__("" : "+r"(word));
    store_u64(stretch.start, word);
    for (size_t i = 8; i + 8 < stretch.size; i += 8)
        store_u64(stretch.start + i, word);
    store_u64(stretch.start + stretch.size - 8, word);
}

static ALWAYS_INLINE bool is_filled(struct stretch stretch, uint8_t byte)
{
    uint64_t word = WORD_OF(byte), changed = 0;
    if (stretch.size < 8) {
        for (size_t i = 0; i < stretch.size; i++)
            changed |= stretch.start[i] ^ byte;
        return !changed;
    }
    for (size_t i = 0; i + 8 < stretch.size; i += 8)
        changed |= load_u64(stretch.start + i) ^ word;
    return !(changed | (load_u64(stretch.start + stretch.size - 8) ^ word));
}

static ALWAYS_INLINE struct stretch slack_before(struct slot slot)
{
    uintptr_t address = block_address(slot);
    size_t size = slot.span->is_guarded ? MIN(address & (verifier.page_size - 1), MOST_SLACK) : 16;
    return (struct stretch){(uint8_t *)address - size, size};
}

static ALWAYS_INLINE struct stretch slack_after(struct slot slot)
{
    uintptr_t end = block_address(slot) + slot.block->size;
    size_t size = slot.span->is_guarded && !slot.block->is_aged
                      ? -end & (verifier.page_size - 1)
                      : slot_start(slot) + slot.span->stride - end;
    return (struct stretch){(uint8_t *)end, MIN(size, MOST_SLACK)};
}

static struct stretch freed_part(struct slot slot)
{
    return (struct stretch){(uint8_t *)block_address(slot),
                            MIN(((size_t)slot.block->size + 15) & ~(size_t)15, MOST_FREED)};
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

void patterns_write(struct slot slot)
{
    fill(slack_before(slot), SLACK_BYTE);
    fill(slack_after(slot), SLACK_BYTE);
}

void patterns_check(const struct call *call, struct slot slot)
{
    if (UNLIKELY(slot.span->is_guarded))
        traps_remove(slot);
    if (UNLIKELY(!is_filled(slack_before(slot), SLACK_BYTE)))
        report_change(call, slot, slack_before(slot), SLACK_BYTE);
    if (UNLIKELY(!is_filled(slack_after(slot), SLACK_BYTE)))
        report_change(call, slot, slack_after(slot), SLACK_BYTE);
}

/*
 * A plain block can be read in whole units, since it starts at a multiple of one and so does the
 * next slot. The first four take no branch on the size, which could not be predicted.
 */
#define EACH_UNIT(stretch, step)                                           \
    do {                                                                   \
        unit *first_ = (unit *)(stretch).start;                            \
        size_t last_ = ((stretch).size - !!(stretch).size) / sizeof(unit); \
        step(first_[0]), step(first_[MIN(last_, 1)]);                      \
        step(first_[MIN(last_, 2)]), step(first_[MIN(last_, 3)]);          \
        for (size_t i_ = 4; i_ <= last_; i_++)                             \
            step(first_[i_]);                                              \
    } while (0)

typedef uint64_t unit __attribute__((vector_size(16)));

static const unit freed_unit = {WORD_OF(FREED_BYTE), WORD_OF(FREED_BYTE)};

void patterns_write_freed(struct slot slot)
{
#define WRITE(to) ((to) = freed_unit)
    EACH_UNIT(freed_part(slot), WRITE);
}

void patterns_check_freed(const struct call *call, struct slot slot)
{
    unit changed = {0};
#define GATHER(from) (changed |= (from) ^ freed_unit)
    EACH_UNIT(freed_part(slot), GATHER);
    if (UNLIKELY(changed[0] | changed[1]))
        report_change(call, slot, freed_part(slot), FREED_BYTE);
}
