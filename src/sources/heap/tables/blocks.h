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

/*
 * Chained, with near addresses in near buckets and entries reused newest first, so that the table
 * is about as kind to the cache as the program's own heap was. Entry 0 is never used.
 */
struct block_table {
    ARRAY(struct heap_block) entries;
    uint32_t *buckets;
    size_t bucket_count; /* 0 or a power of two */
    size_t count;
    uint32_t unused; /* the first of a chain */
};

void blocks_deinit(struct block_table *table);
/* False if memory ran out. */
bool blocks_copy(struct block_table *to, const struct block_table *from);

/* A pooled block and one of malloc's may have the same address. */
struct heap_block *blocks_find(const struct block_table *table, uint64_t address, bool is_pooled);
/* The address must not be 0 or present. NULL if memory ran out. It may move the other entries. */
struct heap_block *blocks_add(struct block_table *table, const struct heap_block *block);
void blocks_remove(struct block_table *table, struct heap_block *block);

/* Each block in turn, and then NULL. Start *position at 0. */
struct heap_block *blocks_next(const struct block_table *table, size_t *position);
