/* pikes xperf: the Windows tool's flags, turned into "pikes record", "report", "dump" and "info".
 */
#include "base/cleanup.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/windows/windows_flags.h"
#include "cli/windows/xperf_logger.h"
#include "record/kernel_flags.h"
#include "record/perf/tracefs.h"
#include "sources/source.h"

#include <pikes/win/evntrace_codes.h>

#include <string.h>
#include <strings.h>

#define KERNEL_LOGGER "NT Kernel Logger"
#define SESSION_ADVICE "for providers, use \"pikes session\" or \"pikes logman\""

enum {
    ON,
    STACKWALK,
    INTERVAL,
    CGROUP,
    TRACE,
    START,
    STOP,
    MERGE,
    INPUT,
    OUTPUT,
    ACTION,
    NO_EFFECT,
    FLAG_COUNT
};

enum mode {
    STARTING = 1,
    STOPPING = 2,
    READING = 4
};

static const struct windows_flag flags[] = {
    {"on", ON, 1, 1},
    {"stackwalk", STACKWALK, 1, 1},
    {"SetProfInt", INTERVAL, 1, 1},
    {"cgroup", CGROUP, 1, 1},
    {"f", TRACE, 1, 1},
    {"start", START, 0, 1},
    {"stop", STOP, 0, 1},
    {"d", MERGE, 1, 1},
    {"i", INPUT, 1, 1},
    {"o", OUTPUT, 1, 1},
    {"a", ACTION, 1, 1},
    {"BufferSize", NO_EFFECT, 1, 1},
    {"MinBuffers", NO_EFFECT, 1, 1},
    {"MaxBuffers", NO_EFFECT, 1, 1},
    {"symbols", NO_EFFECT},
    {"detail", NO_EFFECT},
    {"butterfly", NO_EFFECT, 0, 1},
    {"tle", NO_EFFECT},
    {"tti", NO_EFFECT},
    {"quiet", NO_EFFECT},
    {NULL},
};

static const enum mode modes[FLAG_COUNT] = {
    [ON] = STARTING,    [STACKWALK] = STARTING, [INTERVAL] = STARTING, [CGROUP] = STARTING,
    [TRACE] = STARTING, [START] = STARTING,     [STOP] = STOPPING,     [MERGE] = STOPPING,
    [INPUT] = READING,  [OUTPUT] = READING,     [ACTION] = READING,
};

#define FLAG(name) EVENT_TRACE_FLAG_##name
#define USUAL (FLAG(PROCESS) | FLAG(THREAD) | FLAG(IMAGE_LOAD))
#define DISKS (USUAL | FLAG(DISK_IO) | FLAG(MEMORY_HARD_FAULTS))

/* Those of -on, and then those that only -stackwalk takes. */
static const struct {
    const char *name;
    uint32_t flags;
    bool has_stacks;
} kernel_flags[] = {
    {"PROC_THREAD", FLAG(PROCESS) | FLAG(THREAD)},
    {"LOADER", FLAG(IMAGE_LOAD)},
    {"DPC"},
    {"INTERRUPT"},
    {"FILENAME", FLAG(DISK_FILE_IO)},
    {"PROFILE", FLAG(PROFILE), true},
    {"CSWITCH", FLAG(CSWITCH), true},
    {"COMPACT_CSWITCH", FLAG(CSWITCH)},
    {"DISPATCHER", FLAG(DISPATCHER)},
    {"HARD_FAULTS", FLAG(MEMORY_HARD_FAULTS)},
    {"ALL_FAULTS", FLAG(MEMORY_PAGE_FAULTS)},
    {"MEMINFO", FLAG(PROCESS_COUNTERS)},
    {"MEMINFO_WS", FLAG(PROCESS_COUNTERS)},
    {"VIRT_ALLOC", FLAG(VIRTUAL_ALLOC)},
    {"VAMAP", FLAG(VAMAP)},
    {"DISK_IO", FLAG(DISK_IO)},
    {"DISK_IO_INIT", FLAG(DISK_IO_INIT)},
    {"FILE_IO", FLAG(FILE_IO)},
    {"FILE_IO_INIT", FLAG(FILE_IO_INIT)},
    {"NETWORKTRACE", FLAG(NETWORK_TCPIP)},
    {"SYSCALL", FLAG(SYSTEMCALL)},
    {"Base", DISKS | FLAG(PROFILE)},
    {"Diag", DISKS | FLAG(CSWITCH)},
    {"DiagEasy", DISKS | FLAG(CSWITCH)},
    {"Latency", DISKS | FLAG(PROFILE) | FLAG(CSWITCH)},
    {"FileIO", DISKS | FLAG(FILE_IO)},
    {"IOTrace", DISKS | FLAG(CSWITCH)},
    {"Network", USUAL | FLAG(NETWORK_TCPIP)},
    {"ResidentSet", DISKS},
    {"SysProf", USUAL | FLAG(PROFILE)},
    {"ReadyThread", 0, true},
    {"HardFault", 0, true},
    {"PagefaultHard", 0, true},
    {"PagefaultDemandZero", 0, true},
    {"VirtualAlloc", 0, true},
    {"DiskReadInit", 0, true},
    {"DiskWriteInit", 0, true},
    {"DiskFlushInit", 0, true},
    {"FileCreate", 0, true},
    {"FileClose", 0, true},
    {"FileRead", 0, true},
    {"FileWrite", 0, true},
    {"FileFlush", 0, true},
    {"SyscallEnter", 0, true},
    {"SyscallExit", 0, true},
    {"ProcessCreate", 0, true},
    {"ThreadCreate", 0, true},
};

