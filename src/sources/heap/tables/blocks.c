/* A hash table in pages that are copied on writing, so that a fork costs only what it changes. */
#include "sources/heap/tables/blocks.h"

#include "base/macros.h"

#include <string.h>

enum {
    /* The count of a page's users follows it. */
    PAGE_BYTES = BUCKETS_IN_PAGE * sizeof(uint32_t),
    CACHE_LINE = 64,
};

_Static_assert(BLOCKS_IN_PAGE * sizeof(struct heap_block) <= PAGE_BYTES, "they must fit");

static size_t *users_of(struct block_page page)
{
    return (size_t *)((char *)page.data + PAGE_BYTES);
}

static struct block_page page_create(void)
{
    struct block_page page = {.data = aligned_alloc(CACHE_LINE, PAGE_BYTES + CACHE_LINE),
                              .is_private = true};
    if (page.data)
        *users_of(page) = 1;
    return page;
}

static bool pages_extend(block_pages *pages)
{
    struct block_page page = page_create();
    if (!page.data || !ARRAY_PUSH(pages, page)) {
        free(page.data);
        return false;
    }
    memset(page.data, 0, PAGE_BYTES);
    return true;
}

static void pages_deinit(block_pages *pages)
{
    for (size_t i = 0; i < pages->count; i++) {
        if (!--*users_of(pages->items[i]))
            free(pages->items[i].data);
    }
    ARRAY_DEINIT(pages);
}

static bool pages_share(block_pages *to, block_pages *from)
{
    if (!ARRAY_RESERVE(to, from->count))
        return false;
    for (; to->count < from->count; to->count++) {
        from->items[to->count].is_private = false;
        to->items[to->count] = from->items[to->count];
        ++*users_of(to->items[to->count]);
    }
    return true;
}

static void mark_inherited(const struct block_table *table, struct heap_block *block)
{
    block->flags |= PK_BLOCK_INHERITED;
    block->verdict = table->inherited_verdict;
}

static NOINLINE bool make_private(struct block_table *table, struct block_page *page)
{
    if (*users_of(*page) > 1) {
        struct block_page copy = page_create();
        if (!copy.data) {
            table->is_out_of_memory = true;
            return false;
        }
        --*users_of(*page);
        page->data = memcpy(copy.data, page->data, PAGE_BYTES);
    }
    for (size_t i = 0; page->is_inherited && i < BLOCKS_IN_PAGE; i++)
        mark_inherited(table, &page->entries[i]);
    *page = (struct block_page){.data = page->data, .is_private = true};
    return true;
}

void blocks_deinit(struct block_table *table)
{
    pages_deinit(&table->entries);
    pages_deinit(&table->buckets);
    *table = (struct block_table){0};
}

bool blocks_copy(struct block_table *to, struct block_table *from)
{
    blocks_deinit(to);
    *to = *from;
    to->entries = to->buckets = (block_pages){0};
    if (pages_share(&to->entries, &from->entries) && pages_share(&to->buckets, &from->buckets))
        return true;
    blocks_deinit(to);
    return false;
}

void blocks_inherit(struct block_table *table, enum pk_verdict verdict)
{
    table->inherited_verdict = verdict;
    for (size_t i = 0; i < table->entries.count; i++) {
        table->entries.items[i].is_inherited = true;
        table->entries.items[i].is_private = false;
    }
}

void blocks_judge_inherited(struct block_table *table, enum pk_verdict verdict)
{
    table->inherited_verdict = verdict;
    for (struct block_walk walk = {.skips_inherited_pages = true}; blocks_next(table, &walk);) {
        struct heap_block *block =
            walk.block.flags & PK_BLOCK_INHERITED ? blocks_edit(table, walk.number) : NULL;
        if (block)
            block->verdict = verdict;
    }
}

static ALWAYS_INLINE const struct heap_block *entry_at(const struct block_table *table,
                                                       uint32_t number)
{
    return &table->entries.items[number / BLOCKS_IN_PAGE].entries[number % BLOCKS_IN_PAGE];
}

static ALWAYS_INLINE struct heap_block *edit_entry(struct block_table *table, uint32_t number)
{
    struct block_page *page = &table->entries.items[number / BLOCKS_IN_PAGE];
    return LIKELY(page->is_private) || make_private(table, page)
               ? &page->entries[number % BLOCKS_IN_PAGE]
               : NULL;
}

struct heap_block *blocks_edit(struct block_table *table, uint32_t number)
{
    return edit_entry(table, number);
}

struct heap_block blocks_read(const struct block_table *table, uint32_t number)
{
    struct heap_block block = *entry_at(table, number);
    if (blocks_is_on_inherited_page(table, number))
        mark_inherited(table, &block);
    return block;
}

