/* A wait runs from the switch that takes a thread off a processor to the one that runs it again. */
#include "trace/etl/processors.h"

enum {
    DEFAULT_INTERVAL_NS = 1000000,
    NS_PER_INTERVAL_UNIT = 100,
    SOURCE_TIMER = 0,
    OPCODE_SET_INTERVAL = 72,
    OLD_STATE_OFFSET = 14,
    MOST_THREADS = 1 << 20,
};

/* Of a thread that was switched out. In any other, it could have gone on running. */
enum {
    STATE_TERMINATED = 4,
    STATE_WAITING = 5,
    STATE_TRANSITION = 6,
    STATE_GATE_WAIT = 8,
    STATE_WAITING_FOR_SWAP = 9,
};

struct absence {
    int64_t since;
    bool is_open;
    bool was_preempted;
};

void processors_deinit(struct processors *processors)
{
    pair_map_deinit(&processors->threads);
    ARRAY_DEINIT(&processors->running);
    arena_deinit(&processors->arena);
}

/* The payload is the source, the new interval and the old one. Other sources count events. */
static uint64_t read_interval(const struct record *record, bool wants_old)
{
    const uint8_t *at = record->payload.data;
    if (record->payload.size < 12 || load_u32(at) != SOURCE_TIMER)
        return 0;
    uint32_t old = wants_old ? load_u32(at + 8) : 0;
    return (uint64_t)(old ? old : load_u32(at + 4)) * NS_PER_INTERVAL_UNIT;
}

void processors_survey(struct processors *processors, const struct record *record)
{
    uint64_t interval =
        read_interval(record, record->identity.descriptor.opcode == OPCODE_SET_INTERVAL);
    if (interval &&
        (!processors->interval_ns || record->header.raw_time < processors->interval_time)) {
        processors->interval_ns = interval;
        processors->interval_time = record->header.raw_time;
    }
}

static struct absence *find_absence(const struct processors *processors, uint32_t tid)
{
    return (struct absence *)pair_map_get(&processors->threads, tid, 0); /* NOLINT(*-int-to-ptr) */
}

static pk_error *switch_out(struct processors *processors, uint32_t tid, int64_t time, int state)
{
    struct absence *absence = find_absence(processors, tid);
    if (!absence) {
        /* Every processor's idle thread is number 0. */
        if (!tid || processors->threads.count == MOST_THREADS)
            return NULL;
        absence = ARENA_NEW(&processors->arena, struct absence, 1);
        TRY_ALLOC(absence && pair_map_put(&processors->threads, tid, 0, (uintptr_t)absence));
    }
    bool is_blocked = state == STATE_WAITING || state == STATE_TRANSITION ||
                      state == STATE_GATE_WAIT || state == STATE_WAITING_FOR_SWAP;
    *absence = (struct absence){time, state != STATE_TERMINATED, !is_blocked};
    return NULL;
}

/* The payload starts with the new thread and the old one. */
static pk_error *follow_switch(struct processors *processors, int64_t time, uint16_t cpu,
                               struct record *record)
{
    const uint8_t *at = record->payload.data;
    if (record->payload.size <= OLD_STATE_OFFSET)
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(&processors->running, (size_t)cpu + 1));
    processors->running.items[cpu] = load_u32(at) + UINT64_C(1);
    TRY(switch_out(processors, load_u32(at + 4), time, at[OLD_STATE_OFFSET]));
    struct absence *absence = find_absence(processors, load_u32(at));
    if (absence && absence->is_open) {
        absence->is_open = false;
        record->header.duration_ns = time > absence->since ? (uint64_t)(time - absence->since) : 0;
        record->header.was_preempted = absence->was_preempted;
    }
    return NULL;
}

void processors_forget_thread(struct processors *processors, uint32_t tid)
{
    struct absence *absence = find_absence(processors, tid);
    if (absence)
        absence->is_open = false;
}

uint32_t processors_running(const struct processors *processors, uint32_t cpu)
{
    return cpu < processors->running.capacity ? (uint32_t)(processors->running.items[cpu] - 1)
                                              : UNKNOWN_ID;
}

pk_error *processors_follow(struct processors *processors, enum role role, int64_t time,
                            uint16_t cpu, struct record *record)
{
    if (role == ROLE_SWITCH)
        return follow_switch(processors, time, cpu, record);
    uint64_t interval = role == ROLE_INTERVAL ? read_interval(record, false) : 0;
    if (interval)
        processors->interval_ns = interval;
    if (role == ROLE_SAMPLE)
        record->header.duration_ns =
            processors->interval_ns ? processors->interval_ns : DEFAULT_INTERVAL_NS;
    return NULL;
}
