/* The verifier as part of a recording. */
#pragma once

#include "record/probe.h"
#include "sources/verifier/probe/segment.h"

/* It keeps copies of the settings and of the strings. */
pk_error *verifier_probe_create(const struct pk_verifier_settings *settings,
                                struct reproduction reproduction, struct probe **out);
