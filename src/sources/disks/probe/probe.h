/* The probe of --disks, which records each request to a block device. */
#pragma once

#include "record/probe.h"

/* `cgroup` is the folder of the one that -a is confined to, or NULL. */
pk_error *disks_probe_create(const char *cgroup, struct probe **out);
