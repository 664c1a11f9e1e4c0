/* Describes system calls after the fact, from their registers and from what the kernel copied. */
#pragma once

#include "sources/syscalls/probe/call_queue.h"
#include "sources/syscalls/probe/lookups.h"

/* Memory of the caller, as it was when the call began. */
struct copied_memory {
    uint64_t address;
    struct buffer bytes;
};

struct late_call {
    struct late_call *next;
    struct caller caller;
    long number;
    uint64_t arguments[6];
    int64_t start, end, result;
    perf_stack stack;
    struct copied_memory stack_copy, path_copy;
    uint32_t child; /* if not 0, this is no call but says that the process has forked, or... */
    bool is_last;   /* ...that it has ended */

    struct {
        int fd;
        struct lookup *lookup;
    } used[4]; /* its descriptors; the last is the one that it returns */
};

void late_call_destroy(struct late_call *call);

/* Zeroed and given the first two members, it is ready to use. Calls come in time order. */
struct late_calls {
    struct call_queue *queue;
    const struct pk_call_set *chosen;
    struct map tables_by_pid;
    ARRAY(struct descriptor_table *) tables;
    struct late_call *first, *last; /* whose lookups may yet turn out stale */
    struct pk_described_call described;
};

void late_calls_deinit(struct late_calls *calls);

/* Adds those that must be seen to follow descriptors, whether they are chosen or not. */
void late_calls_add_needed(struct pk_call_set *set);

pk_error *late_calls_begin(struct late_calls *calls, const struct late_call *call);
/* Takes over the call, which has ended. */
pk_error *late_calls_end(struct late_calls *calls, struct late_call *call);
/* Posts what it can, given that all calls until `time` have been seen. */
pk_error *late_calls_settle(struct late_calls *calls, int64_t time);
/* Some calls were lost, so no name can be trusted. */
void late_calls_distrust(struct late_calls *calls);
