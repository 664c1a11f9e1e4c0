/* The tool's half of the check `hang`: it times the requests that processes have outstanding. */
#pragma once

#include "sources/verifier/probe/segment.h"

struct hang_watch {
    struct warning_sink notes; /* told of each new hang, since the run may never end */
    uint64_t last_pass;
    uint64_t awake_since; /* time in which the tool was stopped does not count */
};

/* Logs, reports and cancels what is overdue in every process. Call it several times a second. */
void hang_watch_pass(struct hang_watch *watch, struct segment *segment);
