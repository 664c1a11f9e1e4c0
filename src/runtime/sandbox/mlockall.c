/* Takes the place of libc's mlockall, in libpikes and the agents. */
#include "runtime/sandbox/memory_locks.h"

#include <sys/mman.h>

__attribute__((weak, visibility("default"))) int mlockall(int flags)
{
    return pk_lock_all(flags);
}

__attribute__((weak, visibility("default"))) int munlockall(void)
{
    return pk_unlock_all();
}
