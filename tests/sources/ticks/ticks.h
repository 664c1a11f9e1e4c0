/* What the sample source's descriptor, probe and table share. */
#pragma once

#include "query/table/table.h"
#include "record/probe.h"

/* Its one event has one field, the 64-bit `worth`. */
#define TICKS_PROVIDER "Pikes-Ticks"

pk_error *ticks_probe_create(uint64_t count, uint64_t step, struct probe **out);
extern const struct table table_ticks;
