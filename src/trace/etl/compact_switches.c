/*
 * A batch is written after its switches, and has only the thread that each took off the processor.
 * The one that it put on is the one that the processor's next switch takes off.
 */
#include "trace/etl/compact_switches.h"

#include "base/search.h"

/* PERFINFO_CCSWAP_BUFFER, which the packets follow. */
struct batch_head {
    int64_t first_time;
    uint32_t threads[16];
    int8_t base_priorities[16];
};

/* PERFINFO_CCSWAP_TYPE: a packet's two lowest bits. */
enum packet_type {
    PACKET_IDLE_SHORT,
    PACKET_IDLE,
    PACKET_LITE,
    PACKET_FULL,
};

enum {
    NOT_WAITING = 63,
    STATE_READY = 1,
    STATE_WAITING = 5,
};

/*
 * A packet has the reason of a thread that waits, and otherwise its state plus MaximumWaitReason.
 * This is the least that the latter can be in a build of Windows.
 */
static unsigned count_wait_reasons(uint32_t build)
{
    return build >= 22000 ? 42 : build >= 19041 ? 40 : build >= 14393 ? 39 : 37;
}

/* A record of Thread/CSwitch, version 2, with a 64-bit PERFINFO_TRACE_HEADER. */
struct switch_record {
    uint16_t version;
    uint8_t header_type, marker;
    uint16_t size;
    uint8_t opcode, group;
    int64_t time;
    uint32_t new_thread, old_thread;
    uint8_t new_priority, old_priority, previous_c_state, spare;
    uint8_t old_wait_reason, old_wait_mode, old_state, old_ideal_processor;
    uint32_t new_wait_time, reserved;
};

#define SWITCH_HEADER                                                                      \
    .version = 2, .header_type = 17, .marker = 0xc0, .size = sizeof(struct switch_record), \
    .opcode = 36, .group = 0x05

void compact_switches_example(struct compact_switches *switches, struct record *out)
{
    memcpy(switches->record, &(struct switch_record){SWITCH_HEADER}, sizeof switches->record);
    record_read((const uint8_t *)switches->record, 0, out);
}

void compact_switches_deinit(struct compact_switches *switches)
{
    ARRAY_DEINIT(&switches->buffers);
    sorter_deinit(&switches->all);
    ARRAY_DEINIT(&switches->firsts);
}

void compact_switches_survey(struct compact_switches *switches, const struct record *record)
{
    if (record->payload.size <= sizeof(struct batch_head))
        return;
    int64_t time = (int64_t)load_u64(record->payload.data);
    switches->next_time = switches->has_more ? MIN(switches->next_time, time) : time;
    switches->has_more = true;
}

static uint32_t bits(uint64_t packet, unsigned first, unsigned count)
{
    return (uint32_t)(packet >> first) & ((1U << count) - 1);
}

/* Returns the ticks since the switch before. */
static uint32_t decode(uint64_t packet, const struct batch_head *head, struct compact_switch *out)
{
    enum packet_type type = bits(packet, 0, 2);
    out->old_thread = out->new_wait_time = out->old_priority = 0;
    out->old_state_or_reason = NOT_WAITING;
    if (type == PACKET_LITE) {
        uint32_t index = bits(packet, 2, 4);
        out->old_thread = head->threads[index];
        out->old_priority = (uint8_t)(head->base_priorities[index] + (int)bits(packet, 6, 3));
        out->old_state_or_reason = (uint8_t)bits(packet, 9, 6);
        return bits(packet, 15, 17);
    }
    if (type == PACKET_FULL) {
        out->old_thread = head->threads[bits(packet, 32, 4)];
        out->old_state_or_reason = (uint8_t)bits(packet, 36, 6);
        out->old_priority = (uint8_t)bits(packet, 42, 5);
        out->new_wait_time = bits(packet, 47, 17);
    }
    return bits(packet, 2, 30);
}

