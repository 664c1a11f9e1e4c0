/* Finds a thread's stack without pthread_getattr_np, which locks and allocates. */
#include "runtime/stack_bounds.h"

#include "wire/atomic.h"
#include "wire/syscall.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    LARGEST_SPAN = 1 << 30,
    KERNEL_SIGSET_SIZE = 8,
};

__thread struct pk_stack_bounds pk_stack_bounds;

/* The kernel reads the set before it refuses the operation, and every sandbox allows this call. */
bool pk_is_readable(uint64_t address)
{
    return address &&
           PK_SYSCALL(SYS_rt_sigprocmask, -1, address, NULL, KERNEL_SIGSET_SIZE) == -EINVAL;
}

static uint64_t page_of(uint64_t address)
{
    return address & -(uint64_t)getpagesize();
}

/* The kernel's data for the program is atop the first stack, and the TLS atop a thread's. */
static void find_top(struct pk_stack_bounds *bounds)
{
    bool is_first = PK_SYSCALL(SYS_gettid) == PK_SYSCALL(SYS_getpid);
    bounds->limit = LARGEST_SPAN;
    bounds->top = is_first ? getauxval(AT_RANDOM) : (uintptr_t)bounds;
}

bool pk_stack_is_own(uint64_t sp)
{
    struct pk_stack_bounds *bounds = &pk_stack_bounds;
    if (!bounds->top)
        find_top(bounds);
    uint64_t top = bounds->top, low = page_of(sp);
    if (top - sp < bounds->span)
        return true;
    if (top - sp >= bounds->limit)
        return false;

    /* Holes are looked for first, because reading one below the first stack would grow it. */
    if (PK_SYSCALL(SYS_msync, low, top - low, MS_ASYNC) != 0) {
        bounds->limit = (uint32_t)(top - sp);
        return false;
    }
    while (top - bounds->span >= low) {
        uint64_t page = page_of(top - bounds->span);
        if (!pk_is_readable(page)) {
            bounds->limit = bounds->span;
            return false;
        }
        bounds->span = (uint32_t)(top - page + 1);
    }
    return true;
}

bool pk_reach_stack(struct pk_memory *memory, uint64_t address)
{
    if (address % sizeof address)
        return false;
    if (pk_stack_is_own(address) && pk_stack_bounds.top - address >= sizeof address) {
        memory->low = address;
        memory->high = pk_stack_bounds.top;
        return true;
    }
    if (!pk_is_readable(address))
        return false;
    memory->low = page_of(address);
    memory->high = memory->low + (uint64_t)getpagesize();
    return true;
}
