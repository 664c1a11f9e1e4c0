/* Puts the hooks of --calls in a module. */
#pragma once

#include "sources/calls/agent/hook.h"

#include <link.h>

#pragma GCC visibility push(hidden)

/* The points are sorted by site. It reports those that it cannot hook. */
void pk_points_hook(const struct link_map *module, uint64_t key, const struct pk_point *points,
                    size_t count);
/* Unregisters the providers, and tells the program that nobody listens to its probes. */
void pk_points_turn_off(void);

#pragma GCC visibility pop
