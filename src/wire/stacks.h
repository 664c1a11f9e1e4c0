/*
 * A session's stacks: a table of cells in System V segments of growing size, each of which a
 * process maps when it first needs it. Processes append the frames and modules that their events
 * refer to, each once, and before the event is published. Nothing is removed, so drops, overwriting
 * and kills take no part of a stack. The recorder treats all of it as untrusted.
 */
#pragma once

#include <stdalign.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PK_SHARED_CELLS = 1 << 24,
    PK_SMALL_STACK_SEGMENTS = 5,
    PK_STACK_SEGMENTS = PK_SMALL_STACK_SEGMENTS + 1,
    PK_SMALL_CELLS = PK_SHARED_CELLS / 4, /* in the small segments together */
};

enum pk_shared_flag {
    PK_SHARED_RETURN = 1,
    PK_SHARED_CUT = 2,
    PK_SHARED_VDSO = 4,
};

/* No code is at this address. It stands for whatever ran below its caller before any sample. */
#define PK_UNSAMPLED_ADDRESS UINT64_C(0x7fffffffffff)

/* One cell. */
struct pk_shared_frame {
    uint64_t address;
    uint32_t caller; /* an earlier cell, or 0 */
    uint32_t module : 24;
    uint32_t flags : 8;
};

/* Its path follows, and the two take whole cells. */
struct pk_shared_module {
    uint64_t base;
    uint64_t size;
    uint64_t bias;
    uint64_t stamp;
    uint8_t build_id[32];
    uint8_t build_id_size;
    uint8_t flags;
    uint16_t path_size;
};

/*
 * One segment. The last has a place for every cell, of which those of the small segments stay
 * empty, and counts its own use: it is the only one that version 0.1 of the library knows.
 */
struct pk_shared_stacks {
    uint64_t serial; /* the session's */
    uint32_t used;   /* in the last: the highest cell that is taken */
    alignas(128) struct pk_shared_frame cells[];
};

/* One process's view of the segments. */
struct pk_stack_table {
    uint64_t serial;
    int32_t ids[PK_STACK_SEGMENTS]; /* 1 + the System V id; less than 1 if there is none */
    struct pk_shared_stacks *mapped[PK_STACK_SEGMENTS];
};

/* The cell after the segment's last. */
static inline uint32_t pk_stack_segment_end(unsigned segment)
{
    return PK_SHARED_CELLS >> 2 * (PK_SMALL_STACK_SEGMENTS - segment);
}

/* The cell must be below PK_SHARED_CELLS. */
static inline unsigned pk_stack_segment_of(uint32_t cell)
{
    unsigned segment = 0;
    while (cell >= pk_stack_segment_end(segment))
        segment++;
    return segment;
}

size_t pk_stack_segment_bytes(unsigned segment);
/* Maps the segment if need be. NULL on failure. */
struct pk_shared_stacks *pk_stack_table_segment(struct pk_stack_table *table, unsigned segment);
/* The same for a cell of that segment. */
struct pk_shared_frame *pk_stack_table_cell(struct pk_stack_table *table, unsigned segment,
                                            uint32_t cell);
/* Nobody may be using it. */
void pk_stack_table_unmap(struct pk_stack_table *table);
