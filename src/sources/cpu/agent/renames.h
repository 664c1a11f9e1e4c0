/* The runtime reads a thread's name once. This has it read again after the program has changed it.
 */
#pragma once

#include "agent/syscalls/syscalls.h"

/* After each of a thread's calls. */
void pk_renames_follow(const struct pk_system_call *call);
