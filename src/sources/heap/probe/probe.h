/* --heap: preloads the hooks, follows their events, and scans each process as it exits. */
#pragma once

#include "record/probe.h"

/* `window` is the SIZE of --heap=SIZE, or 0. */
pk_error *heap_probe_create(uint32_t window, struct probe **out);
