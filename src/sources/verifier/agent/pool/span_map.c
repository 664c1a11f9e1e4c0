/* Fills the map of spans, and hands out the memory for it and for their descriptions. */
#include "sources/verifier/agent/pool/span_map.h"

enum {
    LEAST_RECORD_BITS = 7,
    LARGEST_RECORD_BITS = 13, /* anything larger is mapped by itself */
    STOCK_SIZE = 256 << 10,
    LEVEL_BYTES = MAP_LEVEL_SIZE * sizeof(uintptr_t),
};

uintptr_t *span_map[MAP_LEVEL_SIZE];
uintptr_t span_map_lowest = UINTPTR_MAX, span_map_highest;

static struct {
    char *next, *end;                    /* what was never used */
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

void span_map_enter(uintptr_t start, size_t size, struct span *span)
{
    span_map_lowest = MIN(span_map_lowest, start);
    span_map_highest = MAX(span_map_highest, start + size);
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
