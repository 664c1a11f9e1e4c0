/* Controls the kernel logger. The first argument picks a scenario. */
#include "expect.h"

struct Logger : EVENT_TRACE_PROPERTIES {
    char name[64] = "", file[PATH_MAX] = "kernel.etl";
    TRACEHANDLE handle = 0;

    explicit Logger(ULONG flags, ULONG mode = 0) : EVENT_TRACE_PROPERTIES()
    {
        Wnode.BufferSize = sizeof *this;
        Wnode.Guid = mode ? GUID_NULL : SystemTraceControlGuid;
        LogFileMode = mode;
        EnableFlags = flags;
        LoggerNameOffset = sizeof(EVENT_TRACE_PROPERTIES);
        LogFileNameOffset = LoggerNameOffset + sizeof name;
    }

    ULONG start(const char *called = KERNEL_LOGGER_NAMEA)
    {
        return StartTraceA(&handle, called, this);
    }
};

static void refusals(const Arguments &)
{
    EXPECT(Logger(EVENT_TRACE_FLAG_PROFILE | EVENT_TRACE_FLAG_REGISTRY).start(),
           ERROR_NOT_SUPPORTED);
    EXPECT(Logger(EVENT_TRACE_FLAG_IMAGE_LOAD).start(), ERROR_NOT_SUPPORTED);
    EXPECT(Logger(0).start("Test"), ERROR_INVALID_PARAMETER);
    Logger empty(0, EVENT_TRACE_SYSTEM_LOGGER_MODE);
    EXPECT(empty.start("Test"), 0);
    ULONG masks[8] = {EVENT_TRACE_FLAG_CSWITCH}, size = 0;
    const TRACE_INFO_CLASS flags = TraceSystemTraceEnableFlagsInfo;
    EXPECT(TraceSetInformation(empty.handle, flags, masks, sizeof masks), ERROR_NOT_SUPPORTED);
    EXPECT(TraceSetInformation(empty.handle, flags, masks, 3), ERROR_BAD_LENGTH);
    EXPECT(TraceSetInformation(77, flags, masks, sizeof masks), ERROR_WMI_INSTANCE_NOT_FOUND);
    EXPECT(TraceSetInformation(empty.handle, TracePmcEventListInfo, NULL, 0), ERROR_NOT_SUPPORTED);
    EXPECT(TraceQueryInformation(0, TraceVersionInfo, NULL, 0, &size), ERROR_BAD_LENGTH);
    EXPECT(size, sizeof(TRACE_VERSION_INFO));
    EXPECT(StopTraceA(empty.handle, NULL, &empty), 0);
}

static void denied(const Arguments &)
{
    EXPECT(Logger(EVENT_TRACE_FLAG_SYSTEMCALL).start(), ERROR_ACCESS_DENIED);
}

/* Runs a command under it. */
static void profile(const Arguments &arguments)
{
    TRACE_PROFILE_INTERVAL interval = {0, 20000};
    EXPECT(TraceSetInformation(0, TraceSampledProfileIntervalInfo, &interval, sizeof interval), 0);
    const ULONG flags = EVENT_TRACE_FLAG_PROFILE | EVENT_TRACE_FLAG_PROCESS;
    Logger logger(flags), asked(0);
    EXPECT(logger.start(), 0);
    EXPECT(Logger(flags).start(), ERROR_ALREADY_EXISTS);
    CLASSIC_EVENT_ID sample = {{}, 46, {}};
    EXPECT(TraceSetInformation(logger.handle, TraceStackTracingInfo, &sample, sizeof sample), 0);
    interval.Interval = 5000;
    EXPECT(TraceSetInformation(0, TraceSampledProfileIntervalInfo, &interval, sizeof interval),
           ERROR_NOT_SUPPORTED);
    EXPECT(QueryTraceA(0, KERNEL_LOGGER_NAMEA, &asked), 0);
    CHECK(asked.EnableFlags == flags && asked.Wnode.Guid == SystemTraceControlGuid);
    EXPECT(UpdateTraceA(logger.handle, NULL, &asked), 0);
    asked.EnableFlags |= EVENT_TRACE_FLAG_CSWITCH;
    EXPECT(UpdateTraceA(logger.handle, NULL, &asked), ERROR_NOT_SUPPORTED);
    EXPECT(system(arguments[0].c_str()), 0);
    EXPECT(StopTraceA(logger.handle, NULL, &logger), 0);
}

int main(int argc, char **argv)
{
    return run_scenario({{"refusals", refusals}, {"denied", denied}, {"profile", profile}}, argc,
                        argv);
}
