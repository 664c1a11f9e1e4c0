/* Gives the rings' records to its owner in time order, on a thread of its own. */
#pragma once

#include "record/perf/ring_reader.h"
#include "trace/perf/order.h"

/* Zeroed and given the first three members, it is ready. It must stay at one address. */
struct ordered_reader {
    struct ring_reader rings;
    pk_error *(*follow)(struct ordered_reader *reader, const struct perf_record *record);
    /* Called whenever it has followed all that it can for now. */
    pk_error *(*caught_up)(struct ordered_reader *reader, bool is_last);

    struct perf_order order;
    pthread_t thread;
    bool is_running;
    pk_error *error; /* what ended the thread */
};

pk_error *ordered_reader_start(struct ordered_reader *reader);
/* Stops the counters, and waits until every record has been followed. */
void ordered_reader_stop(struct ordered_reader *reader);
void ordered_reader_deinit(struct ordered_reader *reader);

/* Takes the error that has ended its thread, if any. */
static inline pk_error *ordered_reader_check(struct ordered_reader *reader)
{
    return __atomic_exchange_n(&reader->error, NULL, __ATOMIC_ACQUIRE);
}
