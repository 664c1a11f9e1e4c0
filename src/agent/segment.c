/* The variable is "ID:KEY", and the segment starts with the key. */
#include "agent/segment.h"

#include "agent/agent.h"
#include "wire/mapping.h"

#include <stdlib.h>

long pk_segment_attach(int id, size_t size)
{
    return pk_is_joined() ? pk_join_map_segment(id, size) : pk_segment_map(id, size, NULL);
}

void pk_segment_detach(void *start, size_t size)
{
    if (pk_is_joined())
        pk_join_unmap_segment(start);
    else
        PK_SYSCALL(SYS_munmap, start, size);
}

void *pk_segment_join(const char *variable, size_t size)
{
    char *rest;
    int id = (int)strtol(secure_getenv(variable) ?: "", &rest, 10);
    if (*rest != ':' || pk_segment_size(id) != size)
        return NULL;
    long address = pk_segment_attach(id, size);
    if (pk_syscall_failed(address))
        return NULL;
    if (*(const uint64_t *)address == strtoull(rest + 1, NULL, 16))
        return (void *)address;
    pk_segment_detach((void *)address, size);
    return NULL;
}
