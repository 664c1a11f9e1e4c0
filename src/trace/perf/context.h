/* Tells from the kernel's frames whether a sample fell in an interrupt. */
#pragma once

#include "sources/cpu/events.h"

/*
 * What a function of the kernel says about the code that it calls, or PK_CONTEXT_USER if nothing.
 * The innermost frame that says anything decides.
 */
enum pk_cpu_context perf_context_of(const char *function);
