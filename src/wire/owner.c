/* Asks the kernel who we are, and whether someone else still is. */
#include "wire/owner.h"

#include "wire/syscall.h"

#include <errno.h>
#include <stdint.h>

uint64_t pk_owner_self(void)
{
    struct stat link;
    link.st_ino = 0;
    /* A sandboxed child is taken to be where its parent was. */
    static uint64_t last_inode;
    if (pk_stat("/proc/self/ns/pid", &link) == -EPERM)
        link.st_ino = __atomic_load_n(&last_inode, __ATOMIC_RELAXED);
    __atomic_store_n(&last_inode, link.st_ino, __ATOMIC_RELAXED);
    long pid = PK_SYSCALL(SYS_getpid);
    if (pid < 0)
        return 0;
    return pk_owner_of(link.st_ino, (uint32_t)pid);
}

bool pk_owner_is_dead(uint64_t owner, uint64_t self)
{
    pid_t pid = (pid_t)pk_owner_pid(owner), tid = (pid_t)pk_owner_tid(owner);
    if ((owner & PK_OWNER_MARK) != PK_OWNER_MARK || !pid)
        return true;
    if (!pk_owner_same_namespace(owner, self))
        return false;
    /* A process's first thread can be found for as long as the process can. */
    return PK_SYSCALL(SYS_tgkill, pid, tid ? tid : pid, 0) == -ESRCH;
}
