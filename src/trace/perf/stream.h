/* Reads perf.data files as events of Pikes-Cpu and Pikes-Counter. */
#pragma once

#include "trace/stream.h"

extern const struct trace_format perf_format;
