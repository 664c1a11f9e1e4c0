/* Gives the frames of unwound stacks their numbers in a trace's dictionary. */
#pragma once

#include "trace/perf/walk.h"
#include "trace/pikes/dictionary.h"

/* A frame that is no code but says why code is missing. The mark is its address. */
#define FRAME_MARK (UINT32_C(1) << 31)
enum mark {
    MARK_KERNEL, /* it has a module, and at address 0 no symbol replaces its name */
    MARK_UNSAMPLED,
    MARK_NO_STACK,
    MARKS
};

static inline struct perf_frame mark_frame(enum mark mark)
{
    return (struct perf_frame){mark, NULL, FRAME_MARK};
}

/* The marks' locations in one dictionary. A zeroed one is ready to use. */
struct stored_marks {
    uint32_t locations[MARKS];
};

pk_error *mark_locate(struct dictionary *dictionary, struct stored_marks *marks, enum mark mark,
                      uint32_t *out);

/* The frames come innermost first. Call it on the thread that writes the trace. */
pk_error *perf_stack_store(struct dictionary *dictionary, struct stored_marks *marks, uint32_t pid,
                           const struct perf_frame *frames, size_t count, uint32_t *out);
