/* The rare paths of the hooks that check bounds. */
#include "runtime/side_call.h"
#include "sources/verifier/agent/bounds/bounds.h"
#include "sources/verifier/agent/pool/pool.h"

#include <stdio.h>

struct stray_call {
    const char *function;
    uintptr_t address;
    bool is_write;
    struct pk_caller caller;
};

/* From glibc 2.38, headers turn strtol and its like into these names. */
static const char *without_c23_prefix(const char *name)
{
    static const char prefix[] = "__isoc23_";
    return name + (early_strncmp(name, prefix, sizeof prefix - 1) ? 0 : sizeof prefix - 1);
}

static void report(void *argument)
{
    const struct stray_call *call = argument;
    struct slot slot = slot_of(call->address);
    size_t room = bounds_room((const void *)call->address);
    if (!slot.span)
        return;
    slot = room ? slot : pool_nearest_block(call->address);
    pk_stack stack = pk_stack_capture(call->caller);
    if (slot.block->state == BLOCK_UNUSED || !(slot.block->module || verifier_is_verified(stack)))
        return;
    char by[32];
    snprintf(by, sizeof by, ", by %s", without_c23_prefix(call->function));
    report_stray_access(stack, slot, call->address + room, call->is_write, by);
}

/* The allocator's own work beside a block ends here, since it is busy. */
NOINLINE void bounds_report(const char *function, const void *address, bool is_write)
{
    if (verifier_thread.holds_pool || !verifier_enter(PK_CHECK_SPECIAL_POOL))
        return;
    pk_side_call(report, &(struct stray_call){function, (uintptr_t)address, is_write, PK_CALLER});
    verifier_leave();
}

NOINLINE void *bounds_find_next(struct pk_next_slot *slot)
{
    /* A program that looks such a name up finds the hook in any glibc. */
    void *found = pk_next(slot->name) ?: pk_next(without_c23_prefix(slot->name));
    STORE_RELAXED(&slot->found, found);
    return found;
}
