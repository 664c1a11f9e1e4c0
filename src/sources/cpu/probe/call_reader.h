/*
 * Makes records of the calls in a call log. Each is a sample with call_layout and a call chain. Its
 * time is the call's end, its period the call's duration, its address `brief_ns` and its id
 * `is_cut`. Its registers are the call's number and first argument.
 */
#pragma once

#include "record/perf/ring_reader.h"
#include "record/probe.h"
#include "trace/perf/walk.h"

extern const struct perf_layout call_layout;

/* A zeroed one has no log. */
struct call_reader {
    struct record_maker maker;
    struct pk_call_log *log;
    int64_t clock_offset;
    uint64_t position;
    uint64_t end;        /* of this round, or 0 between rounds */
    uint64_t unfinished; /* the first call that this round found not ready, or `end` */
    uint64_t last_end;
    bool is_busy;
    bool has_namespace;
    int namespace;         /* of pids, in which the programs of a container know themselves */
    struct pair_map sites; /* of calls, by module and address; the profiler's thread has it */
};

/* Makes the log, and has the command's programs write to it. */
pk_error *call_reader_init(struct call_reader *reader, const struct probe_target *target,
                           int64_t clock_offset);
void call_reader_deinit(struct call_reader *reader);

/* Replaces *out. */
pk_error *call_walk(struct call_reader *reader, struct perf_walker *walker,
                    struct perf_process *process, const struct perf_record *call, perf_stack *out);
/* Whether a sample fell in the hooks around a system call, or in the library that is there for
 * them. */
bool is_in_call_hook(const struct call_reader *reader, const perf_stack *stack);
/* Takes out the frames of hooks. A thread that runs in a hook keeps those at the inner end. */
void remove_hook_frames(perf_stack *stack, bool is_running);
