/* Sessions that record the system: the kernel logger, and those in the system logger mode. */
#pragma once

#include "record/kernel_flags.h"
#include "win/controller/properties.h"

/* Leaves *out empty for a session that records only providers. */
ULONG kernel_choose_sources(const struct session_settings *settings, struct kernel_options *out);
/* A running session keeps its sources, so new flags are refused unless they mean the same. */
ULONG kernel_check_change(const struct session_settings *settings, ULONG flags);
