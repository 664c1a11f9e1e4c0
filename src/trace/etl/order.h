/* Gives a file's records in time order. Only buffers that overlap in time are in memory at once. */
#pragma once

#include "base/sorter.h"
#include "trace/etl/file.h"
#include "trace/etl/record.h"

/* What the survey found of one buffer. Times are raw. */
struct buffer_entry {
    struct sort_key order; /* its earliest time, and its offset */
    int64_t last_time;
    int64_t time_before; /* for records at its start that have no time of their own */
    struct buffer_header header;
    bool changes_machine;
    bool describes_code;
    bool names_files;
    bool has_runtime_events;
    bool has_compact_switches;
    bool has_log_header; /* which is given the time `order.key` */
};

typedef ARRAY(struct buffer_entry) buffer_list;

struct order {
    struct etl_file *file;
    struct sorter buffers;
    struct buffer_entry ahead; /* the first that is not yet open */
    bool has_ahead;
    bool has_started;
    min_heap open;
    size_t open_bytes;
    struct open_buffer *spare;
    bool has_warned;
};

/* Where a record is. It is valid until the next call. */
struct record_place {
    const uint8_t *at; /* NULL at the end */
    int64_t time;
    const struct buffer_entry *buffer;
    uint32_t start; /* in the buffer's content */
};

void order_init(struct order *order, struct etl_file *file);
void order_deinit(struct order *order);

/* All of them before the first order_next. */
pk_error *order_add(struct order *order, const struct buffer_entry *entry);
pk_error *order_next(struct order *order, struct record_place *out);

/* The same walk for the survey and for reading, so that both find the same records. */
struct record_walk buffer_walk(const struct etl_file *file, const struct buffer_entry *entry,
                               struct bytes content);
