/* Decides whether to clear, and clears large blocks without making their pages resident. */
#include "sources/heap/agent/clearing.h"

#include <stdlib.h>

enum {
    PAGE = 4096,
    /* Beyond this, even reading the pages would cost more than the allocation. */
    MOST_CLEARED = 64 << 10
};

bool pk_heap_clears;

/* A pattern that was asked for hides old pointers too, and must stay. */
static bool is_filled_by_allocator(void)
{
    static const struct {
        const char *variable, *word;
    } settings[] = {
        {"MALLOC_PERTURB_", ""}, {"GLIBC_TUNABLES", "perturb"}, {"MALLOC_CONF", "junk"}};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *value = getenv(settings[i].variable);
        if (value && *value && strstr(value, settings[i].word))
            return true;
    }
    return false;
}

void pk_heap_prepare_clearing(void)
{
    pk_heap_clears = !is_filled_by_allocator();
}

void pk_heap_clear_large(unsigned char *start, size_t size)
{
    const unsigned char *end = start + MIN(size, MOST_CLEARED);
    for (size_t part; start < end; start += part) {
        part = MIN((size_t)(end - start), PAGE - (uintptr_t)start % PAGE);
        if (*start || memcmp(start, start + 1, part - 1) != 0)
            memset(start, 0, part);
    }
}
