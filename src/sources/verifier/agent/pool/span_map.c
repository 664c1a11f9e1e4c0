/* Fills the map of spans, and hands out the memory for it and for their descriptions. */
#include "sources/verifier/agent/pool/span_map.h"

#include "wire/mapping.h"

#include <sys/mman.h>

enum {
    LEAST_RECORD_BITS = 7,
    LARGEST_RECORD_BITS = 13, /* anything larger is mapped by itself */
    STOCK_SIZE = 256 << 10,
    LEVEL_BYTES = MAP_LEVEL_SIZE * sizeof(uintptr_t),
};

uintptr_t *span_map[MAP_LEVEL_SIZE];
struct span *span_hints[SPAN_HINTS];
uintptr_t span_map_lowest = UINTPTR_MAX, span_map_highest;

static struct {
    char *next, *end;                    /* what was never used */
    char *huge_next, *huge_end;          /* likewise */
    void *free[LARGEST_RECORD_BITS + 1]; /* lists, by the logarithm of the size */
} stock;

static bool stock_up(size_t size)
{
    if (size <= (size_t)(stock.end - stock.next))
        return true;
    char *memory = pk_region_map(size = MAX(size, STOCK_SIZE));
    if (memory) {
        stock.next = memory;
        stock.end = memory + size;
    }
    return memory;
}

static void *take_stocked(size_t size)
{
    stock.next += size;
    return stock.next - size;
}

static unsigned bits_of(size_t size)
{
    return MAX(64 - (unsigned)__builtin_clzl(size - 1), LEAST_RECORD_BITS);
}

void *records_take(size_t size)
{
    unsigned bits = bits_of(size);
    if (bits > LARGEST_RECORD_BITS)
        return pk_region_map(size);
    void **memory = stock.free[bits];
    if (!memory)
        return stock_up(BIT(bits)) ? take_stocked(BIT(bits)) : NULL;
    stock.free[bits] = *memory;
    return memset(memory, 0, size);
}

void *map_huge(size_t size)
{
    char *wide = pk_map_unlocked(size + HUGE_PAGE, 0);
    if (!wide)
        return NULL;
    /* The kernel maps downwards, and neighbours that touch become one mapping. */
    size_t after = (uintptr_t)wide % HUGE_PAGE, before = HUGE_PAGE - after;
    PK_SYSCALL(SYS_munmap, wide, before);
    if (after)
        PK_SYSCALL(SYS_munmap, wide + before + size, after);
    PK_SYSCALL(SYS_madvise, wide + before, size, MADV_HUGEPAGE);
    return wide + before;
}

void *records_take_huge(size_t size)
{
    if (bits_of(size) <= LARGEST_RECORD_BITS)
        return records_take(size);
    size += -size % verifier.page_size;
    if (size > (size_t)(stock.huge_end - stock.huge_next)) {
        char *memory = map_huge(HUGE_PAGE);
        if (!memory)
            return NULL;
        /* It keeps the page that it has by now, and a scan for leaks knows it as a region. */
        *(volatile char *)memory = 0;
        PK_SYSCALL(SYS_madvise, memory, HUGE_PAGE, MADV_NOHUGEPAGE);
        pk_mark_own(memory, HUGE_PAGE);
        if (stock.huge_next < stock.huge_end)
            pk_region_unmap(stock.huge_next, (size_t)(stock.huge_end - stock.huge_next));
        stock.huge_next = memory;
        stock.huge_end = memory + HUGE_PAGE;
    }
    stock.huge_next += size;
    return stock.huge_next - size;
}

void records_give_back(void *memory, size_t size)
{
    unsigned bits = bits_of(size);
    if (bits > LARGEST_RECORD_BITS) {
        pk_region_unmap(memory, size);
        return;
    }
    *(void **)memory = stock.free[bits];
    stock.free[bits] = memory;
}

void records_recover(void)
{
    memset(&stock, 0, sizeof stock);
}

/* A leaf and a middle level at each end, and the middle levels between. */
bool span_map_reserve(size_t size)
{
    return stock_up((4 + (size >> (MAP_UNIT_BITS + 2 * MAP_LEVEL_BITS))) * LEVEL_BYTES);
}

/* Those of a large block would take the places of all the others. */
static void enter_hints(uintptr_t start, size_t size, struct span *span)
{
    const struct span *old = span_near(start);
    for (size_t i = 0; i < MIN(size >> MAP_UNIT_BITS, SPAN_HINTS / 16); i++) {
        struct span **hint = &span_hints[((start >> MAP_UNIT_BITS) + i) % SPAN_HINTS];
        if (span || *hint == old)
            STORE_RELEASE(hint, span);
    }
}

void span_map_enter(uintptr_t start, size_t size, struct span *span)
{
    span_map_lowest = MIN(span_map_lowest, start);
    span_map_highest = MAX(span_map_highest, start + size);
    enter_hints(start, size, span);
    for (uintptr_t unit = start >> MAP_UNIT_BITS, end = (start + size) >> MAP_UNIT_BITS, next;
         unit < end; unit = next) {
        next = MIN((unit | (MAP_LEVEL_SIZE - 1)) + 1, end);
        uintptr_t **middle = &span_map[unit >> 2 * MAP_LEVEL_BITS];
        if (!*middle)
            *middle = take_stocked(LEVEL_BYTES);
        uintptr_t *leaf = &(*middle)[(unit >> MAP_LEVEL_BITS) % MAP_LEVEL_SIZE];
        if (next - unit == MAP_LEVEL_SIZE && (!*leaf || *leaf & MAP_WHOLE)) {
            *leaf = span ? (uintptr_t)span + MAP_WHOLE : 0;
            continue;
        }
        if (!*leaf)
            *leaf = (uintptr_t)take_stocked(LEVEL_BYTES);
        for (; unit < next; unit++)
            ((struct span **)*leaf)[unit % MAP_LEVEL_SIZE] = span;
    }
}
