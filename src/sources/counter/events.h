/* The events of Pikes-Counter: samples of any perf event, with their stacks. */
#pragma once

#include "wire/layout.h"

#define PK_COUNTER_PROVIDER "Pikes-Counter"

/* `weight` is how many of the event it stands for, and `counter` the event's name. */
#define PK_COUNTER_SAMPLE_FIELDS(F) F(U64, weight) F(TEXT, counter)
PK_EVENT_STRUCT(pk_counter_sample, PK_COUNTER_SAMPLE_FIELDS);

#define PK_EACH_COUNTER_EVENT(X) X(PK_COUNTER_SAMPLE, 1, "Sample", PK_COUNTER_SAMPLE_FIELDS)

enum pk_counter_event {
    PK_EACH_COUNTER_EVENT(PK_AS_EVENT_ID)
};
