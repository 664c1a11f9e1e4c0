/* The standard functions by their names, which is the short way that nearly all calls take. */
#include "agent/allocator/call.h"

#include "agent/allocator/sampled.h"
#include "runtime/side_call.h"

#include <malloc.h>
#include <stdlib.h>

#define WITHOUT_BRACKETS(...) __VA_ARGS__
#define WORDS(a, b, c, ...) (uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c)
#define WORDS_OF(...) WORDS(__VA_ARGS__, 0, 0, 0)

struct pk_sampled pk_sampled;
__thread struct pk_windows *pk_sampled_places;

static ALWAYS_INLINE void wipe_if(const bool *gives_block)
{
    if (*gives_block)
        pk_wipe_frames();
}

struct side_request {
    size_t function;
    uintptr_t words[3]; /* the arguments, and then the result */
    struct pk_block_call call;
};

static NOINLINE void handle_any(struct side_request *side)
{
    const uintptr_t words[6] = {side->words[0], side->words[1], side->words[2]};
    struct pk_request request = {&pk_standard_functions[side->function], pk_allocators.next,
                                 pk_allocators.next_functions[side->function], words, &side->call};
    pk_request_read(&request);
    side->words[0] = pk_request_handle(&request);
}

static void handle_and_wipe(void *side)
{
    handle_any(side);
    pk_wipe_frames();
}

static NOINLINE uintptr_t handle_on_side_stack(size_t function, uintptr_t a, uintptr_t b,
                                               uintptr_t c, uintptr_t pc, uintptr_t sp,
                                               uintptr_t fp)
{
    struct side_request side = {function, {a, b, c}, {.caller = {pc, sp, fp}}};
    pk_side_call(handle_and_wipe, &side);
    uintptr_t result = side.words[0];
    *(volatile uintptr_t *)side.words = 0; /* it would keep a lost block alive */
    return result;
}

/* A call from within another allocator is not passed over, since it shows what that one is. */
static ALWAYS_INLINE bool is_outside_sample(size_t function, uintptr_t a, uintptr_t b, uintptr_t c,
                                            uintptr_t pc, uintptr_t sp)
{
    const uintptr_t words[6] = {a, b, c};
    struct pk_request request = {&pk_standard_functions[function], .arguments = words,
                                 .call = &(struct pk_block_call){0}};
    uint8_t operation = request.function->operation;
    if (!pk_allocators.passes_unsampled || request.function->traits & PK_ALIGNS_TO_PAGE ||
        (operation != PK_ALLOCATES && operation != PK_RESIZES && operation != PK_FREES))
        return false;
    pk_request_read(&request);
    if (operation != PK_ALLOCATES && UNLIKELY(LOAD_RELAXED(pk_sampled_count_of(request.block))))
        return false;
    return operation == PK_FREES ||
           (!pk_busy && !pk_allocator_thread.entered && pk_sampled_skips(request.size, pc, sp));
}

/* The allocator's own calls must not count the bytes again. */
static ALWAYS_INLINE uintptr_t pass_on(size_t function, uintptr_t a, uintptr_t b, uintptr_t c)
{
    typedef uintptr_t next(uintptr_t, uintptr_t, uintptr_t);
    if (pk_standard_functions[function].operation == PK_FREES)
        return ((next *)pk_allocators.next_functions[function])(a, b, c);
    pk_busy = true;
    uintptr_t result = ((next *)pk_allocators.next_functions[function])(a, b, c);
    pk_busy = false;
    return result;
}

/*
 * A call that is only passed on is a tail call, and so has the program as its caller.
 * The cast lets a function with no result return like the others.
 */
#define DEFINE_HOOK(name, type, parameters, arguments, ...)                                       \
    static NOINLINE type handle_##name(WITHOUT_BRACKETS parameters, uintptr_t pc, uintptr_t sp,   \
                                       uintptr_t fp)                                              \
    {                                                                                             \
        const uintptr_t words[6] = {WORDS_OF arguments};                                          \
        struct pk_block_call call = {.caller = {pc, sp, fp}};                                     \
        struct pk_request request = {                                                             \
            &pk_standard_functions[PK_FUNCTION_##name], pk_allocators.next,                       \
            pk_allocators.next_functions[PK_FUNCTION_##name], words, &call};                      \
        pk_request_read(&request);                                                                \
        return (type)pk_request_handle(&request);                                                 \
    }                                                                                             \
                                                                                                  \
    static NOINLINE type watch_##name(WITHOUT_BRACKETS parameters, uintptr_t pc, uintptr_t sp,    \
                                      uintptr_t fp)                                               \
    {                                                                                             \
        if (LIKELY(pk_hook_is_wanted(pc))) {                                                      \
            if (pk_needs_side_stack(sp))                                                          \
                return (type)handle_on_side_stack(PK_FUNCTION_##name, WORDS_OF arguments, pc, sp, \
                                                  fp);                                            \
            CLEANUP(wipe_if)                                                                      \
            __attribute__((unused)) const bool gives_block =                                      \
                !__builtin_types_compatible_p(type, void);                                        \
            return handle_##name(WITHOUT_BRACKETS arguments, pc, sp, fp);                         \
        }                                                                                         \
        return ((__typeof__(&(name)))pk_allocators.next_functions[PK_FUNCTION_##name])arguments;  \
    }                                                                                             \
                                                                                                  \
    PK_HOOK type name parameters                                                                  \
    {                                                                                             \
        struct pk_caller caller = PK_CALLER;                                                      \
        if (is_outside_sample(PK_FUNCTION_##name, WORDS_OF arguments, caller.pc, caller.sp))      \
            return (type)pass_on(PK_FUNCTION_##name, WORDS_OF arguments);                         \
        return watch_##name(WITHOUT_BRACKETS arguments, caller.pc, caller.sp, caller.fp);         \
    }

PK_EACH_STANDARD_FUNCTION(DEFINE_HOOK)
