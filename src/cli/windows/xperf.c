/* pikes xperf: the Windows tool's flags, turned into "pikes record", "report", "dump" and "info".
 */
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/windows/windows_flags.h"
#include "cli/windows/xperf_logger.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define KERNEL_LOGGER "NT Kernel Logger"
#define IO_ADVICE \
    "the whole system's I/O is not recorded; for a program's, use \"pikes record --syscalls\""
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

enum {
    SAMPLES = 1,
    WAITS = 2,
    MEMORY = 4,
    ALL_FAULTS = 8,
    IO = 16, /* which --syscalls records, but not in the whole system */
    HAS_STACKS = 32,
};

/* Those of -on, and then those that only -stackwalk takes. */
static const struct {
    const char *name;
    unsigned meaning;
} kernel_flags[] = {
    {"PROC_THREAD"},
    {"LOADER"},
    {"DPC"},
    {"INTERRUPT"},
    {"FILENAME"},
    {"PROFILE", SAMPLES | HAS_STACKS},
    {"CSWITCH", WAITS | HAS_STACKS},
    {"COMPACT_CSWITCH", WAITS},
    {"DISPATCHER", WAITS},
    {"HARD_FAULTS", MEMORY},
    {"ALL_FAULTS", MEMORY | ALL_FAULTS},
    {"MEMINFO", MEMORY},
    {"MEMINFO_WS", MEMORY},
    {"VIRT_ALLOC", MEMORY},
    {"DISK_IO", IO},
    {"DISK_IO_INIT", IO},
    {"FILE_IO", IO},
    {"FILE_IO_INIT", IO},
    {"NETWORKTRACE", IO},
    {"SYSCALL", IO},
    {"Base", SAMPLES | MEMORY | IO},
    {"Diag", WAITS | MEMORY | IO},
    {"DiagEasy", WAITS | MEMORY | IO},
    {"Latency", SAMPLES | WAITS | MEMORY | IO},
    {"FileIO", MEMORY | IO},
    {"IOTrace", WAITS | MEMORY | IO},
    {"Network", IO},
    {"ResidentSet", MEMORY | IO},
    {"SysProf", SAMPLES},
    {"ReadyThread", HAS_STACKS},
    {"HardFault", HAS_STACKS},
    {"PagefaultHard", HAS_STACKS},
    {"PagefaultDemandZero", HAS_STACKS},
    {"VirtualAlloc", HAS_STACKS},
    {"DiskReadInit", HAS_STACKS},
    {"DiskWriteInit", HAS_STACKS},
    {"DiskFlushInit", HAS_STACKS},
    {"FileRead", HAS_STACKS},
    {"FileWrite", HAS_STACKS},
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

/* `list` has names with "+" between them, and each must have all of `needed`. */
static pk_error *read_kernel_flags(const char *list, unsigned needed, unsigned *out)
{
    while (list) {
        size_t size = strcspn(list, "+"), i = 0;
        while (i < COUNT_OF(kernel_flags) && (strlen(kernel_flags[i].name) != size ||
                                              strncasecmp(list, kernel_flags[i].name, size) != 0))
            i++;
        if (i == COUNT_OF(kernel_flags) || (kernel_flags[i].meaning & needed) != needed)
            return error_usage("%s %.*s is not supported; %s", needed ? "-stackwalk" : "-on",
                               (int)size, list,
                               needed ? "Profile, CSwitch, ReadyThread and HardFault are"
                                      : "PROC_THREAD, LOADER, PROFILE, CSWITCH, HARD_FAULTS and "
                                        "MEMINFO are; " SESSION_ADVICE);
        *out |= kernel_flags[i].meaning;
        list = list[size] ? list + size + 1 : NULL;
    }
    return NULL;
}

static pk_error *start(const struct request *request)
{
    enum {
        UNITS_PER_SECOND = 10 * 1000 * 1000,
        SHORTEST_INTERVAL = 500
    };
    unsigned wanted = 0;
    TRY(read_kernel_flags(request->values[ON], 0, &wanted));
    TRY(read_kernel_flags(request->values[STACKWALK], HAS_STACKS, &(unsigned){0}));
    if (!(wanted & (SAMPLES | WAITS | MEMORY)))
        return error_usage("-on needs PROFILE or CSWITCH, or a flag of memory%s",
                           wanted & IO ? "; " IO_ADVICE : "");
    uint64_t interval = UNITS_PER_SECOND / 1000;
    const char *given = request->values[INTERVAL];
    if (given && (!parse_unsigned(given, &interval) || interval < SHORTEST_INTERVAL ||
                  interval > UNITS_PER_SECOND))
        return error_usage("-SetProfInt takes %d to %d, in units of 100 ns", SHORTEST_INTERVAL,
                           UNITS_PER_SECOND);
    if (wanted & IO)
        console_warning(IO_ADVICE);

    char cpu[32];
    snprintf(cpu, sizeof cpu, "--cpu=%ju", (uintmax_t)(UNITS_PER_SECOND / interval));
    /* A rule for these events alone leaves the programs' providers off. */
    const char *words[10] = {"-a", "--provider=Pikes-Cpu"}, **next = words + 2;
    if (wanted & SAMPLES)
        *next++ = cpu;
    if (wanted & WAITS)
        *next++ = "--waits";
    if (wanted & MEMORY)
        *next++ = "--memory";
    if (wanted & ALL_FAULTS)
        *next++ = "--fault-period=1";
    if (request->values[CGROUP]) {
        *next++ = "--cgroup";
        *next = request->values[CGROUP];
    }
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
               "                   HARD_FAULTS, MEMINFO, or a group such as Latency\n"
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
               "-on needs root, CAP_PERFMON or kernel.perf_event_paranoid 0.\n",
    .run_raw = run,
};
