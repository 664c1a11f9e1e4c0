/* What the source gives the viewer. */
#pragma once

#include "viewer/server/routes.h"

struct saving;

extern const struct route leak_routes[];
pk_error *save_leaks(struct saving *saving);
