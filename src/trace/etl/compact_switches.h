/*
 * Expands the batches of Thread/CompCS into records of Thread/CSwitch. The survey only notes the
 * buffers that have them. They are read when the first switch is wanted, if one is.
 */
#pragma once

#include "trace/etl/layouts.h"
#include "trace/etl/order.h"

struct compact_switch {
    struct sort_key order; /* its raw time, and its place among all */
    uint32_t old_thread;
    uint32_t new_thread; /* UNKNOWN_ID for the last of a batch */
    uint32_t new_wait_time;
    uint16_t cpu;
    uint8_t old_priority;
    uint8_t old_state_or_reason;
};

/* A zeroed one is ready to use. */
struct compact_switches {
    buffer_list buffers;
    bool has_more;
    int64_t next_time; /* raw, and no later than that of the next switch */

    bool is_read;
    const struct etl_file *file;
    struct sorter all;
    uint64_t count;
    ARRAY(struct compact_switch) firsts; /* of each batch, by processor and then in order */
    struct compact_switch next;
    struct buffer_entry entry;
    uint64_t record[5];
};

void compact_switches_deinit(struct compact_switches *switches);

/* For each batch, in any order. */
void compact_switches_survey(struct compact_switches *switches, const struct record *record);
/* A record of the kind that they become, valid until the next call of either function. */
void compact_switches_example(struct compact_switches *switches, struct record *out);
/* Gives the next switch, or no record if that is after `until`. It is valid until the next call. */
pk_error *compact_switches_next(struct compact_switches *switches, struct etl_file *file,
                                struct layouts *layouts, int64_t until, struct record_place *out);
