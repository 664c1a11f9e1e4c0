/* Looks past the kernel and the standard libraries, and knows locks by their functions' names. */
#include "sources/waits/tables/places.h"

#include "base/glob.h"
#include "query/own_frames.h"

enum {
    LOCK_FRAMES = 8 /* within which a lock's function is called */
};

static const char *own_function(const struct stack *stack)
{
    const struct stack *user = stack;
    while (user && (user->frame->flags & FRAME_KERNEL || !user->frame->module ||
                    user->frame->module->kind == MODULE_VDSO))
        user = user->caller;
    const struct stack_frame *frame = stack_culprit(user);
    return frame ? frame->function ?: frame->module->name : NULL;
}

static bool takes_lock(const struct stack *stack)
{
    static const char *const others[] = {"*pthread_cond_*wait*",
                                         "*pthread_*join*",
                                         "*pthread_barrier_*",
                                         "*Condvar*",
                                         "*condvar*",
                                         "*::park*",
                                         NULL};
    static const char *const locks[] = {
        "*lll_lock_*",    "*mutex*lock*", "*Mutex*ock*", "*rwlock_*", "*RwLock*", "*sem_*wait*",
        "*pthread_once*", "*_lock",       "*::lock*",    "*::Lock*",  "lock_*",   NULL};
    while (stack && stack->frame->flags & FRAME_KERNEL)
        stack = stack->caller;
    for (int i = 0; stack && i < LOCK_FRAMES; i++, stack = stack->caller) {
        struct bytes name = function_plain_name(stack->frame->function ?: "");
        if (glob_matches_any(others, name))
            return false;
        if (glob_matches_any(locks, name))
            return true;
    }
    return false;
}

pk_error *wait_place_of(wait_places *places, const struct stack *stack, struct wait_place *out)
{
    *out = (struct wait_place){0};
    if (!stack)
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(places, (size_t)stack->id + 1));
    struct wait_place *place = &places->items[stack->id];
    if (!place->is_known)
        *place = (struct wait_place){
            .function = own_function(stack), .is_lock = takes_lock(stack), .is_known = true};
    *out = *place;
    return NULL;
}
