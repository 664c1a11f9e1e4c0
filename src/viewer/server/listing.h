/* Answers with a part of a long list, as {total, rows}, for the parameters start and count. */
#pragma once

#include "base/json.h"
#include "viewer/server/request.h"

enum {
    LISTING_USUAL_ROWS = 100,
    LISTING_MOST_ROWS = 2000
};

struct listing {
    int64_t start;
    int64_t count;
    int64_t total; /* of the items offered so far */
};

/* Opens "rows" in the object that is being written. */
static inline pk_error *listing_begin(struct listing *listing, const struct request *request,
                                      struct json *out)
{
    *listing = (struct listing){.count = LISTING_USUAL_ROWS};
    put_array(out, "rows");
    TRY(request_integer(request, "start", 0, INT64_MAX / 2, &listing->start));
    return request_integer(request, "count", 0, LISTING_MOST_ROWS, &listing->count);
}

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
