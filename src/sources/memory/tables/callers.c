/* Judges by modules where it can, since a stripped allocator has few names. */
#include "sources/memory/tables/callers.h"

#include "base/glob.h"
#include "sources/heap/tables/frames.h"

static bool is_in(const char *const *modules, const struct stack *at)
{
    const struct code_module *module = at->frame->module;
    return module && glob_matches_any(modules, bytes_of_string(module->name));
}

static const char *const libc[] = {"libc.so*", "libc-[0-9]*", NULL};
static const char *const allocators[] = {"libjemalloc*", "libtcmalloc*", "libmimalloc*", NULL};

static bool is_malloc(const struct stack *at)
{
    static const char *const functions[] = {
        "malloc",         "calloc",  "realloc",       "memalign",    "aligned_alloc",
        "posix_memalign", "valloc",  "operator new*", "je_*alloc*",  "_rjem_*alloc*",
        "tc_*alloc*",     "tc_new*", "mi_*alloc*",    "tcmalloc::*", NULL};
    return is_in(allocators, at) ||
           (at->frame->function &&
            glob_matches_any(functions, bytes_of_string(at->frame->function)));
}

bool stack_is_in_malloc(const struct stack *stack, bool moves_break)
{
    /* Only its malloc makes libc call its own mmap for plain memory. brk has sbrk above it. */
    unsigned own_frames = 0;
    for (const struct stack *at = stack;
         at && (is_in(libc, at) || at->frame->flags & FRAME_INLINED); at = at->caller)
        own_frames += !(at->frame->flags & FRAME_INLINED);
    if (own_frames > 1u + moves_break)
        return true;
    for (const struct stack *at = stack; at; at = at->caller) {
        if (is_malloc(at))
            return true;
    }
    return false;
}

const struct stack *stack_of_requester(const struct stack *stack)
{
    static const char *const others[] = {"ld-*.so*", "libpikes-*", NULL};
    const struct stack *found = stack;
    for (const struct stack *at = stack; at && at->caller; at = at->caller)
        found = is_malloc(at) ? at->caller : found;
    while (found && (is_in(libc, found) || is_in(others, found)))
        found = found->caller;
    return found && !(found->frame->flags & FRAME_CUT) ? stack_below_allocator(found) : stack;
}

bool stack_is_in_pikes(const struct stack *stack)
{
    static const char *const own[] = {"libpikes-*", "libpikes.so*", NULL};
    while (stack && is_in(libc, stack))
        stack = stack->caller;
    return stack && is_in(own, stack);
}
