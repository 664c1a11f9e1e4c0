/* The times that threads spent in chosen regions. Zeroed, it is ready to use. */
#pragma once

#include "base/array.h"
#include "query/table/column.h"

struct thread_interval {
    uint64_t thread; /* the pid and the tid */
    int64_t start;
    int64_t end;
};

struct inside {
    bool is_per_process; /* a region then holds the rows of its process's other threads too */
    ARRAY(struct thread_interval) intervals;
    uint64_t region_count;
};

void inside_deinit(struct inside *inside);

/* False if memory ran out. */
bool inside_add(struct inside *inside, const union cell *region);
/* After the last region. */
void inside_finish(struct inside *inside);
/* Whether the row's time is in a region on its thread. */
bool inside_holds(const struct inside *inside, const union cell *row);
