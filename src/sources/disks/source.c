/* Requests to block devices. They are rows of the table io, as those of a Windows trace are. */
#include "sources/source.h"

#include "cli/core/command.h"
#include "sources/disks/probe/probe.h"
#include "sources/syscalls/events.h"

static const struct option_spec options[] = {
    {"disks", 0, NULL, "as root, record each read, write and flush that is sent to a disk"},
    {NULL},
};

static pk_error *create(const struct arguments *arguments, struct probe **out)
{
    return arguments_has(arguments, "disks")
               ? disks_probe_create(arguments_value(arguments, "cgroup", NULL), out)
               : NULL;
}

const struct source source_disks = {
    .name = "disks",
    .summary = "Each request to a disk, with its device, bytes and stack.",
    .options = options,
    .create_probe = create,
    .replaces_default = true,
    .is_profile = true,
    .recorder_provider = PK_IO_PROVIDER,
};
