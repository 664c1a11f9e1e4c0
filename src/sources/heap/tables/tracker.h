/*
 * Follows the events of Pikes-Heap, and so knows each process's live blocks. The recorder keeps one
 * to scan with, and readers keep one to replay a trace. Events that make no sense are passed over.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/map.h"
#include "base/ranges.h"
#include "schema/event.h"
#include "sources/heap/tables/blocks.h"
#include "sources/heap/tables/freed.h"

/* A size beyond any address space is damage, and is cut to this. */
#define HEAP_LARGEST_BLOCK (UINT64_C(1) << 48)

struct heap_event {
    unsigned id;
    uint32_t pid;
    uint32_t tid;
    int64_t time;
    uintptr_t stack;
    struct bytes payload;
    const char *process_name;
};

/* A block that is inside realloc. */
struct resizing {
    uint32_t tid;
    struct heap_block block;
};

/* A thread that waits for the scan of its exiting process. */
struct waiting_thread {
    uint32_t tid;
    struct pk_heap_held held;
};

struct heap_process {
    uint32_t pid;
    const char *name; /* lives as long as the tracker */
    bool has_start;   /* without it, blocks from before are unknown */
    bool has_ended;
    bool is_in_exec;
    bool has_protected; /* blocks, now or earlier */
    bool shares_pid;    /* with a process in another pid namespace, whose events it may have */
    bool is_missing;    /* for the tracker's user */
    struct pk_heap_start start;
    struct block_table blocks;
    ARRAY(struct resizing) resizings;
    ARRAY(struct waiting_thread) waiting;
    range_set arenas;
    range_set claimed;
    /* Only the recorder knows these, and only of a process that it has joined. */
    struct freed_memory *freed;
    int64_t start_time;
    int open_resizes; /* also of blocks from before */
    struct pk_heap_counts counts;
    uint64_t live_blocks, live_bytes;
    uint32_t window; /* if it is sampled, which makes the three above estimates; or 0 */
};

/* What a block stands for: itself, unless it is a sample. */
struct heap_weight {
    uint64_t blocks, bytes;
};

struct heap_weight heap_weight_of_sample(uint64_t bytes, uint64_t size, int64_t time);

static inline struct heap_weight heap_weight(uint32_t window, uint8_t flags, uint64_t size,
                                             int64_t time)
{
    uint64_t windows = flags / PK_BLOCK_WINDOW % 4;
    return LIKELY(!windows) ? (struct heap_weight){1, size}
                            : heap_weight_of_sample(windows * window, size, time);
}

static inline struct heap_weight heap_weight_of(const struct heap_process *process,
                                                const struct heap_block *block)
{
    return heap_weight(process->window, block->flags, block->size, block->time);
}

/* Of those in its table, and so without those that are inside realloc. */
struct heap_weight heap_weight_of_table(const struct heap_process *process);

/* A sentence with no stop, which says that figures are estimates. */
void heap_append_sampling(struct buffer *out, uint32_t window);

/* Any may be NULL. */
struct heap_tracker_observer {
    void *context;
    /* It may set the block's note. */
    pk_error *(*allocated)(void *context, struct heap_process *process, struct heap_block *block);
    pk_error *(*freed)(void *context, struct heap_process *process, const struct heap_block *block,
                       int64_t time);
    /* Its blocks are still there. With is_in_exec, another program has taken its place. */
    pk_error *(*ended)(void *context, struct heap_process *process, int64_t time);
};

/* Start it zeroed, and with an observer. */
struct heap_tracker {
    struct heap_tracker_observer observer;
    ARRAY(struct heap_process *) processes; /* the latest of each pid */
    struct map by_pid;
    struct heap_process *last;
    ARRAY(struct fork_copy) forks; /* whose children have not yet started */
    struct map names;
    struct arena arena;
};

void heap_tracker_deinit(struct heap_tracker *tracker);

pk_error *heap_tracker_apply(struct heap_tracker *tracker, const struct heap_event *event);
/* Tells the observer and drops the blocks, unless it has ended. Its later events are ignored. */
pk_error *heap_tracker_end(struct heap_tracker *tracker, struct heap_process *process,
                           int64_t time);
/* NULL if it has written no event. */
struct heap_process *heap_tracker_find(const struct heap_tracker *tracker, uint32_t pid);

bool is_heap_event(const struct event_type *type);

static inline struct heap_event heap_event_of(const struct event *event)
{
    return (struct heap_event){
        event->type->descriptor.id, event->pid,     event->tid,         event->time,
        (uintptr_t)event->stack,    event->payload, event->process_name};
}

/* Copies the start of a payload. False if it is too short. */
#define HEAP_PAYLOAD(payload, out) \
    ((payload).size >= sizeof *(out) && memcpy(out, (payload).data, sizeof *(out)))

/* The string that follows `offset` bytes, without its NUL. */
struct bytes heap_payload_text(struct bytes payload, size_t offset);