static const struct {
    const char *name;
    const struct command *command;
    const char *option;
} actions[] = {
    {"dumper", &command_dump, "--format=csv"},
    {"tracestats", &command_info, "--format=text"},
    {"profile", &command_report, "--by=process,module"},
    {"stack", &command_report, "--by=process,stack"},
    {"diskio", &command_report, "--view=io-disks"},
    {"hardfault", &command_report, "--view=faults-major"},
    {"process", &command_report, "--view=processes"},
};

struct request {
    unsigned modes;
    const char *values[FLAG_COUNT];
};

static pk_error *parse(const char *const *words, struct request *out)
{
    while (*words) {
        struct given_flag given;
        TRY(windows_flag_next(flags, &words, &given));
        if (!given.flag)
            return error_usage("\"%s\" follows no flag that takes it", given.values[0]);
        int id = given.flag->id;
        const char *value = out->values[id] = given.count ? given.values[0] : NULL;
        out->modes |= modes[id];
        if ((id == START || id == STOP) && value && strcasecmp(value, KERNEL_LOGGER) != 0)
            return error_usage("only the kernel's session is supported; " SESSION_ADVICE);
        if (id == TRACE || id == MERGE || id == INPUT || id == OUTPUT)
            TRY(windows_path_check(value));
    }
    if (out->modes & (out->modes - 1))
        return error_usage("starting (-on), ending (-d, -stop) and reading (-i) each take a "
                           "command of their own");
    if (!out->modes || (out->modes == STARTING && !out->values[ON]) ||
        (out->modes == READING && !out->values[INPUT]))
        return error_usage("give -on FLAGS, -d FILE, -stop or -i FILE");
    return NULL;
}

/* `list` has names with "+" between them. */
static pk_error *read_kernel_flags(const char *list, bool is_stackwalk, uint32_t *out)
{
    while (list) {
        size_t size = strcspn(list, "+"), i = 0;
        while (i < COUNT_OF(kernel_flags) && (strlen(kernel_flags[i].name) != size ||
                                              strncasecmp(list, kernel_flags[i].name, size) != 0))
            i++;
        if (i == COUNT_OF(kernel_flags) || (is_stackwalk && !kernel_flags[i].has_stacks))
            return error_usage(
                "%s %.*s is not supported; %s", is_stackwalk ? "-stackwalk" : "-on", (int)size,
                list,
                is_stackwalk
                    ? "Profile, CSwitch, ReadyThread and HardFault are"
                    : "PROC_THREAD, LOADER, PROFILE, CSWITCH, HARD_FAULTS, MEMINFO, DISK_IO, "
                      "FILE_IO, NETWORKTRACE and SYSCALL are; " SESSION_ADVICE);
        *out |= kernel_flags[i].flags;
        list = list[size] ? list + size + 1 : NULL;
    }
    return NULL;
}

