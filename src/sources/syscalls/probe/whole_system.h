/* The probe of --syscalls with -a, which uses the kernel's tracepoints and so needs root. */
#pragma once

#include "record/probe.h"
#include "wire/sandbox.h"

/* `cgroup` is the folder of the one to keep to, or NULL. */
pk_error *whole_system_probe_create(const struct pk_call_set *chosen, const char *cgroup,
                                    struct probe **out);
