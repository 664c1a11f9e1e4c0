/* What this machine lets this user record, found by trying each thing. */
#pragma once

#include "base/error.h"

#include <linux/perf_event.h>
#include <sys/types.h>

struct ability {
    const char *key; /* in JSON; NULL ends the list */
    const char *title;
    const char *without; /* what its absence costs */
    /* NULL if it is there. Otherwise the error says why not, and *remedy how to get it. */
    pk_error *(*try)(const char **remedy);
};

/* Those that no one source owns. */
extern const struct ability recorder_abilities[];

/* Opens a perf event. `needed` is the highest perf_event_paranoid that allows it. */
pk_error *ability_try_perf(struct perf_event_attr attributes, pid_t pid, int needed,
                           const char **remedy);
