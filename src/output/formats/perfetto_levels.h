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

struct held_amount {
    int64_t amount;
    int64_t count;    /* of the things that the row stands for */
    bool is_released; /* by the program, and not by its end */
};

/* `label` names the counter, and must outlive the packets. */
pk_error *levels_add(struct levels *levels, struct packets *packets, const char *label,
                     const union cell *row, struct held_amount held);
/* After all else, since a profile's time is the last. */
pk_error *levels_write(struct levels *levels, struct packets *packets, const char *name,
                       struct staged_file *file);
