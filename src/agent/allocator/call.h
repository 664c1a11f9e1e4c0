/*
 * What a hook does with one call of an allocator's function. It is all inline, so that in the hooks
 * of the standard functions only the part for their description is left.
 */
#pragma once

#include "agent/allocator/allocator.h"
#include "agent/allocator/functions.h"
#include "agent/patch/detour.h"
#include "base/macros.h"
#include "runtime/stack_bounds.h"
#include "wire/atomic.h"

#include <errno.h>
#include <string.h>

#pragma GCC visibility push(hidden)

enum {
    PK_MOST_OBSERVERS = 2
};

enum pk_allocator_kind {
    PK_ALLOCATOR_OWN,       /* it manages its own memory */
    PK_ALLOCATOR_UNDECIDED, /* one of the other two: its first block will show which */
    PK_ALLOCATOR_WRAPPER,   /* its calls are left alone, for the hooks of the one that it calls */
};

/* A module that defines an allocator's functions. */
struct pk_allocator {
    uint8_t kind;
    bool is_known; /* so all the ways to its blocks are hooked */
    bool is_libc;
    size_t (*usable_size)(void *block);
    void *visit_blocks; /* mimalloc's */
};

struct pk_allocators {
    void (*interruption)(void);
    const struct pk_block_observer *observers[PK_MOST_OBSERVERS];
    uint8_t observer_count;
    bool passes_unsampled; /* nobody wants the blocks outside the sample */
    bool is_served;
    bool has_unserved_blocks;
    /* A sanitizer excuses the loader's blocks by who called it, so no hook may come between. */
    struct pk_extent passed_callers;
    struct pk_allocator *next;                   /* the one behind the exported hooks */
    void *next_functions[PK_STANDARD_FUNCTIONS]; /* with no hook in the way */
};

struct pk_allocator_thread {
    /* The allocator that it is in with pk_busy clear. An exception leaves it set for a while. */
    struct pk_allocator *entered;
    /* The last block that was observed, inverted so that a scan does not take it for a root. */
    uintptr_t last_block;
    size_t last_size;
};

extern struct pk_allocators pk_allocators;
extern __thread struct pk_allocator_thread pk_allocator_thread;

/* It is an arena if an allocator has asked for it. */
void pk_allocator_note_mapping(const void *caller, uintptr_t start, size_t size, bool is_held);
void pk_allocator_tell_unserved(const char *name);

#pragma GCC visibility pop

#define PK_EACH_OBSERVER(function, ...)                                \
    do {                                                               \
        for (size_t i_ = 0; i_ < pk_allocators.observer_count; i_++) { \
            if (pk_allocators.observers[i_]->function)                 \
                pk_allocators.observers[i_]->function(__VA_ARGS__);    \
        }                                                              \
    } while (0)

/* One call, with its arguments by their meanings. */
struct pk_request {
    const struct pk_allocator_function *function;
    struct pk_allocator *allocator;
    void *original;
    const uintptr_t *arguments;
    /* Apart from the rest, which then never has to be in memory and takes no stack. */
    struct pk_block_call *call;

    void *block;
    size_t size; /* SIZE_MAX after an overflow */
    size_t alignment;
    bool is_zeroed;
    bool needs_own_heap;
};

static ALWAYS_INLINE uintptr_t pk_argument(const struct pk_request *request, uint8_t number)
{
    return number ? request->arguments[number - 1] : 0;
}

static ALWAYS_INLINE void pk_request_read(struct pk_request *request)
{
    enum {
        JEMALLOC_ALIGNMENT = 0x3f, /* its logarithm */
        JEMALLOC_ZERO = 0x40,
        JEMALLOC_ARENA_SHIFT = 20,
    };
    const struct pk_allocator_function *function = request->function;
    unsigned flags = (unsigned)pk_argument(request, function->flags);
    request->call->name = function->name;
    request->block = (void *)pk_argument(request, function->block);
    request->size = pk_argument(request, function->size);
    if (function->count &&
        __builtin_mul_overflow(request->size, pk_argument(request, function->count),
                               &request->size))
        request->size = SIZE_MAX;
    request->alignment = flags & JEMALLOC_ALIGNMENT ? BIT(flags & JEMALLOC_ALIGNMENT)
                                                    : pk_argument(request, function->alignment);
    if (function->traits & PK_ALIGNS_TO_PAGE)
        request->alignment = (size_t)getpagesize();
    if (function->traits & PK_ROUNDS_TO_PAGE &&
        __builtin_add_overflow(request->size, -request->size & (request->alignment - 1),
                               &request->size))
        request->size = SIZE_MAX;
    if (function->operation == PK_COPIES_TEXT && request->block)
        request->size = strnlen(request->block, function->size ? request->size : SIZE_MAX) + 1;
    request->is_zeroed = function->traits & PK_ZEROES || flags & JEMALLOC_ZERO;
    request->needs_own_heap = function->traits & PK_NEEDS_OWN_HEAP ||
                              flags >> JEMALLOC_ARENA_SHIFT ||
                              pk_argument(request, function->offset);
}

