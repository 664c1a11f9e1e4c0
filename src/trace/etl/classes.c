/* The GUID of each class, and of each group in a kernel header. */
#include "trace/etl/classes.h"

#include "base/macros.h"

#define BYTE(number, index) ((uint8_t)((uint64_t)(number) >> 8 * (index)))
#define GUID(a, b, c, d, e)                                                                     \
    {                                                                                           \
        a, b, c,                                                                                \
        {                                                                                       \
            BYTE(d, 1), BYTE(d, 0), BYTE(e, 5), BYTE(e, 4), BYTE(e, 3), BYTE(e, 2), BYTE(e, 1), \
                BYTE(e, 0)                                                                      \
        }                                                                                       \
    }

/* clang-format off */
static const struct event_class groups[] = {
    [0x00] = {GUID(0x68fdd900, 0x4a3e, 0x11d1, 0x84f4, 0x0000f80464e3), "EventTrace", header_layouts},
    [0x01] = {GUID(0x3d6fa8d4, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c), "DiskIo", disk_layouts},
    [0x02] = {GUID(0x3d6fa8d3, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c), "PageFault", memory_layouts},
    [0x03] = {GUID(0x3d6fa8d0, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c), "Process", process_layouts},
    [0x04] = {GUID(0x90cbdc39, 0x4a3e, 0x11d1, 0x84f4, 0x0000f80464e3), "FileIo", file_layouts},
    [0x05] = {GUID(0x3d6fa8d1, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c), "Thread", thread_layouts},
    [0x06] = {GUID(0x9a280ac0, 0xc8e0, 0x11d1, 0x84e2, 0x00c04fb998a2), "TcpIp", tcp_layouts},
    [0x07] = {GUID(0x3282fc76, 0xfeed, 0x498e, 0x8aa7, 0xe70f459d430e), "Job"},
    [0x08] = {GUID(0xbf3a50c5, 0xa9c9, 0x4988, 0xa005, 0x2df0b7c80f80), "UdpIp", udp_layouts},
    [0x09] = {GUID(0xae53722e, 0xc863, 0x11d2, 0x8659, 0x00c04fa321a1), "Registry", registry_layouts},
    [0x0a] = {GUID(0x13976d09, 0xa327, 0x438c, 0x950b, 0x7f03192815c7), "Debugger", debugger_layouts},
    [0x0b] = {GUID(0x01853a65, 0x418f, 0x4f36, 0xaefc, 0xdc0f1d2fd235), "SystemConfig", configuration_layouts},
    [0x0d] = {GUID(0x42695762, 0xea50, 0x497a, 0x9068, 0x5cbbb35e0b95), "Wnf"},
    [0x0e] = {GUID(0x0268a8b6, 0x74fd, 0x4302, 0x9dd0, 0x6e8f1795c0cf), "Pool", pool_layouts},
    [0x0f] = {GUID(0xce1dbfb4, 0x137e, 0x4da6, 0x87b0, 0x3f59aa102cbc), "PerfInfo", perfinfo_layouts},
    [0x10] = {GUID(0x222962ab, 0x6180, 0x4b88, 0xa825, 0x346b75f2a24a), "Heap", heap_layouts},
    [0x11] = {GUID(0x89497f50, 0xeffe, 0x4440, 0x8cf2, 0xce6b1cdcaca7), "Object", object_layouts},
    [0x12] = {GUID(0xe43445e0, 0x0903, 0x48c3, 0xb878, 0xff0fccebdd04), "Power"},
    [0x13] = {GUID(0xa9152f00, 0x3f58, 0x4bee, 0x92a1, 0x70c7d079d5dd), "ModBound"},
    [0x14] = {GUID(0x2cb15d1d, 0x5fc1, 0x11d2, 0xabe1, 0x00a0c911f518), "Image", image_layouts},
    [0x15] = {GUID(0xb2d14872, 0x7c5b, 0x463d, 0x8419, 0xee9bf7d23e04), "Dpc"},
    [0x16] = {GUID(0x7687a439, 0xf752, 0x45b8, 0xb741, 0x321aec0f8df9), "Cache"},
    [0x17] = {GUID(0x3ac66736, 0xcc59, 0x4cff, 0x8115, 0x8df50e39816b), "CritSec"},
    [0x18] = {GUID(0xdef2fe46, 0x7bd6, 0x4b80, 0xbd94, 0xf57fe20d0ce3), "StackWalk", stack_layouts},
    [0x19] = {GUID(0x9aec974b, 0x5b8e, 0x4118, 0x9b92, 0x3186d8002ce5), "Ums"},
    [0x1a] = {GUID(0x45d8cccd, 0x539f, 0x4b72, 0xa8b7, 0x5c683142609a), "ALPC", alpc_layouts},
    [0x1b] = {GUID(0xd837ca92, 0x12b9, 0x44a5, 0xad6a, 0x3a65b3578aa8), "SplitIo", split_io_layouts},
    [0x1c] = {GUID(0xc861d0e2, 0xa2c1, 0x4d36, 0x9f9c, 0x970bab943a12), "ThreadPool"},
    [0x1d] = {GUID(0x7f2a405c, 0x69b5, 0x4bf9, 0xa1f5, 0x30e8f1afab5e), "Hypervisor"},
    [0x1e] = {GUID(0x2ce9a149, 0xeffe, 0x42f0, 0xa635, 0xa1d39e26c8f2), "HypervisorX"},
};

