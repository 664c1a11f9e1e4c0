/* The events of the provider Pikes-Cpu. They are stored. */
#pragma once

#include "wire/layout.h"

#include <stdbool.h>
#include <string.h>

#define PK_CPU_PROVIDER "Pikes-Cpu"

/* If it is set, the agents leave alone the calls that a busy service makes for each request. */
#define PK_RARE_CALLS_VARIABLE "PIKES_RARE_CALLS"

enum pk_cpu_context {
    PK_CONTEXT_USER,
    PK_CONTEXT_KERNEL,
    PK_CONTEXT_SOFTIRQ, /* a DPC, on Windows */
    PK_CONTEXT_HARDIRQ, /* an ISR */
};

/* The innermost frame of its stack is where the processor was. Pid 0 is the idle process. */
#define PK_CPU_SAMPLE_FIELDS(F) F(U64, weight_ns) F(U8, context)
PK_EVENT_STRUCT(pk_cpu_sample, PK_CPU_SAMPLE_FIELDS);

enum pk_wait_reason {
    PK_WAIT_BLOCKED,
    PK_WAIT_PREEMPTED,
};

/*
 * Its time is when the thread left the processor, and its stack is the one that it left with.
 * `call` is the system call that it was in, or empty, and `futex` the address that this waited on,
 * or 0, or PK_POLLS_NOTHING. Released traces lack those two.
 */
#define PK_CPU_WAIT_FIELDS(F) F(U64, duration_ns) F(U8, reason) F(HEX, futex) F(TEXT, call)
PK_EVENT_STRUCT(pk_cpu_wait, PK_CPU_WAIT_FIELDS);

#define PK_POLLS_NOTHING 1 /* a poll or a select with no descriptors, which is a sleep */

/* The field `futex`, from a call's name and its first argument. */
static inline uint64_t pk_waited_on(const char *call, uint64_t argument)
{
    if (strcmp(call, "futex") == 0)
        return argument;
    bool polls = strcmp(call, "poll") == 0 || strcmp(call, "ppoll") == 0;
    return (polls ? !argument : strstr(call, "select") && !(int)argument) ? PK_POLLS_NOTHING : 0;
}

/*
 * A wait that a program saw from inside. It began `ago_ns` before the event's time. Its thread may
 * be another than the event's, and is then named.
 */
#define PK_CPU_PAST_WAIT_FIELDS(F) \
    F(U64, duration_ns)            \
    F(U8, reason) F(U64, ago_ns) F(U32, tid) F(HEX, futex) F(TEXT, call) F(TEXT, thread)
PK_EVENT_STRUCT(pk_cpu_past_wait, PK_CPU_PAST_WAIT_FIELDS);

enum pk_wake_flag {
    PK_WAKE_BY_INTERRUPT = 1, /* the event's thread is not the waker */
    PK_WAKE_UNTIMED = 2,      /* it may have come long after the event's time */
    PK_WAKE_UNCHECKED = 4,    /* a process that is not recorded may have been the waker instead */
};

/*
 * The event's thread, with the event's stack, woke another within `within_ns` of the event's time.
 * That ends the other's first blocked wait which overlaps those times, or all if it is untimed.
 */
#define PK_CPU_WAKE_FIELDS(F) F(U32, woken_tid) F(U64, within_ns) F(U8, flags)
PK_EVENT_STRUCT(pk_cpu_wake, PK_CPU_WAKE_FIELDS);

#define PK_EACH_CPU_EVENT(X)                                    \
    X(PK_CPU_SAMPLE, 1, "Sample", PK_CPU_SAMPLE_FIELDS)         \
    X(PK_CPU_WAIT, 2, "Wait", PK_CPU_WAIT_FIELDS)               \
    X(PK_CPU_THREAD_START, 3, "ThreadStart", PK_NO_FIELDS)      \
    X(PK_CPU_THREAD_END, 4, "ThreadEnd", PK_NO_FIELDS)          \
    X(PK_CPU_PAST_WAIT, 5, "PastWait", PK_CPU_PAST_WAIT_FIELDS) \
    X(PK_CPU_WAKE, 6, "Wake", PK_CPU_WAKE_FIELDS)

enum pk_cpu_event {
    PK_EACH_CPU_EVENT(PK_AS_EVENT_ID)
};
