/* A thread may be inside a hook for any length of time, so no address that it knows ever goes away.
 */
#include "agent/join/parts.h"

#include "base/macros.h"
#include "wire/mapping.h"

#include <sys/auxv.h>
#include <sys/mman.h>

static struct place {
    void *start;
    size_t size;
    bool is_in_use;
} places[32];

long pk_join_map_segment(int id, size_t size)
{
    /* The size of the process log varies a little with the settings. */
    size += -size % getauxval(AT_PAGESZ);
    struct place *place = places;
    while (place < places + COUNT_OF(places) && place->start &&
           (place->is_in_use || place->size != size))
        place++;
    if (place == places + COUNT_OF(places))
        return -ENOMEM;
    long start = pk_segment_map(id, size, place->start);
    if (!pk_syscall_failed(start))
        *place = (struct place){.start = (void *)start, .size = size, .is_in_use = true};
    return start;
}

static void vacate(struct place *place)
{
    if (!place->is_in_use)
        return;
    PK_SYSCALL(SYS_mmap, place->start, place->size, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1);
    pk_mark_own(place->start, place->size);
    place->is_in_use = false;
}

void pk_join_unmap_segment(void *start)
{
    for (struct place *place = places; place < places + COUNT_OF(places); place++) {
        if (place->start == start)
            vacate(place);
    }
}

void pk_join_unmap_segments(void)
{
    for (struct place *place = places; place < places + COUNT_OF(places); place++)
        vacate(place);
}
