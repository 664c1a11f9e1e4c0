/* What the source gives the viewer. */
#pragma once

#include "viewer/server/routes.h"

struct saving;

extern const struct route verifier_routes[];
pk_error *save_verifier_lists(struct saving *saving);
