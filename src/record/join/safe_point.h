/* Decides from a thread's stack whether it may call dlopen and malloc from where it stands. */
#pragma once

#include "record/join/hold.h"

/* NULL if it may, or else where it is, as in "in a signal handler". */
const char *safe_point_obstacle(const struct hold *hold, const struct held *thread);

/* Copies the unwind tables that were too large to copy while a thread waited. */
void safe_point_prepare(const struct process_image *image);
