/* The live blocks of one process, by address. A zeroed table is ready to use. */
#pragma once

#include "base/array.h"
#include "sources/heap/events.h"

struct heap_block {
    uint64_t address; /* 0 in an unused entry */
    uint64_t size;
    int64_t time;
    uintptr_t stack; /* whatever came with its event */
    uint32_t tid;
    uint32_t next;    /* the table's */
    const char *heap; /* the name that it was registered with, or NULL */
    uint8_t flags;    /* pk_block_flag */
    uint8_t verdict;
    uint32_t slack; /* past its size, where the program was told that it may write */
    uint64_t note;  /* for the tracker's user */
};

enum {
    BLOCKS_IN_PAGE = 256,
    BUCKETS_IN_PAGE = 4096,
};

/* A part of a table, which the copies of that table share until one of them changes it. */
struct block_page {
    union {
        void *data;
        struct heap_block *entries;
        uint32_t *buckets;
    };
    bool is_private;
    bool is_inherited; /* it is as a parent left it, and its entries do not yet say so */
};

typedef ARRAY(struct block_page) block_pages;

/*
 * Chained, with near addresses in near buckets and entries reused newest first, so that the table
 * is about as kind to the cache as the program's own heap was. Entry 0 is never used.
 */
struct block_table {
    block_pages entries, buckets;
    size_t bucket_count; /* 0 or a power of two */
    size_t count;
    uint32_t used;             /* no later entry has ever been */
    uint32_t unused;           /* the first of a chain */
    uint8_t inherited_verdict; /* of the blocks on inherited pages */
    bool is_out_of_memory;     /* so a change has been lost */
};

void blocks_deinit(struct block_table *table);
/* Takes time for each page, not each block. False if memory ran out. */
bool blocks_copy(struct block_table *to, struct block_table *from);
/* Marks all the blocks as inherited, with this verdict; or only those that already are. */
void blocks_inherit(struct block_table *table, enum pk_verdict verdict);
void blocks_judge_inherited(struct block_table *table, enum pk_verdict verdict);

/* The caller may change the block. A pooled one and one of malloc's may have the same address. */
struct heap_block *blocks_find(struct block_table *table, uint64_t address, bool is_pooled);
/* By its number, which stays the same for as long as it lives. NULL if memory ran out. */
struct heap_block *blocks_edit(struct block_table *table, uint32_t number);
struct heap_block blocks_read(const struct block_table *table, uint32_t number);
/* The address must not be 0 or present. NULL if memory ran out. */
struct heap_block *blocks_add(struct block_table *table, const struct heap_block *block);
/* False if it is not there. */
bool blocks_remove(struct block_table *table, uint64_t address, bool is_pooled,
                   struct heap_block *removed);

static inline bool blocks_is_on_inherited_page(const struct block_table *table, uint32_t number)
{
    return table->entries.items[number / BLOCKS_IN_PAGE].is_inherited;
}

/* Start it zeroed, but for the first member. */
struct block_walk {
    bool skips_inherited_pages;
    uint32_t number;
    struct heap_block block;
};

/* Each block in turn, and then NULL. */
const struct heap_block *blocks_next(const struct block_table *table, struct block_walk *walk);
