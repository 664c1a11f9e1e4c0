/* The one recording that "pikes xperf -on" keeps running in the background for each user. */
#pragma once

#include "base/error.h"

/*
 * Takes the words of "pikes record", which end in NULL, and returns once it is recording. With
 * no `path` the trace is kept in the runtime directory until the end.
 */
pk_error *xperf_logger_start(const char *const *words, const char *path);
/* Ends it, and moves the trace to `path`. With none, it stays where it was asked for at the start.
 */
pk_error *xperf_logger_stop(const char *path);
