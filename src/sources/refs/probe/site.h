/* Decides by symbols whether an allocation is at the site that --watch names. */
#pragma once

#include "base/buffer.h"
#include "sources/refs/wire/socket.h"
#include "symbols/symbolizer.h"

/* Fill in the first three, and zero the rest. */
struct watch_site {
    const char *text;     /* FILE:LINE or FUNCTION */
    bool takes_any_block; /* and not only those whose counter is known */
    struct symbolizer *symbolizer;

    bool has_matched;
    bool has_plain_blocks; /* something with no known counter was allocated there */
    struct buffer others;  /* a few sites that do have such counters, each as " FILE:LINE," */
    size_t other_count;
};

void watch_site_deinit(struct watch_site *site);
/* `frames` is the body of a request. */
pk_error *watch_site_judge(struct watch_site *site, enum pk_refs_request kind, struct bytes frames,
                           bool *out);
