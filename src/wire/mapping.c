/* Uses only the system calls that the manual lists for a seccomp filter. */
#include "wire/mapping.h"

#include "base/macros.h"

#include <sys/mman.h>
#include <sys/shm.h>

void pk_mark_own(void *start, size_t size)
{
    PK_SYSCALL(SYS_madvise, start, size, MADV_DONTDUMP);
    PK_SYSCALL(SYS_madvise, start, size, MADV_RANDOM);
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
    if (!pk_syscall_failed(start))
        pk_mark_own((void *)start, size);
    return start;
}