/* A user who may profile but not read tracepoints still gets the rest of a group. */
static uint32_t drop_forbidden(uint32_t wanted)
{
    uint32_t of_tracepoints = kernel_flags_of_tracepoints(wanted);
    uint32_t rest = wanted & ~of_tracepoints;
    AUTO_CLOSE int tracefs = of_tracepoints ? tracefs_open() : -1;
    if (!of_tracepoints || tracefs >= 0 || !(rest & ~(USUAL | FLAG(DISK_FILE_IO))))
        return wanted;
    console_warning("I/O and system calls are left out: they need root, or the right to read "
                    "/sys/kernel/tracing");
    return rest;
}

static pk_error *start(const struct request *request)
{
    uint32_t wanted = 0;
    TRY(read_kernel_flags(request->values[ON], false, &wanted));
    TRY(read_kernel_flags(request->values[STACKWALK], true, &(uint32_t){0}));
    uint64_t interval = PROFILE_USUAL_INTERVAL;
    const char *given = request->values[INTERVAL];
    if (given && (!parse_unsigned(given, &interval) || interval < PROFILE_SHORTEST_INTERVAL ||
                  interval > PROFILE_UNITS_PER_SECOND))
        return error_usage("-SetProfInt takes %d to %d, in units of 100 ns",
                           PROFILE_SHORTEST_INTERVAL, PROFILE_UNITS_PER_SECOND);
    struct kernel_options options;
    if (!kernel_flags_to_options(drop_forbidden(wanted), (uint32_t)interval,
                                 request->values[CGROUP], &options))
        return error_usage(
            "-on %s records nothing by itself; add a flag such as PROFILE, CSWITCH or FILE_IO",
            request->values[ON]);

    /* A rule for any provider of the recorder's own leaves the programs' providers off. */
    const struct source *const *source = all_sources;
    while (!(*source)->recorder_provider)
        source++;
    const char *words[2 + COUNT_OF(options.words)] = {"--provider", (*source)->recorder_provider};
    memcpy(words + 2, options.words, sizeof options.words);
    return xperf_logger_start(words, request->values[TRACE]);
}

static pk_error *read_trace(const struct request *request, int *status)
{
    const char *name = request->values[ACTION] ? request->values[ACTION] : "dumper";
    const char *output = request->values[OUTPUT] ? request->values[OUTPUT] : "-";
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        const char *const words[] = {actions[i].option, "--report", output, request->values[INPUT],
                                     NULL};
        if (strcasecmp(name, actions[i].name) == 0)
            return windows_run(actions[i].command, words, status);
    }
    return error_usage("-a %s is not supported; the actions are profile, stack, diskio, hardfault, "
                       "process, dumper and tracestats",
                       name);
}

static pk_error *run(char **words, int *status)
{
    struct request request = {0};
    TRY(parse((const char *const *)words, &request));
    if (request.modes == STOPPING)
        return xperf_logger_stop(request.values[MERGE]);
    return request.modes == STARTING ? start(&request) : read_trace(&request, status);
}

const struct command command_xperf = {
    .name = "xperf",
    .summary = "Profile the whole system, with the Windows tool's flags.",
    .operands = "-on FLAGS | -d FILE | -stop | -i FILE",
    .details = "  -on FLAGS        start in the background: PROC_THREAD+LOADER+PROFILE, CSWITCH,\n"
               "                   HARD_FAULTS, MEMINFO, DISK_IO, FILE_IO, NETWORKTRACE, SYSCALL,\n"
               "                   or a group such as Latency\n"
               "    -stackwalk X   such as Profile; stacks are always recorded\n"
               "    -SetProfInt N  the time between samples, in units of 100 ns (default 10000)\n"
               "    -f FILE        where the trace is written meanwhile\n"
               "    -cgroup FOLDER only the processes of this cgroup\n"
               "  -d FILE          end it, and keep the trace as FILE\n"
               "  -stop            end it, and keep the trace as -f said, or as kernel.pikes\n"
               "  -i FILE          read a trace\n"
               "    -a ACTION      profile, stack, diskio, hardfault, process, tracestats or "
               "dumper (default)\n"
               "    -o FILE        write the result here\n\n"
               "-on needs root, CAP_PERFMON or kernel.perf_event_paranoid 0. The flags of I/O\n"
               "and of system calls need root.\n",
    .run_raw = run,
};
