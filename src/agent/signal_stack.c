/* A program's own alternate stack is always honoured: some build coroutines on it. */
#include "agent/signal_stack.h"

#include "agent/next.h"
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
};

struct signal_stack {
    char guard[GUARD];
    char room[ROOM];
};

static __thread struct signal_stack *own;
/* The program may leave its only pointer with the kernel, where a scan for leaks does not look. */
static __thread void *volatile programs_stack;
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

PK_HOOK int sigaltstack(const stack_t *stack, stack_t *old)
{
    if (change(stack, old) != 0)
        return -1;
    if (old && is_ours(old))
        *old = (stack_t){.ss_flags = SS_DISABLE};
    if (stack) {
        programs_stack = stack->ss_flags & SS_DISABLE ? NULL : stack->ss_sp;
        fill_vacancy();
    }
    if (stack && pk_signal_stack_changed)
        pk_signal_stack_changed();
    return 0;
}

bool pk_signal_stack_takes_signals(void)
{
    size_t frame = getauxval(AT_MINSIGSTKSZ);
    frame = frame ? MIN(frame, LARGEST_USUAL_FRAME) : LARGEST_USUAL_FRAME;
    stack_t now;
    return change(NULL, &now) == 0 && now.ss_size >= frame + HANDLER_FRAMES;
}
