/* A request to a JSON route, apart from how it came: by HTTP, or from code. */
#pragma once

#include "output/listing.h"

#include <jansson.h>

enum {
    REQUEST_MAX_PARAMETERS = 64,
    REQUEST_MAX_BODY = 32 << 20
};

struct request {
    struct parameter {
        const char *name;
        const char *value;
    } parameters[REQUEST_MAX_PARAMETERS];
    size_t parameter_count;
    const json_t *body; /* of a POST, always an object; else NULL */
};

/* `fallback` if it is absent or empty. */
const char *request_text(const struct request *request, const char *name, const char *fallback);
/* Whether it is "1". */
bool request_flag(const struct request *request, const char *name);
/* Leaves *out as it is if the parameter is absent. One outside the bounds is a usage error. */
pk_error *request_integer(const struct request *request, const char *name, int64_t least,
                          int64_t most, int64_t *out);
/* Reads the parameters start and count, and opens "rows" in the object that is being written. */
pk_error *listing_begin(struct listing *listing, const struct request *request, struct json *out);
