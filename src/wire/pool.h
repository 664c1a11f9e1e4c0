/*
 * A session's buffers: one System V segment that the recorder and every traced process map.
 *
 * Events go into chunks. No thread owns a chunk: a writer takes the one that its processor last
 * used, appends one event and lets go, so an idle or dead thread holds nothing. A writer that
 * finds a chunk taken does not wait; it takes another.
 *
 *   OPEN -> an owner word (one write) -> OPEN ... -> FULL -> (the recorder empties it) -> OPEN
 *
 * Zeros read as a closed pool. Each side treats what the other wrote as untrusted.
 */
#pragma once

#include "wire/clock.h"
#include "wire/stacks.h"

#include <pikes/types.h>

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    PK_POOL_MAX_CHUNKS = 1024,
    PK_POOL_MIN_CHUNKS = 4,
    PK_POOL_MIN_CHUNK_SIZE = 68 << 10, /* holds the largest event */
    PK_POOL_MAX_CHUNK_SIZE = 8 << 20,
    PK_POOL_CPUS = 256, /* higher processor numbers share a hint */
    PK_POOL_TYPES = 1 << 15,
    PK_POOL_LOSSES = 2048,
    PK_POOL_DEFINITION_BYTES = 16 << 20,
    PK_HUGE_PAGE = 2 << 20,
};

enum pk_on_full {
    PK_ON_FULL_DROP,
    PK_ON_FULL_WAIT,
    PK_ON_FULL_OVERWRITE
};

/* ---- Records in a chunk ---- */

struct __attribute__((packed)) pk_record {
    uint64_t time; /* ticks */
    uint16_t type; /* an index in pk_pool_memory.types, or a pk_record_type */
    uint16_t size; /* of what follows; there is no padding */
};

/* Records that are not events. The recorder skips any that it does not know. */
enum pk_record_type {
    PK_RECORD_CONTEXT = PK_POOL_TYPES, /* pk_context: who wrote the events that follow */
    PK_RECORD_ACTIVITY,                /* for the next event: its id, then perhaps a related one */
    PK_RECORD_WITH_STACK, /* an event after all: a pk_stacked comes between this and the payload */
};

/* The record's size leaves it out. Writers use it only where the pool has a `stacks_id`. */
struct __attribute__((packed)) pk_stacked {
    uint32_t cell; /* of the innermost frame, in pk_shared_stacks; 0 if there was no room */
    uint16_t type;
};

/* All the bytes of a record. */
static inline size_t pk_record_bytes(uint16_t type, size_t size)
{
    return sizeof(struct pk_record) +
           (type == PK_RECORD_WITH_STACK ? sizeof(struct pk_stacked) : 0) + size;
}

struct __attribute__((packed)) pk_context {
    uint32_t pid;
    uint32_t tid;
    uint32_t cpu;
    char thread_name[16];
    char process_name[36];
};

/* ---- Chunks ---- */

enum {
    PK_CHUNK_CLOSED,
    PK_CHUNK_OPEN,
    PK_CHUNK_FULL
};

/* 128 bytes, because processors fetch cache lines in pairs. */
struct pk_chunk {
    /* A state above, or the owner word of the writer. Taking it acquires; letting go releases. */
    alignas(128) uint64_t lock;
    /*
     * Bytes used in the low 24 bits, and above them the events ever written to this chunk. One
     * release store publishes an event and counts it, so no kill can come between the two.
     */
    uint64_t head;
    uint64_t writer;    /* thread, session and (in 16 bits) processor of the last event; or 0 */
    uint64_t last_time; /* of the last event */
};

#define PK_HEAD_EVENT (UINT64_C(1) << 24)

static inline uint32_t pk_head_size(uint64_t head)
{
    return (uint32_t)(head % PK_HEAD_EVENT);
}

/* ---- Definitions: what the types in records mean ---- */

enum pk_definition_kind {
    PK_DEFINE_PROVIDER = 1,
    PK_DEFINE_EVENT
};

/* A provider's name and then its compiled schema follow it, or an event's metadata does. */
struct pk_definition {
    uint32_t size; /* of what follows */
    uint16_t kind;
    uint16_t provider; /* of an event: its provider's index in `types` */
    uint32_t flags;    /* of an event: PIKES_EVENT_ */
    uint16_t name_size;
    uint8_t pointer_size;
    uint8_t wchar_size;
    union {
        struct pikes_guid guid;
        struct pikes_descriptor descriptor;
    };
};

/* An entry in `types` is the definition's hash, with its offset / 8 in these bits. */
#define PK_TYPE_OFFSET_MASK ((uint64_t)PK_POOL_DEFINITION_BYTES / 8 - 1)

