/* The leaks, the verifier's findings and what was not checked, which one pass gives to three routes. */
#pragma once

#include "query/verdict/verdict.h"
#include "viewer/server/viewer.h"

/* The first call reads the trace again, if it has either source. */
pk_error *viewer_verdict(struct viewer *viewer, const struct verdict **out);
