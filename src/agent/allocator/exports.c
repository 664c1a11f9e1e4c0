/* The standard functions by their names, which is the short way that nearly all calls take. */
#include "agent/allocator/call.h"

#include <malloc.h>
#include <stdlib.h>

#define WITHOUT_BRACKETS(...) __VA_ARGS__
#define WORDS(a, b, c, ...) (uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c)
#define WORDS_OF(...) WORDS(__VA_ARGS__, 0, 0, 0)

static ALWAYS_INLINE void wipe_if(const bool *gives_block)
{
    if (*gives_block)
        pk_wipe_frames();
}

/*
 * A call that is only passed on is a tail call, and so has the program as its caller.
 * The cast lets a function with no result return like the others.
 */
#define DEFINE_HOOK(name, type, parameters, arguments, ...)                                        \
    static NOINLINE type handle_##name(WITHOUT_BRACKETS parameters, uintptr_t pc, uintptr_t sp,    \
                                       uintptr_t fp)                                               \
    {                                                                                              \
        const uintptr_t words[6] = {WORDS_OF arguments};                                           \
        struct pk_request request = {                                                              \
            &pk_standard_functions[PK_FUNCTION_##name], pk_allocators.next,                        \
            pk_allocators.next_functions[PK_FUNCTION_##name], words, .call.caller = {pc, sp, fp}}; \
        pk_request_read(&request);                                                                 \
        return (type)pk_request_handle(&request);                                                  \
    }                                                                                              \
                                                                                                   \
    PK_HOOK type name parameters                                                                   \
    {                                                                                              \
        struct pk_caller caller = PK_CALLER;                                                       \
        if (LIKELY(pk_hook_is_wanted(caller.pc))) {                                                \
            CLEANUP(wipe_if)                                                                       \
            __attribute__((unused)) const bool gives_block =                                       \
                !__builtin_types_compatible_p(type, void);                                         \
            return handle_##name(WITHOUT_BRACKETS arguments, caller.pc, caller.sp, caller.fp);     \
        }                                                                                          \
        return ((__typeof__(&(name)))pk_allocators.next_functions[PK_FUNCTION_##name])arguments;   \
    }

PK_EACH_STANDARD_FUNCTION(DEFINE_HOOK)
