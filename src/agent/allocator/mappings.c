/* Sees the memory that an allocator maps, and what the program unmaps. */
#include "agent/allocator/call.h"

#include <sys/mman.h>

PK_HOOK void *mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *start = PK_NEXT(mmap)(hint, size, protection, flags, fd, offset);
    if (start != MAP_FAILED)
        pk_allocator_note_mapping(__builtin_return_address(0), (uintptr_t)start, size, true);
    return start;
}

PK_HOOK __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

PK_HOOK int munmap(void *start, size_t size)
{
    pk_allocator_note_mapping(__builtin_return_address(0), (uintptr_t)start, size, false);
    int result = PK_NEXT(munmap)(start, size);
    if (result == 0 && pk_server_unmapped)
        pk_server_unmapped(start, size);
    return result;
}
