/* Grows a table of tuples. */
#include "query/table/tuples.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE = 2 << 20
};

/* With small pages, most lookups in a large table would also miss the TLB. */
static void *allocate_zeroed(size_t size)
{
    if (size < HUGE_PAGE / 2)
        return calloc(1, size);
    size_t whole = (size + HUGE_PAGE - 1) & ~(size_t)(HUGE_PAGE - 1);
    void *memory = aligned_alloc(HUGE_PAGE, whole);
    if (!memory)
        return NULL;
    madvise(memory, whole, MADV_HUGEPAGE);
    return memset(memory, 0, size);
}

void tuples_deinit(struct tuples *tuples)
{
    free(tuples->entries);
    tuples->entries = NULL;
    tuples->count = tuples->capacity = 0;
}

bool tuples_grow(struct tuples *tuples)
{
    struct tuples grown = {tuples->key_words, tuples->entry_words,
                           .capacity = MAX(2 * tuples->capacity, 256)};
    size_t entry_size = grown.entry_words * sizeof(union cell);
    if (!(grown.entries = allocate_zeroed(grown.capacity * entry_size)))
        return false;
    for (size_t i = 0; i < tuples->capacity; i++) {
        const union cell *entry = tuples_at(tuples, i);
        if (!entry->bits)
            continue;
        size_t home = tuples_home(&grown, tuples_hash(entry + 1, grown.key_words));
        memcpy(tuples_probe(&grown, entry + 1, grown.key_words, home), entry, entry_size);
    }
    free(tuples->entries);
    *tuples = grown;
    return true;
}
