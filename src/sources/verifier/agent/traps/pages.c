/* Which blocks are trapped, the protection of their pages, and each one's share of the budget. */
#include "sources/verifier/agent/traps/traps.h"
#include "wire/hash.h"

#include <sys/mman.h>

enum {
    MOST_BLOCKS = 8192, /* in a process's life */
    INDEX_SIZE = 2 * MOST_BLOCKS,
    STACK_COUNTS = 4096,
    /* The last third of the budget is kept for the first blocks from each stack. */
    RARE_BLOCKS = 2,
    SHARES = 4, /* one block may spend this part of the budget */
    SYSTEM_CALL_ARGUMENTS = 6,
};

static struct {
    uint32_t count;
    uint32_t lent_count;
    bool has_lent_all;
    struct trapped_block *lent[SYSTEM_CALL_ARGUMENTS];
    uint8_t from_stack[STACK_COUNTS];
    uint16_t index[INDEX_SIZE]; /* a hash table of numbers in `blocks`, plus 1 */
    struct trapped_block blocks[MOST_BLOCKS];
} pages;

static uint16_t *index_of(struct slot slot)
{
    for (uint64_t hash = pk_hash_word(0, (uintptr_t)slot.block);; hash++) {
        uint16_t *number = &pages.index[hash % INDEX_SIZE];
        if (!*number || pages.blocks[*number - 1].slot.block == slot.block)
            return number;
    }
}

static struct trapped_block *find(struct slot slot)
{
    uint16_t number = slot.span && slot.span->is_guarded ? *index_of(slot) : 0;
    return number && pages.blocks[number - 1].is_trapped ? &pages.blocks[number - 1] : NULL;
}

struct trapped_block *pages_find(uintptr_t address)
{
    return find(slot_of(address));
}

static uintptr_t last_page(const struct trapped_block *block)
{
    return (start_of(block) + block->slot.block->size - 1) & -verifier.page_size;
}

/* The first that traps. */
static uintptr_t first_page(const struct trapped_block *block)
{
    return block->has_open_start ? last_page(block) : start_of(block) & -verifier.page_size;
}

static bool has_inner_pages(const struct trapped_block *block)
{
    return last_page(block) - first_page(block) > verifier.page_size;
}

bool pages_cover(const struct trapped_block *block, uintptr_t address)
{
    uintptr_t page = address & -verifier.page_size;
    return page == first_page(block) || page == last_page(block);
}

static bool protect(uintptr_t address, int protection)
{
    return !GATE_SYSCALL(SYS_mprotect, address & -verifier.page_size, verifier.page_size,
                         protection);
}

/* Both pages, even if one end is at a guard: the last shows a block that becomes a stack. */
static bool protect_block(const struct trapped_block *block, int protection)
{
    bool is_done = protect(first_page(block), protection);
    return (last_page(block) == first_page(block) || protect(last_page(block), protection)) &&
           is_done;
}

static void count_cover(const struct trapped_block *block, int change)
{
    struct slot slot = block->slot;
    counters_change_cover(slot, change * !(block->has_open_start || block_starts_at_guard(slot)),
                          change * !block_ends_at_guard(slot));
}

static void note_limit(enum pk_trap_limit why)
{
    /* The reason for a stop says more than that of a single block. */
    if (*verifier.generation && (!verifier.process->trap_limit || !traps.is_on))
        verifier.process->trap_limit = why;
}

/* Merging and splitting mappings costs more than protecting them. A flag of its own prevents it.
 * This one does no harm, since the traps stop before a core is dumped. */
static void set_apart(struct trapped_block *block, bool is_apart)
{
    uintptr_t start = first_page(block);
    GATE_SYSCALL(SYS_madvise, start, last_page(block) + verifier.page_size - start,
                 is_apart ? MADV_DONTDUMP : MADV_DODUMP);
    block->is_apart = is_apart;
}

static void open_for_good(struct trapped_block *block)
{
    block->is_trapped = block->is_lent = false;
    protect_block(block, PROT_READ | PROT_WRITE);
    if (block->is_apart)
        set_apart(block, false);
}

void pages_give_up(struct trapped_block *block, enum pk_trap_limit why)
{
    if (!block->is_trapped)
        return;
    open_for_good(block);
    count_cover(block, -1);
    note_limit(why);
}

void pages_give_up_all(enum pk_trap_limit why)
{
    for (uint32_t i = 0; i < pages.count; i++)
        pages_give_up(&pages.blocks[i], why);
}

