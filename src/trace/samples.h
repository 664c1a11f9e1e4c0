/*
 * One view of processor samples, waits and wake-ups, from Pikes-Cpu or from the Windows kernel. The
 * event's pid, tid and stack are those of the sample or wait. A sample's innermost frame is where
 * the processor was.
 */
#pragma once

#include "schema/event.h"
#include "sources/cpu/events.h"
#include "trace/catalog.h"

enum cpu_kind {
    CPU_KIND_NONE,
    CPU_KIND_SAMPLE,
    CPU_KIND_WAIT,
    CPU_KIND_PAST_WAIT,
    CPU_KIND_WAKE,
    CPU_KIND_WINDOWS_SAMPLE,
    CPU_KIND_WINDOWS_SWITCH,
};

/* What events of a type are. Ask once for each type. */
enum cpu_kind cpu_kind_of(const struct event_type *type);

static inline bool cpu_kind_has_samples(enum cpu_kind kind)
{
    return kind == CPU_KIND_SAMPLE || kind == CPU_KIND_WINDOWS_SAMPLE;
}

static inline bool cpu_kind_has_waits(enum cpu_kind kind)
{
    return kind == CPU_KIND_WAIT || kind == CPU_KIND_PAST_WAIT || kind == CPU_KIND_WINDOWS_SWITCH;
}

static inline bool cpu_kind_has_wakes(enum cpu_kind kind)
{
    return kind == CPU_KIND_WAKE;
}

#define IDLE_PROCESS_NAME "Idle"
/* All threads outside the recorder's pid namespace, as one. */
#define OUTSIDE_PROCESS_NAME "[outside]"

struct sample {
    uint64_t weight_ns;
    enum pk_cpu_context context;
    bool is_idle; /* an interrupt or a DPC in the idle process is work, and so is not idle */
};

struct wait {
    int64_t start; /* Windows writes its event when the wait ends, so this may be before it */
    uint64_t duration_ns;
    enum pk_wait_reason reason;
    uint32_t tid;       /* 0 if the event's own thread is the one that waited */
    const char *thread; /* with `tid`; it lies in the event's payload */
    const char *call;   /* that it blocked in, or NULL; it need not outlast the event */
    uint64_t futex;     /* the address that the call waited on, or 0 */
    int64_t end; /* when it ran again, if that is known better than from `duration_ns`; or 0 */
    bool is_sum; /* of waits at unknown times after `start` */
};

/* The event's thread, with the event's stack, has woken another. */
struct wake {
    uint32_t tid;       /* of the one that was woken */
    uint64_t within_ns; /* of the event's time */
    unsigned flags;     /* enum pk_wake_flag */
};

/* These are false if the event is not one, or is too short. */
bool sample_read(enum cpu_kind kind, const struct event *event, struct sample *out);
bool wait_read(enum cpu_kind kind, const struct event *event, struct wait *out);
bool wake_read(enum cpu_kind kind, const struct event *event, struct wake *out);

/* "user", "kernel", "softirq" or "hardirq" */
const char *sample_context_name(enum pk_cpu_context context);
/* "blocked" or "preempted" */
const char *wait_reason_name(enum pk_wait_reason reason);

struct type_description cpu_event_description(enum pk_cpu_event id);
