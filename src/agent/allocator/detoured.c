/* Handles the calls that reach an allocator by another way than the exported hooks. */
#include "agent/allocator/detoured.h"

#include "runtime/side_call.h"

/* With pk_busy clear, so the hooks of what it calls see the program's blocks. */
static uintptr_t forward_openly(const struct pk_request *request)
{
    pk_allocator_thread.entered = request->allocator;
    uintptr_t result = pk_request_forward(request);
    pk_allocator_thread.entered = NULL;
    return result;
}

static void observe_after(const struct pk_request *request, void *block)
{
    bool was_busy = pk_busy;
    pk_busy = true;
    if (!was_busy)
        pk_observe_block(request, block, false);
    pk_busy = was_busy;
}

/* Under a server, the block that decides is left unused. */
static bool handle_undecided(const struct pk_request *request, uintptr_t *result)
{
    struct pk_allocator *allocator = request->allocator;
    uint8_t operation = request->function->operation;
    bool is_new = operation <= PK_COPIES_TEXT || (operation == PK_RESIZES && !request->block);
    if (!is_new || pk_allocator_thread.entered == allocator ||
        request->function->traits & PK_MAY_THROW)
        return false;
    *result = forward_openly(request);
    void *block = pk_request_block(request, *result);
    if (block)
        SWAP_IF(&allocator->kind, PK_ALLOCATOR_UNDECIDED, PK_ALLOCATOR_OWN);
    if (!block || LOAD(&allocator->kind) == PK_ALLOCATOR_WRAPPER)
        return true;
    if (pk_allocators.is_served)
        *result = pk_request_handle(request);
    else
        observe_after(request, block);
    return true;
}

/* An exception would leave pk_busy set, so the call is open, and may observe the block itself. */
static bool handle_throwing(struct pk_allocator_hook *hook, const struct pk_request *request,
                            uintptr_t *result)
{
    if (hook->is_wrapper || request->function->operation != PK_ALLOCATES)
        return false;
    pk_allocator_thread.last_block = ~(uintptr_t)0;
    pk_allocator_thread.last_size = 0;
    *result = forward_openly(request);
    if (*result - ~pk_allocator_thread.last_block > pk_allocator_thread.last_size)
        observe_after(request, (void *)*result);
    else if (*result && !hook->has_returned)
        hook->is_wrapper = true;
    hook->has_returned = true;
    return true;
}

static bool free_visited(const void *heap, const void *area, void *block, size_t size, void *caller)
{
    (void)heap, (void)area, (void)size;
    if (block)
        PK_EACH_OBSERVER(freeing, block, caller);
    return true;
}

/* For the calls that go on as they were, after the observers have been told of their blocks. */
static void observe_frees(struct pk_request *request)
{
    typedef bool visit(void *heap, bool visits_blocks, __typeof__(free_visited) *visitor, void *);
    if (pk_busy || !request->block)
        return;
    pk_busy = true;
    if (request->function->operation == PK_FREES)
        free_visited(NULL, NULL, request->block, 0, &request->call->caller);
    else if (request->allocator->visit_blocks)
        ((visit *)request->allocator->visit_blocks)(request->block, true, free_visited,
                                                    &request->call->caller);
    pk_busy = false;
}

static NOINLINE bool handle(struct pk_allocator_hook *hook, struct pk_hooked_call *call)
{
    uint8_t kind = LOAD_RELAXED(&hook->allocator->kind), traits = hook->function->traits;
    struct pk_request request = {hook->function, hook->allocator, hook->detour.original,
                                 call->arguments, &(struct pk_block_call){.caller = call->caller}};
    pk_request_read(&request);
    if (kind == PK_ALLOCATOR_UNDECIDED)
        return handle_undecided(&request, &call->result);
    bool may_be_served = pk_allocators.is_served && !request.needs_own_heap;
    if (traits & PK_MAY_THROW && !may_be_served)
        return handle_throwing(hook, &request, &call->result);
    if (hook->function->operation == PK_DESTROYS_HEAP ||
        (traits & PK_MAY_CALL_FREE && !may_be_served)) {
        observe_frees(&request);
        return false;
    }
    /* A function with no result may be known to leave that register alone. */
    uintptr_t result = pk_request_handle(&request);
    if (hook->function->operation != PK_FREES) {
        call->result = result;
        pk_wipe_frames();
    }
    /* The real operator knows what a failure calls for. */
    return result || !(traits & PK_MAY_THROW);
}

struct side_call {
    struct pk_allocator_hook *hook;
    struct pk_hooked_call *call;
    bool has_result;
};

static void handle_side_call(void *argument)
{
    struct side_call *side = argument;
    side->has_result = handle(side->hook, side->call);
}

static NOINLINE bool handle_on_side_stack(struct pk_allocator_hook *hook,
                                          struct pk_hooked_call *call)
{
    struct side_call side = {hook, call};
    pk_side_call(handle_side_call, &side);
    return side.has_result;
}

bool pk_allocator_hook_handle(struct pk_call_hook *detour, struct pk_hooked_call *call)
{
    struct pk_allocator_hook *hook = CONTAINER_OF(detour, struct pk_allocator_hook, detour);
    const struct pk_allocator *allocator = hook->allocator;
    pk_leave_if_over();
    if (LOAD_RELAXED(&allocator->kind) == PK_ALLOCATOR_WRAPPER ||
        !pk_hook_is_wanted(call->caller.pc))
        return false;
    /* Only libc's allocator itself makes such calls, as when it empties a thread's cache. */
    if (allocator->is_libc && pk_is_direct_call(call->caller.pc, hook->start))
        return false;
    /* A side call must return, which one that runs the program's code might not. */
    bool returns = allocator->is_known && !(hook->function->traits & PK_MAY_THROW);
    return returns && pk_needs_side_stack(call->caller.sp) ? handle_on_side_stack(hook, call)
                                                           : handle(hook, call);
}
