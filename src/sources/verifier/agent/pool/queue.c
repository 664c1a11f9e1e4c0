/* Grows the queues of slots, and takes doomed spans out of them. */
#include "sources/verifier/agent/pool/span.h"

enum {
    FIRST_CAPACITY = 64
};

NOINLINE bool queue_grow(struct queue *queue)
{
    struct queue old = *queue;
    size_t capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    spans_lock();
    uintptr_t *items = records_take(capacity * sizeof *items);
    spans_unlock();
    if (!items)
        return false;
    for (size_t i = 0; i < old.count; i++)
        items[i] = old.items[(old.head + i) & (old.capacity - 1)];
    *queue = (struct queue){items, .count = old.count, .capacity = capacity};
    queue_deinit(&old);
    return true;
}

void queue_deinit(struct queue *queue)
{
    if (!queue->capacity)
        return;
    spans_lock();
    records_give_back(queue->items, queue->capacity * sizeof *queue->items);
    spans_unlock();
}

void queue_drop_doomed(struct queue *queue)
{
    for (size_t left = queue->count; left; left--) {
        struct slot slot = queue_take_oldest(queue);
        if (!slot.span->is_doomed)
            queue_push(queue, slot);
    }
}
