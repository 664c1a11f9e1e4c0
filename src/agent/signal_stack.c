/* A program's own alternate stack is honoured unless it is tiny: some build coroutines on it. */
#include "agent/signal_stack.h"

#include "agent/next.h"
#include "base/linux.h"
#include "base/macros.h"
#include "runtime/region.h"
#include "runtime/side_call.h"

#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    GUARD = 64 << 10, /* the largest page */
    /* Also for the program's SA_ONSTACK handlers, if it has set no stack for them. */
    ROOM = 512 << 10,
    /* The kernel's figure includes matrix registers, which only a program that asks can have. */
    LARGEST_USUAL_FRAME = 5 << 10,
    HANDLER_FRAMES = 512,
    HOOK_FRAMES = 1024,
};

struct signal_stack {
    char guard[GUARD];
    char room[ROOM];
};

static __thread struct signal_stack *own;
/* The program may leave its only pointer with the kernel, where a scan for leaks does not look. */
static __thread void *volatile programs_stack;
static __thread size_t replaced_size; /* of the program's, if ours stands in for it */
void (*pk_signal_stack_changed)(void);

static int change(const stack_t *stack, stack_t *old)
{
    return (int)syscall(SYS_sigaltstack, stack, old);
}

static bool is_ours(const stack_t *stack)
{
    return own && stack->ss_sp == own->room;
}

static void fill_vacancy(void)
{
    stack_t now;
    if (own && change(NULL, &now) == 0 && now.ss_flags & SS_DISABLE)
        change(&(stack_t){.ss_sp = own->room, .ss_size = ROOM}, NULL);
}

bool pk_signal_stack_has_room(uintptr_t sp)
{
    return own && sp - (uintptr_t)own->room - PK_SIDE_STACK_SIZE < ROOM - PK_SIDE_STACK_SIZE;
}

bool pk_signal_stack_init(void)
{
    if (!own && (own = pk_region_map(sizeof *own)))
        syscall(SYS_mprotect, own->guard, GUARD, PROT_NONE);
    fill_vacancy();
    return own != NULL;
}

void pk_signal_stack_deinit(void)
{
    stack_t now;
    if (!own || change(NULL, &now) != 0 ||
        (is_ours(&now) && change(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0))
        return;
    struct signal_stack *unused = own;
    own = NULL;
    pk_region_unmap(unused, sizeof *unused);
}

static size_t frame_size(void)
{
    size_t frame = getauxval(AT_MINSIGSTKSZ);
    return frame ? MIN(frame, LARGEST_USUAL_FRAME) : LARGEST_USUAL_FRAME;
}

/* One of the least size has room for the kernel's frame and a handler, but not for hooks. */
static void replace_if_tiny(const stack_t *stack)
{
    bool is_tiny = own && !stack->ss_flags && stack->ss_size < frame_size() + HOOK_FRAMES;
    replaced_size = is_tiny ? stack->ss_size : 0;
    if (is_tiny)
        change(&(stack_t){.ss_sp = own->room, .ss_size = ROOM}, NULL);
}

PK_HOOK int sigaltstack(const stack_t *stack, stack_t *old)
{
    if (change(stack, old) != 0)
        return -1;
    if (old && is_ours(old))
        *old = replaced_size ? (stack_t){.ss_sp = programs_stack,
                                         .ss_flags = old->ss_flags,
                                         .ss_size = replaced_size}
                             : (stack_t){.ss_flags = SS_DISABLE};
    if (stack) {
        programs_stack = stack->ss_flags & SS_DISABLE ? NULL : stack->ss_sp;
        replace_if_tiny(stack);
        fill_vacancy();
    }
    if (stack && pk_signal_stack_changed)
        pk_signal_stack_changed();
    return 0;
}

bool pk_signal_stack_takes_signals(void)
{
    stack_t now;
    return change(NULL, &now) == 0 && now.ss_size >= frame_size() + HANDLER_FRAMES;
}