/* The first stands for any other group. */
static const struct event_class other_classes[] = {
    {GUID(0x9e814aad, 0x3204, 0x11d2, 0x9a82, 0x006008a86939), "Kernel"},
    {GUID(0x6a399ae0, 0x4bc6, 0x4de9, 0x870b, 0x3657f8947e7e), "Lost", lost_layouts},
    {GUID(0xb3e675d7, 0x2554, 0x4f18, 0x830b, 0x2762732560de), "ImageID", image_id_layouts, CLASS_MERGE},
    {GUID(0x9b79ee91, 0xb5fd, 0x41c0, 0xa243, 0x4248e266e9d0), "SysConfig", merge_configuration_layouts, CLASS_MERGE},
    {GUID(0xbbccf6c1, 0x6cd1, 0x48c4, 0x80ff, 0x839482e37671), "MetaData", merge_schema_layouts, CLASS_MERGE},
    {GUID(0xed54dff8, 0xc409, 0x4cf6, 0xbf83, 0x05e1e61a09c4), "WinSat", winsat_layouts, CLASS_MERGE},
};

static const struct event_class providers[] = {
    {GUID(0x22fb2cd6, 0x0e7b, 0x422b, 0xa0c7, 0x2fad1fd0e716), "Microsoft-Windows-Kernel-Process", process_provider_layouts, CLASS_PROVIDER},
    {GUID(0xedd08927, 0x9cc4, 0x4e65, 0xb970, 0xc2560fb5c289), "Microsoft-Windows-Kernel-File", file_provider_layouts, CLASS_PROVIDER},
    {GUID(0xc7bde69a, 0xe1e0, 0x4177, 0xb6ef, 0x283ad1525271), "Microsoft-Windows-Kernel-Disk", disk_provider_layouts, CLASS_PROVIDER},
    {GUID(0x7dd42a49, 0x5329, 0x4832, 0x8dfd, 0x43d979153a88), "Microsoft-Windows-Kernel-Network", network_provider_layouts, CLASS_PROVIDER},
    {GUID(0x70eb4f03, 0xc1de, 0x4f73, 0xa051, 0x33d13d5413bd), "Microsoft-Windows-Kernel-Registry", registry_provider_layouts, CLASS_PROVIDER},
    {GUID(0xe13c0d23, 0xccbc, 0x4e12, 0x931b, 0xd9cc2eee27e4), "Microsoft-Windows-DotNETRuntime", dotnet_layouts, CLASS_RUNTIME, dotnet_stackless},
    {GUID(0x763fd754, 0x7086, 0x4dfe, 0x95eb, 0xc01a46faf4ca), "Microsoft-Windows-DotNETRuntimePrivate", dotnet_private_layouts, CLASS_RUNTIME},
    {GUID(0xa669021c, 0xc450, 0x4609, 0xa035, 0x5af59af4df18), "Microsoft-Windows-DotNETRuntimeRundown", dotnet_rundown_layouts, CLASS_PROVIDER},
};
/* clang-format on */

static const struct event_class *find(const struct event_class *classes, size_t count,
                                      const struct pikes_guid *guid)
{
    for (size_t i = 0; i < count; i++) {
        if (guid_equal(&classes[i].guid, guid) && classes[i].name)
            return &classes[i];
    }
    return NULL;
}

const struct event_class *event_class_find(const struct pikes_guid *guid, bool is_classic)
{
    if (!is_classic)
        return find(providers, COUNT_OF(providers), guid);
    const struct event_class *group = find(groups, COUNT_OF(groups), guid);
    return group ? group : find(other_classes, COUNT_OF(other_classes), guid);
}

const struct pikes_guid *kernel_group_guid(uint8_t group)
{
    return group < COUNT_OF(groups) && groups[group].name ? &groups[group].guid
                                                          : &other_classes[0].guid;
}