static ALWAYS_INLINE uintptr_t pk_request_forward(const struct pk_request *request)
{
    const uintptr_t *a = request->arguments;
    typedef uintptr_t function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
    return ((function *)request->original)(a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* ---- Serving ---- */

static ALWAYS_INLINE bool pk_request_is_served(const struct pk_request *request)
{
    uint8_t operation = request->function->operation;
    if (!pk_allocators.is_served || operation >= PK_DESTROYS_HEAP)
        return false;
    if (operation > PK_COPIES_TEXT && request->block) {
        /* A block that no allocator gave out is the server's to report. */
        if (LIKELY(request->allocator->is_known && !pk_allocators.has_unserved_blocks) ||
            pk_server_holds(request->block))
            return true;
    } else if (LIKELY(!request->needs_own_heap)) {
        return true;
    }
    pk_allocator_tell_unserved(request->function->name);
    return false;
}

/* Like libc's, it rounds the alignment up to a power of two. */
static ALWAYS_INLINE void *pk_serve_block(const struct pk_request *request)
{
    size_t alignment = request->alignment;
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    if (alignment & (alignment - 1))
        alignment = BIT(64 - __builtin_clzll(alignment));
    return pk_server_allocate(request->call, request->size, alignment, request->is_zeroed);
}

static ALWAYS_INLINE uintptr_t pk_serve_allocation(const struct pk_request *request)
{
    const struct pk_allocator_function *function = request->function;
    size_t alignment = request->alignment;
    if (function->out && (alignment < sizeof(void *) || alignment & (alignment - 1)))
        return EINVAL;
    if (function->operation == PK_COPIES_TEXT && !request->block)
        return 0;
    char *block = pk_serve_block(request);
    if (block && request->block)
        *(char *)mempcpy(block, request->block, request->size - 1) = 0;
    if (!function->out)
        return (uintptr_t)block;
    if (block)
        *(void **)pk_argument(request, function->out) = block;
    return block ? 0 : ENOMEM;
}

static ALWAYS_INLINE void *pk_serve_resize(const struct pk_request *request)
{
    if (!request->block)
        return pk_serve_block(request);
    void *moved = NULL;
    if (request->size && !request->alignment && !request->is_zeroed) {
        moved = pk_server_resize(request->call, request->block, request->size);
        if (moved)
            return moved;
    } else if (request->size && (moved = pk_serve_block(request))) {
        memcpy(moved, request->block, MIN(pk_server_size_of(request->block), request->size));
    }
    if (moved || !request->size || request->function->traits & PK_FREES_ON_FAILURE)
        pk_server_free(request->call, request->block);
    return moved;
}

static ALWAYS_INLINE uintptr_t pk_request_serve(const struct pk_request *request)
{
    switch (request->function->operation) {
    case PK_RESIZES:
        return (uintptr_t)pk_serve_resize(request);
    case PK_RESIZES_IN_PLACE:
        if (request->function->traits & PK_RETURNS_SIZE)
            return pk_server_size_of(request->block);
        return request->size <= pk_server_size_of(request->block) ? (uintptr_t)request->block : 0;
    case PK_FREES:
        pk_server_free(request->call, request->block);
        return 0;
    case PK_MEASURES:
        return pk_server_size_of(request->block);
    default:
        return pk_serve_allocation(request);
    }
}

/* ---- Observing ---- */

static ALWAYS_INLINE uintptr_t pk_request_run(const struct pk_request *request, bool is_served)
{
    return is_served ? pk_request_serve(request) : pk_request_forward(request);
}

/* The block that an allocating call has given out, or NULL. */
static ALWAYS_INLINE void *pk_request_block(const struct pk_request *request, uintptr_t result)
{
    if (!request->function->out)
        return (void *)result;
    return (int)result ? NULL : *(void **)pk_argument(request, request->function->out);
}

static ALWAYS_INLINE void pk_observe_block(const struct pk_request *request, void *block,
                                           bool is_served)
{
    if (UNLIKELY(!block))
        return;
    bool is_set = is_served || request->is_zeroed || request->function->operation == PK_COPIES_TEXT;
    PK_EACH_OBSERVER(allocated, block, request->size, is_set ? request->size : 0,
                     &request->call->caller);
    pk_allocator_thread.last_block = ~(uintptr_t)block;
    pk_allocator_thread.last_size = request->size;
}

static ALWAYS_INLINE uintptr_t pk_observe_resize(const struct pk_request *request, bool is_served)
{
    const struct pk_allocator_function *function = request->function;
    const struct pk_caller *caller = &request->call->caller;
    bool is_in_place = function->operation == PK_RESIZES_IN_PLACE;
    /* A size of 0 frees the block, whether or not a new one comes back. */
    if (!request->block || (!request->size && !is_in_place)) {
        if (request->block)
            PK_EACH_OBSERVER(freeing, request->block, caller);
        uintptr_t result = pk_request_run(request, is_served);
        pk_observe_block(request, is_in_place ? NULL : (void *)result, is_served);
        return result;
    }
    size_t (*usable_size)(void *) = is_served ? NULL : request->allocator->usable_size;
    size_t kept = usable_size ? usable_size(request->block) : SIZE_MAX, size = request->size;
    PK_EACH_OBSERVER(resizing, request->block, caller);
    uintptr_t result = pk_request_run(request, is_served);
    void *resized = (void *)result;
    if (function->traits & PK_RETURNS_SIZE) {
        resized = result == kept ? NULL : request->block;
        size = result;
    }
    PK_EACH_OBSERVER(resized, resized, size, MIN(kept, size), caller);
    if (!resized && function->traits & PK_FREES_ON_FAILURE)
        PK_EACH_OBSERVER(freeing, request->block, caller);
    return result;
}

static ALWAYS_INLINE uintptr_t pk_request_observe(const struct pk_request *request, bool is_served)
{
    uint8_t operation = request->function->operation;
    if (operation == PK_RESIZES || operation == PK_RESIZES_IN_PLACE)
        return pk_observe_resize(request, is_served);
    if (operation == PK_FREES)
        PK_EACH_OBSERVER(freeing, request->block, &request->call->caller);
    uintptr_t result = pk_request_run(request, is_served);
    if (operation <= PK_COPIES_TEXT)
        pk_observe_block(request, pk_request_block(request, result), is_served);
    if (operation == PK_MEASURES && !is_served && result)
        PK_EACH_OBSERVER(measured, request->block, result);
    return result;
}

/* ---- A whole call ---- */

/*
 * The frames that observed a block have left its address under the stack pointer. In an unset
 * variable of a later call it would keep the block alive after the program has lost it. The
 * function that this is inlined into must make calls, so that it keeps nothing there itself.
 */
static ALWAYS_INLINE void pk_wipe_frames(void)
{
    if (!pk_allocators.observer_count)
        return;
#if defined(__x86_64__)
    /* Lazy binding and a variadic call store the registers of arguments on the stack too. */
    register long r8 __asm__("r8") = 0, r9 __asm__("r9") = 0;
    __asm__ volatile("pxor %%xmm0, %%xmm0\n.set .Lwiped, 0\n.rept 32\n.set .Lwiped, .Lwiped + 16\n"
                     "movups %%xmm0, -.Lwiped(%%rsp)\n.endr" ::"c"(0),
                     "d"(0), "S"(0), "D"(0), "r"(r8), "r"(r9)
                     : "xmm0", "memory");
#else
    __asm__ volatile(".set .Lwiped, 0\n.rept 32\n.set .Lwiped, .Lwiped + 16\n"
                     "stp xzr, xzr, [sp, -.Lwiped]\n.endr" ::
                         : "memory");
#endif
}

/* False if the call is only to be passed on. */
static ALWAYS_INLINE bool pk_hook_is_wanted(uintptr_t caller)
{
    void (*interruption)(void) = LOAD_RELAXED(&pk_allocators.interruption);
    if (UNLIKELY(interruption))
        interruption();
    return pk_allocators.is_served ||
           (!pk_busy && pk_allocators.observer_count &&
            !pk_extent_holds(&pk_allocators.passed_callers, (const void *)caller));
}

/* A coroutine's or a handler's stack may be tiny. A sanitizer must find the one that it knows. */
static ALWAYS_INLINE bool pk_needs_side_stack(uintptr_t sp)
{
    return UNLIKELY(pk_stack_bounds.top - sp >= pk_stack_bounds.span) && !pk_are_agents_quiet &&
           !pk_allocators.passed_callers.end && !pk_stack_is_own(sp);
}

/* A call from within an undecided allocator shows that it is a wrapper. */
static ALWAYS_INLINE void pk_hook_note_nesting(void)
{
    struct pk_allocator *outer = pk_allocator_thread.entered;
    if (LIKELY(!outer))
        return;
    SWAP_IF(&outer->kind, PK_ALLOCATOR_UNDECIDED, PK_ALLOCATOR_WRAPPER);
    pk_allocator_thread.entered = NULL;
}

/* After pk_hook_is_wanted and pk_request_read. */
static ALWAYS_INLINE uintptr_t pk_request_handle(const struct pk_request *request)
{
    pk_hook_note_nesting();
    if (request->function->operation == PK_FREES && !request->block)
        return 0;
    bool is_served = pk_request_is_served(request), was_busy = pk_busy;
    if (is_served && (was_busy || !pk_allocators.observer_count))
        return pk_request_serve(request);
    if (was_busy)
        return pk_request_forward(request);
    pk_busy = true;
    uintptr_t result = pk_request_observe(request, is_served);
    pk_busy = false;
    return result;
}
