/*
 * An exec that succeeds in the child of a vfork gives nothing back, and what it mapped stays in the
 * parent. So the memory is kept for the next exec, which works out that its last user has left.
 */
#include "agent/process/exec_memory.h"

#include "runtime/region.h"
#include "wire/syscall.h"

#include <errno.h>

enum {
    MOST_AT_ONCE = 1024,
    SIZE_STEP = 16 << 10,
};

static struct pk_exec_memory kept[MOST_AT_ONCE];

/* A thread that has called vfork does nothing more until that child has left its memory. */
static bool has_left(const struct pk_exec_memory *memory, uint32_t user, uint32_t self)
{
    if (!user || (user != self && LOAD(&memory->thread) == __builtin_thread_pointer()))
        return true;
    return PK_SYSCALL(SYS_tgkill, user, user, 0) == -ESRCH;
}

static bool grow(struct pk_exec_memory *memory, size_t size)
{
    if (memory->size >= size)
        return true;
    size = (size + SIZE_STEP - 1) / SIZE_STEP * SIZE_STEP;
    void *old = memory->data, *data = pk_region_map(size);
    if (!data)
        return false;
    /* In this order it is sound at each step, for a fork in another thread. */
    size_t old_size = memory->size;
    STORE(&memory->data, data);
    STORE(&memory->size, size);
    if (old)
        pk_region_unmap(old, old_size);
    return true;
}

struct pk_exec_memory *pk_exec_memory_take(size_t size)
{
    uint32_t self = (uint32_t)PK_SYSCALL(SYS_getpid);
    for (struct pk_exec_memory *memory = kept; memory < kept + MOST_AT_ONCE; memory++) {
        uint32_t user = LOAD(&memory->pid);
        if (!has_left(memory, user, self))
            continue;
        /* First, so that the last user's thread never takes the new pid for its own child's. */
        const void *thread = LOAD(&memory->thread);
        if (LOAD(&memory->pid) != user || !SWAP_IF(&memory->thread, thread, NULL) ||
            !SWAP_IF(&memory->pid, user, self))
            continue;
        STORE(&memory->thread, __builtin_thread_pointer());
        if (grow(memory, size))
            return memory;
        pk_exec_memory_release(memory);
        break;
    }
    return NULL;
}

void pk_exec_memory_release(struct pk_exec_memory *memory)
{
    STORE(&memory->thread, NULL);
    STORE(&memory->pid, 0);
}
