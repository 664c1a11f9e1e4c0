/* Merges streams of events by time. Events with equal times come in the order of their streams. */
#pragma once

#include "base/error.h"
#include "base/heap.h"
#include "schema/event.h"

struct stream {
    /* Sets *out to NULL from the end on. The event is valid until the next call. */
    pk_error *(*next)(struct stream *stream, const struct event **out);
    const struct event *waiting; /* for the merge: read but not yet delivered */
};

struct merge {
    min_heap heap;
    uint64_t added;
};

/* The stream is not read until the merge reaches `earliest`, so until then it needs no memory. */
pk_error *merge_add(struct merge *merge, struct stream *stream, int64_t earliest);
void merge_deinit(struct merge *merge);

pk_error *merge_next_of_many(struct merge *merge, const struct event **out);

static inline pk_error *merge_next(struct merge *merge, const struct event **out)
{
    struct stream *only = merge->heap.count == 1 ? merge->heap.items[0].item : NULL;
    return only && !only->waiting ? only->next(only, out) : merge_next_of_many(merge, out);
}

/* These three are about the event that merge_next has just given. Streams count from 0. */
static inline size_t merge_last_stream(const struct merge *merge)
{
    return merge->heap.items[0].rank;
}

/* No other stream has an event before this time. */
static inline int64_t merge_earliest_other(const struct merge *merge)
{
    const min_heap *heap = &merge->heap;
    return MIN(heap->count > 1 ? heap->items[1].key : INT64_MAX,
               heap->count > 2 ? heap->items[2].key : INT64_MAX);
}

static inline bool merge_has_other_at(const struct merge *merge, int64_t time)
{
    const min_heap *heap = &merge->heap;
    return (heap->count > 1 && heap->items[1].key <= time) ||
           (heap->count > 2 && heap->items[2].key <= time);
}
