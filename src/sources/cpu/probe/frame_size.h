/* Works out a frame pointer that the kernel did not tell, from the code of its function. */
#pragma once

#include "trace/perf/walk.h"

/*
 * The distance from the stack pointer of frames[0] up to the frame pointer of the last of the
 * frames. False unless the code fixes it: alloca, for one, does not.
 */
bool frame_pointer_distance(const struct perf_process *process, const struct perf_frame *frames,
                            size_t count, uint64_t *out);
/* Whether the call before `back` may have entered the function of `frame`. */
bool frame_may_return_to(const struct perf_process *process, const struct perf_frame *frame,
                         uint64_t back);