/* ---- Losses ---- */

enum pk_drop {
    PK_DROP_FULL,
    PK_DROP_TOO_LARGE,
    PK_DROP_NO_TYPE,
    PK_DROP_CAUSES
};

#define PK_UNTIL_ROOM UINT64_MAX

/* One thread's drops. Entry 0 takes those of threads that find no entry free. */
struct pk_loss {
    alignas(64) uint64_t owner;
    uint64_t first_time;             /* since the recorder last took it; 0 if none */
    uint64_t last_time;              /* PK_UNTIL_ROOM if the last drop did not read the clock */
    uint64_t counts[PK_DROP_CAUSES]; /* only ever grow */
    uint64_t full_at; /* 1 + `released` when the thread last found every chunk FULL */
};

/* ---- The segment ---- */

struct pk_pool_shape {
    uint64_t serial; /* the session's */
    uint32_t chunk_size;
    uint32_t chunk_count;
    uint32_t on_full;
    uint32_t clock;
};

struct pk_pool_memory {
    struct pk_pool_shape shape;
    uint32_t open; /* 0 once the session has stopped */
    /* 1 + the System V id of its last stack segment; -1 if it got none; 0 if it takes no stacks. */
    int32_t stacks_id;
    int32_t small_stacks_ids[PK_SMALL_STACK_SEGMENTS]; /* the same */

    alignas(128) uint32_t doorbell; /* futex: the recorder sleeps on it */
    uint32_t sealed;                /* chunks that ever became FULL */
    uint32_t wake_at;               /* the writer that brings `sealed` to this rings */
    uint32_t released;              /* futex: writers wait on it for room */
    uint32_t waiting;               /* set by a writer before it waits */
    uint32_t dozing;                /* the next writer that needs a chunk clears it, and rings */
    uint64_t dropped;               /* changes after any entry in `losses` does */
    uint64_t overwritten_until;     /* no event after this time has been overwritten */
    uint64_t definitions_used;
    uint64_t huge_bytes;       /* of the data, from its start, that huge pages back */
    uint32_t small_cells_used; /* in the small stack segments together */
    uint32_t pulse;            /* grows while the recorder is at work; see wire/patience.h */
    uint32_t stuck_at;         /* its signs of life when a program gave up waiting */

    /* A hint: a chunk whose bit is clear is FULL. */
    alignas(128) uint64_t available[PK_POOL_MAX_CHUNKS / 64];
    /* A hint: the chunk that each processor last used. */
    alignas(128) uint16_t current[PK_POOL_CPUS];
    struct pk_chunk chunks[PK_POOL_MAX_CHUNKS];
    struct pk_loss losses[PK_POOL_LOSSES];
    /* A hash table. An entry is set once, after its definition is complete. */
    uint64_t types[PK_POOL_TYPES];
    uint8_t definitions[PK_POOL_DEFINITION_BYTES];
};

/* The chunks' data follows, aligned for huge pages. */
#define PK_POOL_DATA_OFFSET ((sizeof(struct pk_pool_memory) / PK_HUGE_PAGE + 1) * PK_HUGE_PAGE)

/* One process's view of a pool. Its copy of the shape cannot be changed by anyone else. */
struct pk_pool {
    struct pk_pool_memory *memory;
    struct pk_pool_shape shape;
    struct pk_stack_table *stacks;
    uint32_t definition_bytes;                /* that are mapped */
    uint64_t mapped[PK_POOL_MAX_CHUNKS / 64]; /* chunks whose pages a writer has mapped */
};

static inline size_t pk_pool_bytes(const struct pk_pool_shape *shape)
{
    size_t data = (size_t)shape->chunk_size * shape->chunk_count;
    return PK_POOL_DATA_OFFSET + (data + PK_HUGE_PAGE - 1) / PK_HUGE_PAGE * PK_HUGE_PAGE;
}

static inline uint8_t *pk_pool_data(const struct pk_pool *pool, size_t chunk)
{
    return (uint8_t *)pool->memory + PK_POOL_DATA_OFFSET + chunk * pool->shape.chunk_size;
}

/*
 * The whole pages at the start that hold the chunks' locks and the losses. The recorder leaves
 * these when it takes the rest away, so that a program can tell whether one of its threads is still
 * writing.
 */
size_t pk_pool_head_bytes(void);

/*
 * Maps a segment of `size` bytes where huge pages can back it, just after a private page that holds
 * the result, and near `hint` if there is room. The caller fills in the rest. NULL, with errno set,
 * on failure.
 */
struct pk_pool *pk_pool_map(int id, size_t size, uintptr_t hint);
void pk_pool_unmap(struct pk_pool *pool, size_t size);
