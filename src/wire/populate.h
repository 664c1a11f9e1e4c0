/* Gives shared pages their memory ahead of use. */
#pragma once

#include "base/linux.h"
#include "wire/syscall.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* False if there is no room, where touching the pages would be SIGBUS. True if it cannot ask. */
static inline bool pk_populate(void *start, size_t size)
{
    size_t before = (uintptr_t)start % (size_t)getpagesize();
    long result =
        PK_SYSCALL(SYS_madvise, (char *)start - before, before + size, MADV_POPULATE_WRITE);
    return result == 0 || result == -EINVAL || result == -EPERM;
}
