/* Says what went wrong with a block. */
#include "sources/verifier/agent/pool/pool.h"

static const char *const allocators[] = {"malloc", "new", "new[]"};
static const char *const releasers[] = {"free", "delete", "delete[]"};

struct finding finding_of_block(enum pk_finding_kind kind, pk_stack stack, struct slot slot)
{
    const struct block *block = slot.block;
    struct finding finding = {kind,
                              stack,
                              {{PK_ROLE_ALLOCATED, block->allocated}},
                              .address = block_address(slot),
                              .size = block->size,
                              .tag = block->tag};
    if (block->state == BLOCK_FREED)
        finding.related[1] = (struct related_stack){PK_ROLE_FREED, block->freed};
    if (!verifier_is_verified(stack))
        finding.module = block->module;
    return finding;
}

NOINLINE void report_access(pk_stack stack, struct slot slot, uintptr_t address, const char *what,
                            const char *when)
{
    ptrdiff_t offset = (ptrdiff_t)(address - block_address(slot));
    bool is_freed = slot.block->state == BLOCK_FREED;
    enum pk_finding_kind kind = is_freed     ? PK_FINDING_USE_AFTER_FREE
                                : offset < 0 ? PK_FINDING_UNDERRUN
                                             : PK_FINDING_OVERRUN;
    struct finding finding = finding_of_block(kind, stack, slot);
    verifier_report(&finding, "%s at offset %td of a %s%zu-byte block%s", what, offset,
                    is_freed ? "freed " : "", (size_t)finding.size, when);
}

/* Of this thread's last stray access, which may go on to a guard page. */
static __thread const struct block *last_strayed;

void report_stray_access(pk_stack stack, struct slot slot, uintptr_t address, bool is_write,
                         const char *when)
{
    report_access(stack, slot, address, is_write ? "write" : "read", when);
    last_strayed = slot.block;
    struct arena *arena = arena_of(slot);
    if (is_write && arena_lock(arena)) {
        slot.block->is_blamed = true;
        arena_unlock(arena);
    }
}

void pool_check_buffer(pk_stack stack, const void *buffer, size_t size, bool is_written)
{
    struct slot slot = slot_of((uintptr_t)buffer);
    if (!slot.span || slot.block->state == BLOCK_UNUSED)
        return;
    uintptr_t first = (uintptr_t)buffer, start = block_address(slot);
    uintptr_t end = start + slot.block->size;
    bool starts_within = slot.block->state == BLOCK_LIVE && first >= start && first < end;
    if (!starts_within || size > end - first)
        report_stray_access(stack, slot, starts_within ? end : first, is_written,
                            ", asked of the kernel");
}

bool pool_holds_guard(uintptr_t address)
{
    const struct span *span = span_near(address);
    if (!span || !span->is_guarded)
        return false;
    /* The program may have protected a block of its own, or tried to run it. */
    struct slot slot = slot_of(address);
    if (!slot.span || slot.block->state != BLOCK_LIVE)
        return true;
    uintptr_t page = address & -verifier.page_size, start = block_address(slot);
    return page + verifier.page_size <= start || page >= start + slot.block->size;
}

static size_t distance(struct slot slot, uintptr_t address)
{
    uintptr_t start = block_address(slot), end = start + slot.block->size;
    return address < start ? start - address : address < end ? 0 : address - end + 1;
}

struct slot pool_nearest_block(uintptr_t address)
{
    struct span *span = span_near(address);
    size_t index = address < span->start ? 0 : (address - span->start) / span->stride;
    uint32_t last = (uint32_t)MIN(index + 1, span->used - !!span->used);
    struct slot nearest = slot_at(span, last);
    for (uint32_t i = last - MIN(last, 2); i < last; i++) {
        if (distance(slot_at(span, i), address) <= distance(nearest, address))
            nearest = slot_at(span, i);
    }
    return nearest;
}

/* A function of libc that faults may have been reported by its hook already. */
void pool_explain_fault(uintptr_t address, const char *access, pk_stack stack)
{
    struct slot slot = pool_nearest_block(address);
    if (slot.block != last_strayed || !(verifier_node(stack)->flags & PK_NODE_BY_RUNTIME))
        report_access(stack, slot, address, access, "");
}

/* The block that it came from is known only if another register still points there. */
bool pool_explain_pattern(const uintptr_t *registers, size_t count, pk_stack stack)
{
    const uintptr_t pattern = FREED_BYTE * UINT64_C(0x0101010101010101);
    struct finding finding = {PK_FINDING_USE_AFTER_FREE, stack};
    bool has_pattern = false;
    for (size_t i = 0; i < count; i++) {
        has_pattern |= registers[i] >> 24 == pattern >> 24;
        struct slot slot = slot_of(registers[i]);
        if (slot.span && !slot.span->is_guarded && slot.block->state == BLOCK_FREED &&
            slot.block->is_patterned)
            finding = finding_of_block(PK_FINDING_USE_AFTER_FREE, stack, slot);
    }
    if (has_pattern)
        verifier_report(&finding, "use of a pointer that was read from a freed block; "
                                  "--checks special-pool stops at that read");
    return has_pattern;
}

static bool is_tracked(const struct call *call, const struct block *block)
{
    return call->node && verifier_checks(PK_CHECK_TRACKING | PK_CHECK_SPECIAL_POOL) &&
           (call_is_verified(call) || (block && block->module));
}

NOINLINE void report_bad_free(const struct call *call, struct slot slot, uintptr_t address)
{
    bool has_block = slot.span && slot.block->state != BLOCK_UNUSED;
    if (!is_tracked(call, has_block ? slot.block : NULL))
        return;
    const char *name = call->family ? releasers[call->family] : call->name;
    if (!has_block) {
        verifier_report(&(struct finding){PK_FINDING_INVALID_FREE, call->stack, .address = address},
                        "%s of 0x%zx, which is not in the heap", name, (size_t)address);
        return;
    }
    ptrdiff_t offset = (ptrdiff_t)(address - block_address(slot));
    struct finding finding = finding_of_block(PK_FINDING_DOUBLE_FREE, call->stack, slot);
    if (!offset) {
        verifier_report(&finding, "%s of a %zu-byte block that was already freed", name,
                        (size_t)finding.size);
        return;
    }
    /* An array of objects with destructors starts after its count. */
    bool is_array = slot.block->state == BLOCK_LIVE && slot.block->family == FAMILY_NEW_ARRAY &&
                    call->family != FAMILY_NEW_ARRAY && (offset == 8 || offset == 16);
    bool is_not_array =
        call->family == FAMILY_NEW_ARRAY && offset == -8 && slot.block->family != FAMILY_NEW_ARRAY;
    if (is_array || is_not_array) {
        report_mismatch(call, slot);
        return;
    }
    finding.kind = PK_FINDING_INVALID_FREE;
    verifier_report(&finding, "%s of the address at offset %td of a %zu-byte block", name, offset,
                    (size_t)finding.size);
}

NOINLINE void report_mismatch(const struct call *call, struct slot slot)
{
    if (!is_tracked(call, slot.block))
        return;
    struct finding finding = finding_of_block(PK_FINDING_MISMATCHED_FREE, call->stack, slot);
    verifier_report(&finding, "%s of a %zu-byte block that came from %s",
                    call->family ? releasers[call->family] : call->name, (size_t)finding.size,
                    allocators[slot.block->family]);
}
