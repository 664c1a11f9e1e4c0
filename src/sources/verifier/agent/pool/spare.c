/* Memory for a signal handler that has interrupted the allocator. It takes no lock. */
#include "sources/verifier/agent/pool/pool.h"
#include "wire/syscall.h"

#include <sys/mman.h>

enum {
    LEAST_AREA = 64 << 10,
    /* A handler that takes more than this has most likely never returned. */
    MOST_UNREMARKED = 1 << 20,
};

struct area {
    struct area *next;
    size_t size;
    size_t used;
};

static struct area *areas;

static void *take_from(struct area *area, size_t size, size_t alignment)
{
    size_t end = ADD(&area->used, sizeof size + alignment + size);
    if (end > area->size)
        return NULL;
    size_t *block = (size_t *)(((uintptr_t)area + end - size - 1) & -alignment);
    block[-1] = size;
    return block;
}

NOINLINE void *spare_allocate(size_t size, size_t alignment)
{
    alignment = MAX(alignment, NATURAL_ALIGNMENT);
    if ((size | alignment) >> (ADDRESS_BITS - 2))
        return NULL;
    /* Pairs with the swap below. */
    struct area *area = LOAD_ACQUIRE(&areas);
    void *block = area ? take_from(area, size, alignment) : NULL;
    if (block)
        return block;
    size_t room = MAX(area ? MIN(2 * area->size, 64 * MOST_UNREMARKED) : LEAST_AREA,
                      sizeof *area + sizeof size + alignment + size);
    /* No region of ours, so that a scan for leaks follows the pointers in it. */
    long memory =
        PK_SYSCALL(SYS_mmap, NULL, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (pk_syscall_failed(memory))
        return NULL;
    if (room > MOST_UNREMARKED && verifier_checks(ANY_CHECK))
        verifier_note_gap(PK_GAP_INTERRUPTED);
    area = (struct area *)memory;
    *area = (struct area){.size = room, .used = sizeof *area};
    block = take_from(area, size, alignment);
    do
        area->next = LOAD(&areas);
    while (!SWAP_IF(&areas, area->next, area));
    return block;
}

bool spare_size_of(const void *address, size_t *size)
{
    for (const struct area *area = LOAD_ACQUIRE(&areas); area; area = area->next) {
        if ((uintptr_t)address - (uintptr_t)(area + 1) - sizeof *size <
            area->size - sizeof *area - sizeof *size) {
            *size = ((const size_t *)address)[-1];
            return true;
        }
    }
    return false;
}
