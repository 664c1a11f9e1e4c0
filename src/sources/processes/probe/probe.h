/* Records the processes of a command, or those of -p. */
#pragma once

#include "record/probe.h"

/* `with_children` is for -p: a command's children are always followed. */
pk_error *processes_probe_create(bool with_children, struct probe **out);
