/* Takes command arguments and paths, which may hold secrets, out of events before any table sees
 * them. */
#pragma once

#include "trace/reader.h"

/* It empties the texts of pikes' own events, if their table has a column with `is_argument`. */
extern const struct reader_censor without_arguments;
