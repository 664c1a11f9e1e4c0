/* What stands for the flags of Windows' kernel logger, for "pikes xperf" and for StartTrace. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The time between samples, in units of 100 ns. */
enum {
    PROFILE_UNITS_PER_SECOND = 10 * 1000 * 1000,
    PROFILE_SHORTEST_INTERVAL = 500,
    PROFILE_USUAL_INTERVAL = 10 * 1000,
};

/* Options of "pikes record". They point into the struct, which must not be copied. */
struct kernel_options {
    char *words[16]; /* ending in NULL */
    size_t count;
    char frequency[32];
    char calls[160];
};

/* `flags` are EVENT_TRACE_FLAG_ bits. This gives those that nothing here can stand for. */
uint32_t kernel_flags_refused(uint32_t flags);
/* Those of them that are recorded only through the kernel's tracepoints, which need root. */
uint32_t kernel_flags_of_tracepoints(uint32_t flags);
/* False if the flags ask for no events. `cgroup` is a folder, or NULL for the whole system. */
bool kernel_flags_to_options(uint32_t flags, uint32_t interval, const char *cgroup,
                             struct kernel_options *out);
