/* A trace in a temporary folder, for a command that records "-- COMMAND" and then reads it. */
#pragma once

#include "cli/core/command.h"

/* Start it zeroed. */
struct scratch_trace {
    char *path;
};

/* Makes the folder. Call scratch_trace_deinit regardless. */
pk_error *scratch_trace_init(struct scratch_trace *trace);
/* The same, and records the command into it. */
pk_error *scratch_trace_record(struct scratch_trace *trace, const struct arguments *arguments);
/* Removes the trace and the folder. */
void scratch_trace_deinit(struct scratch_trace *trace);