void pages_allow_for_handlers(void)
{
    if (traps.has_handlers)
        return;
    traps.has_handlers = true;
    for (struct trapped_block *block = pages.blocks; block < pages.blocks + pages.count; block++) {
        if (block->is_trapped && has_inner_pages(block))
            pages_give_up(block, PK_TRAPS_SIGNAL);
    }
}

void pages_open(struct trapped_block *block, uintptr_t address)
{
    if (!block->is_apart && block->is_trapped)
        set_apart(block, true);
    protect(address, PROT_READ | PROT_WRITE);
    traps.spent += COST_OF_OPENING;
}

void pages_close(struct trapped_block *block, uintptr_t address)
{
    if (block->is_trapped && !protect(address, PROT_NONE))
        pages_give_up(block, PK_TRAPS_SYSTEM);
}

static bool has_budget(bool is_rare)
{
    return traps.spent < traps.budget - (is_rare ? 0 : traps.budget / 3);
}

void pages_charge(struct trapped_block *block, unsigned cost)
{
    traps.spent += cost;
    block->spent += cost;
    if (block->spent > traps.budget / SHARES || !has_budget(block->is_rare))
        pages_give_up(block, PK_TRAPS_BUDGET);
}

static bool lend(struct trapped_block *block)
{
    if (!block || !block->is_trapped || block->is_lent)
        return false;
    pages_charge(block, COST_OF_BLOCK);
    if (!block->is_trapped)
        return false;
    block->is_lent = true;
    protect_block(block, PROT_READ | PROT_WRITE);
    return true;
}

bool pages_lend(uintptr_t address)
{
    struct trapped_block *block = pages_find(address);
    if (!lend(block))
        return false;
    pages.lent[pages.lent_count++] = block;
    return true;
}

bool pages_lend_all(void)
{
    for (uint32_t i = 0; i < pages.count; i++)
        pages.has_lent_all |= lend(&pages.blocks[i]);
    return pages.has_lent_all;
}

static void end_loans(bool is_call_over)
{
    for (uint32_t i = 0; i < (pages.has_lent_all ? pages.count : pages.lent_count); i++) {
        struct trapped_block *block = pages.has_lent_all ? &pages.blocks[i] : pages.lent[i];
        if (block->is_lent && !(is_call_over && protect_block(block, PROT_NONE)))
            pages_give_up(block, is_call_over ? PK_TRAPS_SYSTEM : PK_TRAPS_SIGNAL);
        block->is_lent = false;
    }
    pages.lent_count = 0;
    pages.has_lent_all = false;
}

void pages_take_back(void)
{
    end_loans(true);
}

void pages_give_up_lent(void)
{
    end_loans(false);
}

static void add(struct slot slot)
{
    uint8_t *earlier = &pages.from_stack[slot.block->allocated % STACK_COUNTS];
    bool is_rare = *earlier < RARE_BLOCKS;
    if (pages.count == MOST_BLOCKS || !has_budget(is_rare)) {
        note_limit(PK_TRAPS_BUDGET);
        return;
    }
    *earlier += is_rare;
    traps.spent += COST_OF_BLOCK;
    struct trapped_block *block = &pages.blocks[pages.count++];
    *block = (struct trapped_block){slot, .is_trapped = true, .is_rare = is_rare};
    *index_of(slot) = (uint16_t)pages.count;
    block->has_open_start = traps.has_handlers && has_inner_pages(block);
    count_cover(block, 1);
    if (!protect_block(block, PROT_NONE))
        pages_give_up(block, PK_TRAPS_SYSTEM);
}

NOINLINE void traps_add(struct slot slot)
{
    if (!slot.block->is_patterned || !slot.block->size || slot.block->is_nonpaged ||
        (block_address(slot) % verifier.page_size == 0 && block_ends_at_guard(slot)))
        return;
    if (traps.is_on && !traps.loading_locales) {
        uint64_t before = traps_block_signals();
        if (traps.is_on)
            add(slot);
        traps_restore_signals(before);
    }
    if (!traps.is_on && traps.limit)
        note_limit(traps.limit);
}

NOINLINE void traps_remove(struct slot slot)
{
    if (!traps_hold(slot))
        return;
    uint64_t before = traps_block_signals();
    struct trapped_block *block = find(slot);
    if (block)
        open_for_good(block);
    traps_restore_signals(before);
}

bool traps_hold(struct slot slot)
{
    return traps.is_on && find(slot);
}
