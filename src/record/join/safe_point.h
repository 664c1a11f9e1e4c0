/* Decides from a thread's stack whether it may call dlopen and malloc from where it stands. */
#pragma once

#include "record/join/hold.h"

/* NULL if it may, or else where it is, as in "in the loader". */
const char *safe_point_obstacle(const struct hold *hold, const struct held *thread);

/*
 * Copies the unwind tables of the executable and libc, and those that were too large to copy while
 * a thread waited. Returns whether there were any.
 */
bool safe_point_prepare(const struct process_image *image);
