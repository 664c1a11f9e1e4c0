/* System calls are made directly, since a program's own mmap may allocate, and so come back here.
 */
#include "runtime/region.h"

#include "wire/mapping.h"

#include <sys/mman.h>

void *pk_region_map(size_t size)
{
    void *region = pk_map_unlocked(size, MAP_NORESERVE);
    if (!region)
        return NULL;
    /* By this advice together, a scan for leaks knows that the region is not the program's. */
    PK_SYSCALL(SYS_madvise, region, size, MADV_NOHUGEPAGE);
    pk_mark_own(region, size);
    return region;
}

void pk_region_unmap(void *region, size_t size)
{
    PK_SYSCALL(SYS_munmap, region, size);
}

void *pk_region_install(void **place, size_t size)
{
    void *region = pk_region_map(size);
    /* Pairs with the load in PK_REGION. */
    if (region && !SWAP_IF(place, NULL, region))
        pk_region_unmap(region, size);
    return LOAD_ACQUIRE(place);
}
