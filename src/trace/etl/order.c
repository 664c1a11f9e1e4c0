/* Opens each buffer when the time of its earliest record comes, and merges the open ones. */
#include "trace/etl/order.h"

/* A real trace has about one buffer open for each processor. */
enum {
    OPEN_BYTES_FOR_FREE = 64 << 20,
    OPEN_BYTES_PER_FILE_BYTE = 16,
    MOST_OPEN_BYTES = 1 << 30,
};

struct slot {
    int64_t time;
    size_t start;
};

struct open_buffer {
    struct buffer_entry entry;
    struct buffer content;
    ARRAY(struct slot) slots;
    size_t next;
};

void order_init(struct order *order, struct etl_file *file)
{
    *order = (struct order){file, {.item_size = sizeof(struct buffer_entry)}};
}

static void destroy_buffer(struct open_buffer *buffer)
{
    if (!buffer)
        return;
    buffer_deinit(&buffer->content);
    ARRAY_DEINIT(&buffer->slots);
    free(buffer);
}

void order_deinit(struct order *order)
{
    for (size_t i = 0; i < order->open.count; i++)
        destroy_buffer(order->open.items[i].item);
    destroy_buffer(order->spare);
    ARRAY_DEINIT(&order->open);
    sorter_deinit(&order->buffers);
}

pk_error *order_add(struct order *order, const struct buffer_entry *entry)
{
    return sorter_add(&order->buffers, entry);
}

struct record_walk buffer_walk(const struct etl_file *file, const struct buffer_entry *entry,
                               struct bytes content)
{
    return (struct record_walk){content, file->clock.earliest, file->clock.latest,
                                entry->time_before};
}

static int compare_slots(const void *left, const void *right)
{
    const struct slot *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->start, b->start);
}

static size_t memory_of(const struct open_buffer *buffer)
{
    return sizeof *buffer + buffer->content.capacity + buffer->slots.capacity * sizeof(struct slot);
}

static pk_error *load(struct etl_file *file, struct open_buffer *buffer)
{
    const struct buffer_entry *entry = &buffer->entry;
    size_t used;
    TRY(etl_file_load(file, entry->order.rank, &entry->header, &buffer->content, &used));
    struct record_walk walk = buffer_walk(file, entry, buffer_bytes(&buffer->content));
    bool is_sorted = true;
    buffer->next = buffer->slots.count = 0;
    for (int64_t last = INT64_MIN; record_walk_next(&walk); last = walk.time) {
        TRY_ALLOC(ARRAY_PUSH(&buffer->slots, (struct slot){walk.time, walk.start}));
        is_sorted &= walk.time >= last;
    }
    if (entry->has_log_header && buffer->slots.count)
        buffer->slots.items[0].time = entry->order.key;
    if (!is_sorted)
        ARRAY_SORT(&buffer->slots, compare_slots);
    return NULL;
}

static bool is_wanted(const struct order *order, const struct buffer_entry *entry)
{
    return entry->changes_machine ||
           etl_clock_time(&order->file->clock, entry->last_time) >= order->file->context->from;
}

static pk_error *open_ahead(struct order *order)
{
    TRY_ALLOC(order->spare || (order->spare = calloc(1, sizeof *order->spare)));
    struct open_buffer *buffer = order->spare;
    buffer->entry = order->ahead;
    TRY(load(order->file, buffer));
    /* It has none only if the file has changed since the survey. */
    if (!buffer->slots.count)
        return NULL;
    TRY_ALLOC(heap_push(&order->open, (struct heap_entry){buffer->slots.items[0].time,
                                                          buffer->entry.order.rank, buffer}));
    order->open_bytes += memory_of(buffer);
    order->spare = NULL;
    return NULL;
}

static bool has_room(struct order *order)
{
    uint64_t limit = MIN(OPEN_BYTES_FOR_FREE + OPEN_BYTES_PER_FILE_BYTE * order->file->input.size,
                         MOST_OPEN_BYTES);
    if (order->open_bytes < limit)
        return true;
    if (!order->has_warned)
        etl_file_warn(order->file, order->ahead.order.rank,
                      "over %u MB of buffers overlap in time, so some events are out of order",
                      (unsigned)(limit >> 20));
    order->has_warned = true;
    return false;
}

static void pass_record(struct order *order)
{
    struct open_buffer *buffer = order->open.items[0].item;
    if (LIKELY(++buffer->next < buffer->slots.count)) {
        const struct slot *slot = &buffer->slots.items[buffer->next];
        __builtin_prefetch(buffer->content.data + slot->start);
        heap_rekey_first(&order->open, slot->time);
        return;
    }
    heap_pop(&order->open);
    order->open_bytes -= memory_of(buffer);
    order->file->log.buffers_read++;
    destroy_buffer(order->spare);
    order->spare = buffer;
}

static bool is_ahead_due(const struct order *order)
{
    struct heap_entry ahead = {order->ahead.order.key, order->ahead.order.rank};
    return order->has_ahead && (!order->open.count || heap_before(&ahead, &order->open.items[0]));
}

pk_error *order_next(struct order *order, struct record_place *out)
{
    if (LIKELY(order->open.count))
        pass_record(order);
    if (UNLIKELY(!order->has_started))
        TRY(sorter_next(&order->buffers, &order->ahead, &order->has_ahead));
    order->has_started = true;
    while (UNLIKELY(is_ahead_due(order)) && has_room(order)) {
        if (is_wanted(order, &order->ahead))
            TRY(open_ahead(order));
        else
            order->file->log.buffers_read++;
        TRY(sorter_next(&order->buffers, &order->ahead, &order->has_ahead));
    }
    *out = (struct record_place){0};
    if (!order->open.count)
        return NULL;
    const struct open_buffer *buffer = order->open.items[0].item;
    const struct slot *slot = &buffer->slots.items[buffer->next];
    *out = (struct record_place){buffer->content.data + slot->start, slot->time, &buffer->entry,
                                 (uint32_t)slot->start};
    return NULL;
}
