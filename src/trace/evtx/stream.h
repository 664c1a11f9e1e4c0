/* Reads Windows event logs (.evtx). */
#pragma once

#include "trace/stream.h"

extern const struct trace_format evtx_format;

/* Whether a file with these first bytes is one. */
bool evtx_starts(struct bytes head);
