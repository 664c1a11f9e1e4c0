/* Pairs the starts and stops of timed calls, for the table regions. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "query/table/table.h"

/* A zeroed one is ready to use. */
struct open_calls {
    struct map by_thread;
    ARRAY(struct thread_calls *) threads;
    struct thread_calls *recent;
    struct buffer payload;
    uint64_t unstopped; /* final after open_calls_clear */
    uint64_t unstarted;
    const char *unstopped_name, *unstarted_name; /* of one of each */
};

/* Called for a call that has ended. The start has the result too, if there was one. */
typedef pk_error *call_sink(struct row_sink *sink, const struct event *start, int64_t stop);

bool is_timed_call(const struct event_type *type);
pk_error *open_calls_add(struct open_calls *calls, const struct event *event, struct row_sink *sink,
                         call_sink *ended);
/* Counts what is still open as unstopped, and frees it. */
void open_calls_clear(struct open_calls *calls);
