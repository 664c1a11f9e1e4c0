/* What ran on the processors: how much time a sample stands for, and how long a thread waited. */
#pragma once

#include "base/pair_map.h"
#include "trace/etl/layouts.h"

/* A zeroed one is ready to use. */
struct processors {
    uint64_t interval_ns;    /* 0 until the trace gives one */
    int64_t interval_time;   /* raw, of the earliest record that the survey has met */
    struct pair_map threads; /* by tid */
    ARRAY(uint64_t) running; /* by processor: 1 more than its thread's id, or 0 */
    struct arena arena;
};

void processors_deinit(struct processors *processors);

/* Such records are needed even where they are outside the range of time that is wanted. */
static inline bool role_changes_processors(enum role role)
{
    return role == ROLE_INTERVAL || role == ROLE_SWITCH;
}

/* In any order. Samples may come before the first record of their interval. */
void processors_survey(struct processors *processors, const struct record *record);
/* In time order. It completes the header of a sample or a context switch. */
pk_error *processors_follow(struct processors *processors, enum role role, int64_t time,
                            uint16_t cpu, struct record *record);
/* A thread has started, so no wait of an earlier one with its id is open. */
void processors_forget_thread(struct processors *processors, uint32_t tid);
/* The thread that the last switch put on the processor, or UNKNOWN_ID. */
uint32_t processors_running(const struct processors *processors, uint32_t cpu);
