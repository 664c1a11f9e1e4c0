/* The recorder's part of --memory. */
#pragma once

#include "record/probe.h"

/* One minor page fault in `fault_period` is sampled, and every major one. */
pk_error *memory_probe_create(uint64_t fault_period, struct probe **out);
