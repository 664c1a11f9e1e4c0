/* Reads the .etl files that Windows writes. */
#pragma once

#include "trace/stream.h"

/* Whether these are the first bytes of one. */
bool etl_starts(struct bytes head);

extern const struct trace_format etl_format;
/* The same, for a file whose start is damaged. It searches the file, so it is to be tried last. */
extern const struct trace_format damaged_etl_format;
