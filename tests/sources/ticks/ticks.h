/* What the sample source's descriptor, probe and table share. */
#pragma once

#include "query/table/table.h"
#include "record/probe.h"
#include "wire/layout.h"

#define TICKS_PROVIDER "Pikes-Ticks"
#define TICK_FIELDS(F) F(U64, worth)
PK_EVENT_STRUCT(tick, TICK_FIELDS);

pk_error *ticks_probe_create(uint64_t count, uint64_t step, struct probe **out);
extern const struct table table_ticks;
