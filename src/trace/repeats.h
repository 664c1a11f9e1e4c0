/* Finds the events that a merge of traces would give twice, because some are copies of others. */
#pragma once

#include "base/pair_map.h"
#include "trace/merge.h"
#include "trace/summary.h"

/* Start it zeroed. */
struct repeats {
    /* For each trace: 0 if it stands alone, or else a number that it shares with its copies. NULL
     * if all stand alone. */
    uint32_t *groups;
    bool are_possible;      /* some of those overlap in time, which numbered files do not */
    int64_t time;           /* of the last event that was checked */
    struct pair_map counts; /* of the events at that time, in each trace and in each group */
};

pk_error *repeats_init(struct repeats *repeats, const struct trace_summary *const *traces,
                       size_t count);
void repeats_deinit(struct repeats *repeats);

/*
 * For events in time order. Equal events of one trace all stay: the result has as many as the copy
 * that has the most.
 */
pk_error *repeats_check(struct repeats *repeats, size_t trace, const struct event *event,
                        bool *is_repeat);
/* As merge_next, without the repeats. The merge's streams must be the traces, in their order. */
pk_error *repeats_next(struct repeats *repeats, struct merge *merge, const struct event **out);
