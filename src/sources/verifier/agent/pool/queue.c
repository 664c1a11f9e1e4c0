/* Grows the queues of slots, and keeps track of them all so that spans can leave them. */
#include "sources/verifier/agent/pool/span.h"

enum {
    FIRST_CAPACITY = 64
};

static struct queue *lasting;

NOINLINE bool queue_grow(struct queue *queue)
{
    struct queue old = *queue;
    size_t capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    uintptr_t *items = records_take(capacity * sizeof *items);
    if (!items)
        return false;
    for (size_t i = 0; i < old.count; i++)
        items[i] = old.items[(old.head + i) & (old.capacity - 1)];
    if (!old.is_listed && !old.is_temporary) {
        queue->next = lasting;
        STORE_RELEASE(&lasting, queue);
        STORE_RELEASE(&queue->is_listed, true);
    }
    queue->items = items;
    queue->head = 0;
    queue->capacity = capacity;
    queue_deinit(&old);
    return true;
}

void queue_deinit(struct queue *queue)
{
    if (queue->capacity)
        records_give_back(queue->items, queue->capacity * sizeof *queue->items);
}

void queues_drop_doomed(void)
{
    for (struct queue *queue = lasting; queue; queue = queue->next) {
        for (size_t left = queue->count; left; left--) {
            struct slot slot = queue_take_oldest(queue);
            if (!slot.span->is_doomed)
                queue_push(queue, slot);
        }
    }
}

void queues_recover(void)
{
    while (lasting) {
        struct queue *queue = lasting;
        lasting = queue->next;
        *queue = (struct queue){0};
    }
}
