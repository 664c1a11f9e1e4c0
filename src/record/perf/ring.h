/* One buffer that the kernel writes perf records to, on one processor. */
#pragma once

#include "trace/perf/record.h"

#include <time.h>

struct ring {
    int fd; /* of an event that counts nothing, so that the ring outlives every traced thread */
    uint32_t cpu;
    const struct perf_layout *layout;
    struct perf_event_mmap_page *control; /* NULL until it is mapped */
    size_t size;                          /* of the data: a power of two */
};

/* The attributes' `clockid` must be that of their ring. Returns the descriptor, or -1 with errno.
 */
int perf_open(const struct perf_event_attr *attributes, int target, uint32_t cpu,
              unsigned long flags);

/* poll() wakes after each `watermark` bytes. Returns 0 or an errno. Call ring_deinit regardless. */
int ring_init(struct ring *ring, uint32_t cpu, size_t size, size_t watermark, clockid_t clock,
              const struct perf_layout *layout);
void ring_deinit(struct ring *ring);

/* Passes on each record that is in the ring now. What a record points to is gone after `take`. */
pk_error *ring_drain(struct ring *ring,
                     pk_error *(*take)(void *context, const struct perf_record *record),
                     void *context);
