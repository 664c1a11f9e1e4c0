/* Puts the agent of --syscalls in a command, and writes what the tracer sees. */
#pragma once

#include "record/probe.h"
#include "wire/sandbox.h"

pk_error *syscalls_probe_create(const struct pk_call_set *chosen, struct probe **out);
