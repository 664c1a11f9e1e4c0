/* A hash table whose chains are indexes into one array, so that a fork copies it in two steps. */
#include "sources/heap/tables/blocks.h"

#include "base/macros.h"

#include <string.h>

enum {
    FIRST_BUCKETS = 256,
    /* So that a child's first blocks do not double a large table. */
    ROOM_IN_COPY = 256,
};

void blocks_deinit(struct block_table *table)
{
    ARRAY_DEINIT(&table->entries);
    free(table->buckets);
    *table = (struct block_table){0};
}

bool blocks_copy(struct block_table *to, const struct block_table *from)
{
    blocks_deinit(to);
    if (!from->count)
        return true;
    to->buckets = malloc(from->bucket_count * sizeof *to->buckets);
    to->entries.capacity = from->entries.count + ROOM_IN_COPY;
    to->entries.items = malloc(to->entries.capacity * sizeof *to->entries.items);
    if (!to->buckets || !to->entries.items) {
        blocks_deinit(to);
        return false;
    }
    memcpy(to->buckets, from->buckets, from->bucket_count * sizeof *to->buckets);
    memcpy(to->entries.items, from->entries.items, from->entries.count * sizeof *to->entries.items);
    to->entries.count = from->entries.count;
    to->bucket_count = from->bucket_count;
    to->count = from->count;
    to->unused = from->unused;
    return true;
}

/* Each page starts at a bucket of its own, so that aligned blocks do not crowd into a few. */
static uint32_t *bucket_of(const struct block_table *table, uint64_t address)
{
    uint64_t page = (address >> 12) * 0x9e3779b97f4a7c15 >> 32;
    return &table->buckets[(page + (address >> 4)) & (table->bucket_count - 1)];
}

struct heap_block *blocks_find(const struct block_table *table, uint64_t address, bool is_pooled)
{
    for (uint32_t at = table->count ? *bucket_of(table, address) : 0; at;) {
        struct heap_block *block = &table->entries.items[at];
        if (block->address == address && !(block->flags & PK_BLOCK_POOLED) == !is_pooled)
            return block;
        at = block->next;
    }
    return NULL;
}

static void link_block(struct block_table *table, struct heap_block *block)
{
    uint32_t *bucket = bucket_of(table, block->address);
    block->next = *bucket;
    *bucket = (uint32_t)(block - table->entries.items);
}

static NOINLINE bool grow_buckets(struct block_table *table)
{
    size_t count = MAX(table->bucket_count * 4, FIRST_BUCKETS), position = 0;
    uint32_t *buckets = calloc(count, sizeof *buckets);
    if (!buckets)
        return false;
    free(table->buckets);
    table->buckets = buckets;
    table->bucket_count = count;
    for (struct heap_block *block; (block = blocks_next(table, &position));)
        link_block(table, block);
    return true;
}

struct heap_block *blocks_add(struct block_table *table, const struct heap_block *block)
{
    if (UNLIKELY(table->count * 2 >= table->bucket_count) && !grow_buckets(table))
        return NULL;
    size_t at = table->unused;
    if (at) {
        table->unused = table->entries.items[at].next;
    } else {
        at = MAX(table->entries.count, 1);
        if (at == UINT32_MAX || !ARRAY_RESERVE(&table->entries, at + 1))
            return NULL;
        table->entries.count = at + 1;
    }
    struct heap_block *entry = &table->entries.items[at];
    *entry = *block;
    link_block(table, entry);
    table->count++;
    return entry;
}

void blocks_remove(struct block_table *table, struct heap_block *block)
{
    uint32_t at = (uint32_t)(block - table->entries.items);
    uint32_t *link = bucket_of(table, block->address);
    while (*link != at)
        link = &table->entries.items[*link].next;
    *link = block->next;
    block->address = 0;
    block->next = table->unused;
    table->unused = at;
    table->count--;
}

struct heap_block *blocks_next(const struct block_table *table, size_t *position)
{
    while (++*position < table->entries.count) {
        if (table->entries.items[*position].address)
            return &table->entries.items[*position];
    }
    return NULL;
}
