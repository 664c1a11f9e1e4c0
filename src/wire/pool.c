/* Maps a pool's segment. It takes no descriptor and does not allocate, so a handler may do it. */
#include "wire/pool.h"

#include "wire/mapping.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

size_t pk_pool_head_bytes(void)
{
    size_t page = (size_t)getpagesize();
    return (offsetof(struct pk_pool_memory, types) + page - 1) / page * page;
}

struct pk_pool *pk_pool_map(int id, size_t size, uintptr_t hint)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    size_t page = (size_t)getpagesize();
    long result = PK_SYSCALL(SYS_mmap, hint, PK_HUGE_PAGE + size, PROT_NONE, flags, -1);
    if (pk_syscall_failed(result)) {
        errno = (int)-result;
        return NULL;
    }
    char *start = (char *)result;
    size_t before = PK_HUGE_PAGE - page - (uintptr_t)start % PK_HUGE_PAGE;
    struct pk_pool *pool = (struct pk_pool *)(start + before);
    char *segment = start + before + page;
    /* One of these may be empty, and then fails harmlessly. */
    PK_SYSCALL(SYS_munmap, start, before);
    PK_SYSCALL(SYS_munmap, segment + size, PK_HUGE_PAGE - before - page);

    result = PK_SYSCALL(SYS_mmap, pool, page, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1);
    if (!pk_syscall_failed(result))
        result = pk_segment_map(id, size, segment);
    if (pk_syscall_failed(result)) {
        pk_pool_unmap(pool, size);
        errno = (int)-result;
        return NULL;
    }
    pk_mark_own(pool, page);
    pool->memory = (struct pk_pool_memory *)segment;
    pool->definition_bytes = PK_POOL_DEFINITION_BYTES;
    return pool;
}

void pk_pool_unmap(struct pk_pool *pool, size_t size)
{
    PK_SYSCALL(SYS_munmap, pool, (size_t)getpagesize() + size);
}
