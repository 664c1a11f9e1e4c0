/* The classes of events whose layouts are built in: the kernel's, a merge's and .NET's. */
#pragma once

#include "base/bytes.h"
#include "base/guid.h"
#include "base/macros.h"
#include "schema/schema.h"

/* What an event tells the reader itself. */
enum role {
    ROLE_NONE,
    ROLE_PROCESS_START,
    ROLE_PROCESS,      /* it was there already */
    ROLE_PROCESS_HINT, /* the same, with a name that may be cut short */
    ROLE_THREAD_START,
    ROLE_THREAD,
    ROLE_IMAGE_LOAD,
    ROLE_IMAGE,
    ROLE_IMAGE_UNLOAD,
    ROLE_SAMPLE,
    ROLE_INTERVAL,
    ROLE_SWITCH,
    ROLE_STACK,
    ROLE_STACK_REFERENCE,
    ROLE_STACK_DEFINITION,
    ROLE_IMAGE_STAMP,
    ROLE_IMAGE_PDB,
    ROLE_METHOD_LOAD, /* these six are .NET's, in the order of enum sighting_kind */
    ROLE_METHOD,
    ROLE_METHOD_UNLOAD,
    ROLE_MODULE_LOAD,
    ROLE_MODULE,
    ROLE_MODULE_UNLOAD,
    ROLE_WPP_PDB, /* that of a WPP provider */
    ROLE_MERGED_EVENT,
    ROLE_MERGED_MAP,
    ROLE_COMPUTER,
    ROLE_MANAGED_STACK, /* every manifest gives it two frames, so none is used for it */
    ROLE_COMPACT_SWITCHES,
    ROLE_FILE_NAME,
    ROLE_FILE_OPEN,
    ROLE_VOLUME,
    ROLE_DISK_START, /* from here on, they serve only to derive events */
    ROLE_DISK_END,
    ROLE_FILE_START,
    ROLE_FILE_END,
    ROLE_TCP,
    ROLE_UDP,
    ROLE_SOFT_FAULT,
    ROLE_HARD_FAULT,
    ROLE_VIRTUAL_ALLOC,
    ROLE_VIRTUAL_FREE,
    ROLE_READY,
    ROLE_PROCESS_COUNTERS,
};

static inline bool role_is_process(enum role role)
{
    return role >= ROLE_PROCESS_START && role <= ROLE_PROCESS_HINT;
}

static inline bool role_is_transfer(enum role role)
{
    return role >= ROLE_DISK_START && role <= ROLE_UDP;
}

static inline bool role_only_derives(enum role role)
{
    return role >= ROLE_DISK_START;
}

static inline bool role_is_managed(enum role role)
{
    return role >= ROLE_METHOD_LOAD && role <= ROLE_MODULE_UNLOAD;
}

/*
 * A layout holds from its version until a later one of the same opcode.
 *
 * `events` is "OPCODE NAME, OPCODE NAME"; a manifest provider has ids for opcodes, and its names
 * are "TASK/OPCODE" or just one of those. `fields` is "TYPE NAME, TYPE NAME", with the types that
 * layouts.c lists. "TYPE[N]" gives a length to a string or to bytes and a count to anything else:
 * a number, an earlier field, or * for the rest of the payload. The payload may end before "?TYPE".
 * "TYPE:MAP" names its values by one of class_maps. The types pid and tid name the process and
 * thread that the event is about. The fields after a struct are its members, up to a semicolon.
 */
struct class_layout {
    const char *events;
    uint8_t version;
    const char *fields;
    enum role role;
};

/* `entries` is "VALUE NAME, VALUE NAME". */
struct class_map {
    const char *name;
    const char *entries;
    bool is_bits;
};

enum class_use {
    CLASS_KERNEL,
    CLASS_MERGE,    /* a merge adds it, with the time and thread of the event that it describes */
    CLASS_PROVIDER, /* a manifest provider */
    CLASS_RUNTIME,  /* one of .NET's, whose events may be followed by a stack event */
};

struct event_class {
    struct pikes_guid guid;
    const char *name;
    const struct class_layout *layouts; /* ends with a zeroed one; may be NULL */
    enum class_use use;
    const uint16_t *stackless; /* the ids that no stack event follows, ending with 0; or NULL */
};

static inline bool class_is_provider(const struct event_class *class)
{
    return class->use >= CLASS_PROVIDER;
}

/* NULL if it is not built in. */
const struct event_class *event_class_find(const struct pikes_guid *guid, bool is_classic);
/* A group that is not known gets the kernel's own GUID. */
const struct pikes_guid *kernel_group_guid(uint8_t group);

extern const struct class_layout header_layouts[], process_layouts[], thread_layouts[],
    image_layouts[], perfinfo_layouts[], stack_layouts[], memory_layouts[], pool_layouts[],
    heap_layouts[], object_layouts[], alpc_layouts[], disk_layouts[], split_io_layouts[],
    file_layouts[], tcp_layouts[], udp_layouts[], registry_layouts[], configuration_layouts[],
    image_id_layouts[], merge_configuration_layouts[], merge_schema_layouts[], lost_layouts[],
    debugger_layouts[], winsat_layouts[], process_provider_layouts[], file_provider_layouts[],
    disk_provider_layouts[], network_provider_layouts[], registry_provider_layouts[],
    dotnet_layouts[], dotnet_rundown_layouts[], dotnet_private_layouts[];
extern const uint16_t dotnet_stackless[];
extern const struct class_map class_maps[]; /* ends with a zeroed one */

/* The kernel's network groups and its network provider start their events alike. */
#define IPV4_TRANSFER "pid PID, u32 size, ip4 daddr, ip4 saddr, port dport, port sport"
#define IPV6_TRANSFER "pid PID, u32 size, ip6 daddr, ip6 saddr, port dport, port sport"
