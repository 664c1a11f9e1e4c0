/* Makes a stack from a sample: its call chain, and what its copy of the user's stack unwinds to. */
#pragma once

#include "trace/perf/deferred.h"
#include "trace/perf/tasks.h"
#include "unwind/unwind.h"

struct perf_frame {
    uint64_t address;
    struct perf_module *module; /* or NULL */
    uint32_t flags;             /* enum frame_flag */
};

/* Innermost first. One that could not be finished ends in a frame with FRAME_CUT. */
typedef ARRAY(struct perf_frame) perf_stack;

struct perf_memory {
    uint64_t address;
    struct bytes content;
};

/* Zeroed and given its tasks, it is ready to use. */
struct perf_walker {
    struct perf_tasks *tasks;
    const struct perf_deferred *deferred; /* or NULL */
    bool is_foreign;                      /* the registers are another kind of processor's */
    bool has_monotonic_times;             /* a file's records are on the clock of jitdump files */
    int64_t time;                         /* of the last sample */
    /* Of the last unwinding: how it ended, and an address that it could not read, or 0. */
    enum pk_ending ending;
    uint64_t missed;

    struct pk_step_cache *cache;
    struct pk_frame *frames;
};

/* The thunks of all processes that this one records, or NULL. Set it before any is unwound. */
extern const struct pk_thunk *perf_live_thunks;

void perf_walker_deinit(struct perf_walker *walker);

/* False if the sample has none that can be unwound. */
bool perf_sample_registers(const struct perf_record *record, struct pk_registers *out);

/* Replaces *out. `beyond` is more of the thread's memory than the sample has, or NULL. */
pk_error *perf_walk_sample(struct perf_walker *walker, struct perf_process *process,
                           const struct perf_record *record, const struct perf_memory *beyond,
                           perf_stack *out);
/* Appends the user's frames. `stack` starts at the stack pointer. */
pk_error *perf_walk_user(struct perf_walker *walker, struct perf_process *process,
                         const struct pk_registers *registers, struct bytes stack,
                         const struct perf_memory *beyond, perf_stack *out);

pk_error *perf_stack_copy(perf_stack *to, const perf_stack *from);