/* Each page of addresses starts at a bucket of its own, so that aligned blocks do not crowd. */
static ALWAYS_INLINE size_t bucket_of(const struct block_table *table, uint64_t address)
{
    uint64_t page = (address >> 12) * 0x9e3779b97f4a7c15 >> 32;
    return (page + (address >> 4)) & (table->bucket_count - 1);
}

static ALWAYS_INLINE uint32_t *edit_bucket(struct block_table *table, uint64_t address)
{
    size_t bucket = bucket_of(table, address);
    struct block_page *page = &table->buckets.items[bucket / BUCKETS_IN_PAGE];
    return LIKELY(page->is_private) || make_private(table, page)
               ? &page->buckets[bucket % BUCKETS_IN_PAGE]
               : NULL;
}

/* The entry's number, or 0. *before is that of the one before it in its chain, or 0. */
static ALWAYS_INLINE uint32_t look_up(const struct block_table *table, uint64_t address,
                                      bool is_pooled, uint32_t *before)
{
    if (UNLIKELY(!table->count))
        return 0;
    size_t bucket = bucket_of(table, address);
    uint32_t at = table->buckets.items[bucket / BUCKETS_IN_PAGE].buckets[bucket % BUCKETS_IN_PAGE];
    for (*before = 0; at; *before = at, at = entry_at(table, at)->next) {
        const struct heap_block *block = entry_at(table, at);
        if (block->address == address && !(block->flags & PK_BLOCK_POOLED) == !is_pooled)
            break;
    }
    return at;
}

struct heap_block *blocks_find(struct block_table *table, uint64_t address, bool is_pooled)
{
    uint32_t before, at = look_up(table, address, is_pooled, &before);
    return at ? edit_entry(table, at) : NULL;
}

static ALWAYS_INLINE void link_entry(struct heap_block *entry, uint32_t number, uint32_t *bucket)
{
    entry->next = *bucket;
    *bucket = number;
}

static NOINLINE bool grow_buckets(struct block_table *table)
{
    for (size_t i = 0; i < table->entries.count; i++) {
        if (!make_private(table, &table->entries.items[i]))
            return false;
    }
    CLEANUP(pages_deinit) block_pages pages = {0};
    while (pages.count < MAX(table->buckets.count * 4, 1)) {
        if (!pages_extend(&pages))
            return false;
    }
    block_pages old = table->buckets;
    table->buckets = pages;
    pages = old;
    table->bucket_count = table->buckets.count * BUCKETS_IN_PAGE;
    for (uint32_t number = 1; number <= table->used; number++) {
        struct heap_block *entry = edit_entry(table, number);
        if (entry->address)
            link_entry(entry, number, edit_bucket(table, entry->address));
    }
    return true;
}

static NOINLINE bool add_unused_entry(struct block_table *table)
{
    uint32_t number = table->used + 1;
    if (number == UINT32_MAX ||
        (number / BLOCKS_IN_PAGE == table->entries.count && !pages_extend(&table->entries)))
        return false;
    table->unused = table->used = number;
    return true;
}

struct heap_block *blocks_add(struct block_table *table, const struct heap_block *block)
{
    if ((UNLIKELY(table->count * 2 >= table->bucket_count) && !grow_buckets(table)) ||
        (!table->unused && !add_unused_entry(table)))
        return NULL;
    uint32_t number = table->unused, *bucket = edit_bucket(table, block->address);
    struct heap_block *entry = edit_entry(table, number);
    if (UNLIKELY(!entry || !bucket))
        return NULL;
    table->unused = entry->next;
    *entry = *block;
    link_entry(entry, number, bucket);
    table->count++;
    return entry;
}

bool blocks_remove(struct block_table *table, uint64_t address, bool is_pooled,
                   struct heap_block *removed)
{
    uint32_t before, number = look_up(table, address, is_pooled, &before);
    if (!number)
        return false;
    struct heap_block *entry = edit_entry(table, number);
    struct heap_block *earlier = before ? edit_entry(table, before) : NULL;
    uint32_t *link = earlier ? &earlier->next : before ? NULL : edit_bucket(table, address);
    if (UNLIKELY(!entry || !link))
        return false;
    *removed = *entry;
    *link = entry->next;
    entry->address = 0;
    entry->next = table->unused;
    table->unused = number;
    table->count--;
    return true;
}

const struct heap_block *blocks_next(const struct block_table *table, struct block_walk *walk)
{
    while (walk->number < table->used) {
        uint32_t number = ++walk->number;
        if (walk->skips_inherited_pages && blocks_is_on_inherited_page(table, number)) {
            walk->number |= BLOCKS_IN_PAGE - 1;
        } else if (entry_at(table, number)->address) {
            walk->block = blocks_read(table, number);
            return &walk->block;
        }
    }
    return NULL;
}
