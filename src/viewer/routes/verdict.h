/* Runs the sources' checks for their tabs. */
#pragma once

#include "query/verdict/check.h"
#include "sources/source.h"
#include "viewer/server/routes.h"

/*
 * Gives the check's state, for the request's range and the viewer's filter and suppressions. It
 * reads the trace again unless the range is that of the last call, and lasts until the next.
 */
pk_error *viewer_check(struct viewer *viewer, const struct request *request,
                       const struct check *check, void **out);
/* Takes `list`, `search`, `start` and `count`, and also gives the `counts` of all the lists. */
pk_error *answer_defects(struct viewer *viewer, const struct request *request,
                         const struct source *source, struct json *out);
