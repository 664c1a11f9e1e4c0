/* Reads a request's parameters. */
#include "viewer/server/request.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

const char *request_text(const struct request *request, const char *name, const char *fallback)
{
    for (size_t i = 0; i < request->parameter_count; i++) {
        const struct parameter *parameter = &request->parameters[i];
        if (strcmp(parameter->name, name) == 0 && parameter->value && *parameter->value)
            return parameter->value;
    }
    return fallback;
}

bool request_flag(const struct request *request, const char *name)
{
    return strcmp(request_text(request, name, ""), "1") == 0;
}

pk_error *request_integer(const struct request *request, const char *name, int64_t least,
                          int64_t most, int64_t *out)
{
    const char *text = request_text(request, name, NULL);
    if (!text)
        return NULL;
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (errno || *end || value < least || value > most)
        return error_usage("%s takes a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"",
                           name, least, most, text);
    *out = value;
    return NULL;
}

pk_error *listing_begin(struct listing *listing, const struct request *request, struct json *out)
{
    enum {
        USUAL_ROWS = 100,
        MOST_ROWS = 2000
    };
    *listing = (struct listing){.count = USUAL_ROWS};
    put_array(out, "rows");
    TRY(request_integer(request, "start", 0, INT64_MAX / 2, &listing->start));
    return request_integer(request, "count", 0, MOST_ROWS, &listing->count);
}
