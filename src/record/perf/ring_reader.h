/* A thread that only empties the rings, so that slow work elsewhere costs no samples. */
#pragma once

#include "record/perf/counters.h"

#include <poll.h>
#include <pthread.h>

/* Records for free(), and a NULL after each round. */
typedef ARRAY(struct perf_record *) record_list;

void record_list_deinit(record_list *list);

/* Makes records of its own beside the kernel's, on the ring reader's thread. */
struct record_maker {
    /* It may be NULL. */
    pk_error *(*note)(struct record_maker *maker, const struct perf_record *record);
    /* *out is for free(), or NULL to end its part of this round. */
    pk_error *(*next)(struct record_maker *maker, struct perf_record **out);
    bool (*needs_short_rounds)(const struct record_maker *maker);
};

/* Zeroed and given its counters, it is ready. It must stay at one address. */
struct ring_reader {
    struct counters *counters;
    struct record_maker *makers[2]; /* NULL after the last */
    int64_t clock_offset;           /* of CLOCK_BOOTTIME from the records' times */

    int64_t suspended;        /* what the kernel's CLOCK_BOOTTIME has over its CLOCK_MONOTONIC */
    int64_t monotonic_offset; /* of our CLOCK_MONOTONIC from the kernel's */
    pthread_t thread;
    bool is_running;
    ARRAY(struct pollfd) descriptors; /* the last one says that it should end */
    record_list round;
    size_t round_size;
    size_t backlog;   /* queue_size, as of the last round */
    uint64_t dropped; /* samples of this round that the backlog left no room for */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t has_news;
    record_list queue;
    size_t queue_size;
    bool has_ended;
    pk_error *error;
};

pk_error *ring_reader_start(struct ring_reader *ring_reader);
/* Waits for its last round. */
void ring_reader_stop(struct ring_reader *ring_reader);
void ring_reader_deinit(struct ring_reader *ring_reader);

/* Waits for rounds, and swaps them with the empty list *out. *is_last: no more will come. */
pk_error *ring_reader_take(struct ring_reader *ring_reader, record_list *out, bool *is_last);

/* To run soon after each wake-up: by priority if it may, and by a short slice since Linux 6.12. */
void thread_ask_for_promptness(void);
