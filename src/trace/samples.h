/*
 * One view of processor samples and of waits, from Pikes-Cpu or from the Windows kernel. The
 * event's pid, tid and stack are those of the sample or wait. A sample's innermost frame is where
 * the processor was.
 */
#pragma once

#include "schema/event.h"
#include "sources/cpu/events.h"
#include "trace/catalog.h"

enum cpu_source {
    CPU_SOURCE_NONE,
    CPU_SOURCE_SAMPLE,
    CPU_SOURCE_WAIT,
    CPU_SOURCE_WINDOWS_SAMPLE,
    CPU_SOURCE_WINDOWS_SWITCH,
};

/* What events of a type are. Ask once for each type. */
enum cpu_source cpu_source_of(const struct event_type *type);

static inline bool cpu_source_has_samples(enum cpu_source kind)
{
    return kind == CPU_SOURCE_SAMPLE || kind == CPU_SOURCE_WINDOWS_SAMPLE;
}

static inline bool cpu_source_has_waits(enum cpu_source kind)
{
    return kind == CPU_SOURCE_WAIT || kind == CPU_SOURCE_WINDOWS_SWITCH;
}

#define IDLE_PROCESS_NAME "Idle"

struct sample {
    uint64_t weight_ns; /* of all `count` */
    uint32_t count;
    enum pk_cpu_context context;
    bool is_idle; /* an interrupt or a DPC in the idle process is work, and so is not idle */
};

struct wait {
    int64_t start; /* Windows writes its event when the wait ends, so this may be before it */
    uint64_t duration_ns;
    enum pk_wait_reason reason;
};

/* These are false if the event is not one, or is too short. */
bool sample_read(enum cpu_source kind, const struct event *event, struct sample *out);
bool wait_read(enum cpu_source kind, const struct event *event, struct wait *out);

/* "user", "kernel", "softirq" or "hardirq" */
const char *sample_context_name(enum pk_cpu_context context);
/* "blocked" or "preempted" */
const char *wait_reason_name(enum pk_wait_reason reason);

struct type_description cpu_event_description(enum pk_cpu_event id);
