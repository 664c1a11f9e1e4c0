/* Finds the perf event that a name means, as perf itself spells them. */
#pragma once

#include "base/error.h"

#include <linux/perf_event.h>

/*
 * Takes "cache-misses", "sched:sched_switch", "r01c2", "cpu/event=0x3c,umask=1/" or a name from
 * sysfs, perhaps with ":u", ":k" or ":p". Sets the type, the configuration and those modes.
 */
pk_error *counter_find(const char *name, struct perf_event_attr *out);
