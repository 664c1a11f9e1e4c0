/* --heap: preloads the hooks, follows their events, and scans each process as it exits. */
#pragma once

#include "record/probe.h"

pk_error *heap_probe_create(struct probe **out);
