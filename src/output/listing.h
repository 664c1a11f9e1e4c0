/* Writes a part of a long list as JSON, and counts all of it. */
#pragma once

#include "base/json.h"

struct listing {
    int64_t start;
    int64_t count;
    int64_t total; /* of the items offered so far */
};

/* Counts one more item, and says whether to write it. */
static inline bool listing_takes(struct listing *listing)
{
    return (uint64_t)(listing->total++ - listing->start) < (uint64_t)listing->count;
}

static inline void listing_end(const struct listing *listing, struct json *out)
{
    end_array(out);
    put_integer(out, "total", listing->total);
}