static pk_error *add_batch(void *context, const struct etl_layout *layout,
                           const struct record *record, const struct buffer_entry *buffer)
{
    static const uint8_t sizes[] = {
        [PACKET_IDLE_SHORT] = 2, [PACKET_IDLE] = 4, [PACKET_LITE] = 4, [PACKET_FULL] = 8};
    struct compact_switches *switches = context;
    const struct etl_clock *clock = &switches->file->clock;
    struct bytes payload = record->payload;
    struct batch_head head;
    if (layout->role != ROLE_COMPACT_SWITCHES || payload.size <= sizeof head)
        return NULL;
    memcpy(&head, payload.data, sizeof head);
    struct compact_switch now = {.order.key = head.first_time, .cpu = buffer->header.cpu}, last;
    bool has_last = false;
    for (size_t at = sizeof head, size;
         at < payload.size && (size = sizes[payload.data[at] & 3]) <= payload.size - at;
         at += size) {
        uint64_t packet = 0;
        memcpy(&packet, payload.data + at, size);
        if (__builtin_add_overflow(now.order.key, decode(packet, &head, &now), &now.order.key) ||
            now.order.key < clock->earliest || now.order.key > clock->latest)
            break;
        now.order.rank = switches->count++;
        now.new_thread = UNKNOWN_ID;
        last.new_thread = now.old_thread;
        TRY(has_last ? sorter_add(&switches->all, &last) : NULL);
        TRY_ALLOC(has_last || ARRAY_PUSH(&switches->firsts, now));
        last = now;
        has_last = true;
    }
    return has_last ? sorter_add(&switches->all, &last) : NULL;
}

static int compare_by_processor(const void *left, const void *right)
{
    const struct compact_switch *a = left, *b = right;
    return a->cpu != b->cpu               ? COMPARE(a->cpu, b->cpu)
           : a->order.key != b->order.key ? COMPARE(a->order.key, b->order.key)
                                          : COMPARE(a->order.rank, b->order.rank);
}

static uint32_t first_of_next_batch(const struct compact_switches *switches,
                                    const struct compact_switch *last)
{
    const struct compact_switch *firsts = switches->firsts.items;
    size_t at =
        COUNT_LEADING(i, switches->firsts.count, compare_by_processor(&firsts[i], last) <= 0);
    return at < switches->firsts.count && firsts[at].cpu == last->cpu ? firsts[at].old_thread
                                                                      : UNKNOWN_ID;
}

static pk_error *advance(struct compact_switches *switches)
{
    TRY(sorter_next(&switches->all, &switches->next, &switches->has_more));
    switches->next_time = switches->next.order.key;
    return NULL;
}

pk_error *compact_switches_next(struct compact_switches *switches, struct etl_file *file,
                                struct layouts *layouts, int64_t until, struct record_place *out)
{
    *out = (struct record_place){0};
    if (!switches->is_read) {
        switches->is_read = true;
        switches->file = file;
        switches->all.item_size = sizeof(struct compact_switch);
        TRY(layouts_reread(layouts, file, &switches->buffers, add_batch, switches));
        ARRAY_SORT(&switches->firsts, compare_by_processor);
        TRY(advance(switches));
    }
    if (!switches->has_more || switches->next_time > until)
        return NULL;
    const struct compact_switch *next = &switches->next;
    /* No thread runs in state 0, so the count itself can only be a newer reason. */
    bool is_waiting = next->old_state_or_reason <= count_wait_reasons(file->log.build);
    struct switch_record record = {SWITCH_HEADER,
                                   .time = next->order.key,
                                   .new_thread = next->new_thread != UNKNOWN_ID
                                                     ? next->new_thread
                                                     : first_of_next_batch(switches, next),
                                   .old_thread = next->old_thread,
                                   .old_priority = next->old_priority,
                                   .old_wait_reason = is_waiting ? next->old_state_or_reason : 0,
                                   .old_state = is_waiting ? STATE_WAITING : STATE_READY,
                                   .new_wait_time = next->new_wait_time};
    _Static_assert(sizeof record == sizeof switches->record, "it has no padding");
    memcpy(switches->record, &record, sizeof record);
    switches->entry.header.cpu = next->cpu;
    *out = (struct record_place){(const uint8_t *)switches->record, record.time, &switches->entry};
    return advance(switches);
}
