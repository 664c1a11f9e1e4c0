/* What the source gives the viewer. */
#pragma once

#include "viewer/server/routes.h"

struct saving;

extern const struct route refs_routes[];
pk_error *save_objects(struct saving *saving);
