/* The variable is "ID:KEY", and the segment starts with the key. */
#include "agent/segment.h"

#include "wire/mapping.h"

#include <stdlib.h>

void *pk_segment_join(const char *variable, size_t size)
{
    char *rest;
    int id = (int)strtol(secure_getenv(variable) ?: "", &rest, 10);
    if (*rest != ':' || pk_segment_size(id) != size)
        return NULL;
    long address = pk_segment_map(id, size, NULL);
    if (pk_syscall_failed(address))
        return NULL;
    if (*(const uint64_t *)address == strtoull(rest + 1, NULL, 16))
        return (void *)address;
    PK_SYSCALL(SYS_munmap, address, size);
    return NULL;
}
