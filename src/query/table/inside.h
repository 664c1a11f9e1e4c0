/* The times that threads spent in chosen regions. Zeroed, it is ready to use. */
#pragma once

#include "base/array.h"
#include "query/table/column.h"

struct thread_interval {
    uint64_t thread; /* the pid and the tid */
    int64_t start;
    int64_t end;
};

/* What a thread did that led to a row, such as starting its process. */
struct row_cause {
    uint32_t pid;
    uint32_t tid;
    int64_t time;
    const struct row_cause *earlier; /* which led to this; or NULL */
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
/* Whether any of the causes is. */
bool inside_holds_cause(const struct inside *inside, const struct row_cause *cause);
