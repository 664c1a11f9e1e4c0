/* Says how to fill an empty table, in the terms of the tool that wrote the trace. */
#pragma once

#include "trace/reader.h"

/* Gives `for_pikes`, which may be NULL, unless other tools wrote all of the reader's traces. */
const char *advice_for_table(const struct reader *reader, const char *table, const char *for_pikes);
