/* Puts the agent of --calls in a program, and tells it what to hook in each module. */
#pragma once

#include "record/probe.h"
#include "sources/calls/probe/wishes.h"

struct call_wishes {
    wish_list functions;
    wish_list providers; /* of static probes */
    wish_list probes;
    struct arena arena;
};

void call_wishes_deinit(struct call_wishes *wishes);

/* It takes over the wishes, and leaves them empty. */
pk_error *calls_probe_create(struct call_wishes *wishes, struct probe **out);
