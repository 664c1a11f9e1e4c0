/* Reads a .pikes file as a stream of events. */
#pragma once

#include "trace/stream.h"

extern const struct trace_format pikes_format;
