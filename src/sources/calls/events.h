/*
 * The events of the provider Pikes-Calls. They are stored.
 *
 * A call is a start and a stop event with the function's name. Both open with `stack_pointer`, the
 * address of the call's return address, by which they are paired. The start goes on with the chosen
 * arguments, and the stop with `return`. The start's schema ends in that field too, which its
 * payload lacks, so that a region can have both.
 */
#pragma once

#include "wire/layout.h"

#define PK_CALLS_PROVIDER "Pikes-Calls"
/* The start of the name of a provider of static probes. */
#define PK_USDT_PREFIX "usdt:"

enum pk_call_opcode {
    PK_CALL_START = 1,
    PK_CALL_STOP,
};

/* A catch, a longjmp or a cancellation has left the thread's calls whose stack_pointer is between
 * these two. `lowest` is 0 if it is not known. */
#define PK_CALLS_UNWIND_FIELDS(F) F(HEX, stack_pointer) F(HEX, lowest)
PK_EVENT_STRUCT(pk_calls_unwind, PK_CALLS_UNWIND_FIELDS);

/* The thread's calls with this stack_pointer go on, but their end will not be seen. */
#define PK_CALLS_ABANDON_FIELDS(F) F(HEX, stack_pointer)

#define PK_EACH_CALLS_EVENT(X)                              \
    X(PK_CALLS_UNWIND, 1, "Unwind", PK_CALLS_UNWIND_FIELDS) \
    X(PK_CALLS_ABANDON, 2, "Abandon", PK_CALLS_ABANDON_FIELDS)

enum pk_calls_event {
    PK_EACH_CALLS_EVENT(PK_AS_EVENT_ID)
};
