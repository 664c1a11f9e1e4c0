/* Perfetto counts samples and knows no weights, so they are written as samples of one weight. */
#pragma once

#include "base/spill.h"
#include "base/staged_file.h"
#include "output/formats/perfetto_packets.h"

struct weighted_sample {
    int64_t time;
    uint64_t weight;
    uint64_t callstack; /* its interned id, or 0 */
    uint32_t pid, tid, cpu;
    uint32_t is_user;
};

/* They wait until all weights are known. Start it zeroed. */
struct held_samples {
    struct buffer batch;
    struct spill earlier;
    uint64_t count;
    unsigned __int128 total;
    uint64_t divisor;     /* the greatest that all weights have in common */
    struct pair_map owed; /* by call stack and tid: 1 + the weight that is not yet written */
};

void held_samples_deinit(struct held_samples *samples);
pk_error *held_samples_add(struct held_samples *samples, const struct weighted_sample *sample);
pk_error *held_samples_write(struct held_samples *samples, struct packets *packets,
                             struct staged_file *file);
