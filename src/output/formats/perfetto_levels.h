/* Rows that hold an amount, such as blocks, as Perfetto's counters and heap profiles. */
#pragma once

#include "base/staged_file.h"
#include "output/formats/perfetto_packets.h"

/* One table's. A zeroed one is ready to use. */
struct levels {
    ARRAY(struct level_change) changes;
    uint64_t step; /* changes that are this close are one; 0 while all are exact */
    ARRAY(struct level_site) sites;
    struct pair_map site_numbers; /* by pid and call stack; from 1 */
};

void levels_deinit(struct levels *levels);
/* `label` names the counter, and must outlive the packets. The row stands for `count` things. */
pk_error *levels_add(struct levels *levels, struct packets *packets, const char *label,
                     const union cell *row, int64_t amount, int64_t count);
/* After all else, since a profile's time is the last. */
pk_error *levels_write(struct levels *levels, struct packets *packets, const char *name,
                       struct staged_file *file);
