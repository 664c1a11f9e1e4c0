/* Calls that the manual does not list for a seccomp filter are made only where none is in the way.
 */
#include "wire/mapping.h"

#include "base/macros.h"
#include "wire/atomic.h"
#include "wire/clock.h"

#include <sys/mman.h>
#include <sys/shm.h>

#define PAUSE_NS UINT64_C(5000000000)

void pk_mark_own(void *start, size_t size)
{
    PK_SYSCALL(SYS_madvise, start, size, MADV_DONTDUMP);
    PK_SYSCALL(SYS_madvise, start, size, MADV_RANDOM);
}

static bool may_unlock(void)
{
    return !pk_is_forbidden(SYS_munlock) && !pk_may_have_unseen_filter();
}

static bool is_locking(void)
{
    return LOAD(&pk_sandbox()->without_locking);
}

/* A mapping that grows is locked only if it was before. */
static long map_by_growing(size_t size, int flags)
{
    long page = PK_SYSCALL(SYS_mmap, NULL, 1, PROT_READ | PROT_WRITE, flags, -1);
    if (pk_syscall_failed(page))
        return page;
    PK_SYSCALL(SYS_munlock, page, 1);
    long start = PK_SYSCALL(SYS_mremap, page, 1, size, MREMAP_MAYMOVE);
    if (pk_syscall_failed(start))
        PK_SYSCALL(SYS_munmap, page, 1);
    return start;
}

void *pk_map_unlocked(size_t size, int flags)
{
    flags |= MAP_PRIVATE | MAP_ANONYMOUS;
    long start = is_locking() && may_unlock() ? map_by_growing(size, flags) : -1;
    if (pk_syscall_failed(start))
        start = PK_SYSCALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, flags, -1);
    /* The program may have locked its memory by a way that pikes does not see. */
    if (start == -EAGAIN && may_unlock())
        start = map_by_growing(size, flags);
    return pk_syscall_failed(start) ? NULL : (void *)start;
}

struct attempt {
    int (*map)(void *);
    void *argument;
    int failure;
};

static void try_again(void *argument)
{
    struct attempt *attempt = argument;
    attempt->failure = attempt->map(attempt->argument);
}

int pk_map_despite_locks(int (*map)(void *), void *argument)
{
    /* Locking again takes long, so what has failed is not tried for each event. */
    static uint64_t paused_until;
    struct attempt attempt = {map, argument, map(argument)};
    __auto_type without_locking = LOAD(&pk_sandbox()->without_locking);
    if (attempt.failure != EAGAIN || !without_locking ||
        pk_clock_read_coarse() < LOAD_RELAXED(&paused_until))
        return attempt.failure;
    without_locking(try_again, &attempt);
    if (attempt.failure)
        STORE_RELAXED(&paused_until, pk_clock_read_coarse() + PAUSE_NS);
    return attempt.failure;
}

NOINLINE size_t pk_segment_size(int id)
{
    struct shmid_ds status;
    status.shm_segsz = 0;
    PK_SYSCALL(SYS_shmctl, id, IPC_STAT, &status);
    return status.shm_segsz;
}

long pk_segment_map(int id, size_t size, void *address)
{
    long start = PK_SYSCALL(SYS_shmat, id, address, address ? SHM_REMAP : 0);
    if (pk_syscall_failed(start))
        return start;
    pk_mark_own((void *)start, size);
    if (is_locking() && may_unlock())
        PK_SYSCALL(SYS_munlock, start, size);
    return start;
}
