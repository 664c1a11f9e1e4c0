/* A classic provider, with its controller and consumer. The first argument picks a scenario. */
#include "expect.h"

#include <atomic>

static const GUID control = {0xc1a551c, 1, 2, {3, 4, 5, 6, 7, 8, 9, 10}};
static const GUID orders = {0xc1a55, 1, 2, {3, 4, 5, 6, 7, 8, 9, 10}};
static std::atomic<TRACEHANDLE> logger;
static std::atomic<ULONG> level, flags;

static ULONG WINAPI on_request(WMIDPREQUESTCODE code, PVOID context, ULONG *, PVOID buffer)
{
    CHECK(context == &logger && static_cast<WNODE_HEADER *>(buffer)->Guid == control);
    logger = code == WMI_ENABLE_EVENTS ? GetTraceLoggerHandle(buffer) : 0;
    level = logger ? GetTraceEnableLevel(logger) : 0;
    flags = logger ? GetTraceEnableFlags(logger) : 0;
    return ERROR_SUCCESS;
}

static TRACEHANDLE register_provider()
{
    TRACE_GUID_REGISTRATION classes[] = {{&orders, NULL}};
    TRACEHANDLE handle = 0;
    EXPECT(RegisterTraceGuidsW(on_request, &logger, &control, 1, classes, NULL, NULL, &handle), 0);
    CHECK(classes[0].RegHandle);
    return handle;
}

struct Order {
    EVENT_TRACE_HEADER header = {};
    MOF_FIELD fields[MAX_MOF_FIELDS + 1] = {};
    ULONG number = 7;

    Order()
    {
        header.Size = sizeof header + 2 * sizeof *fields;
        header.Flags = WNODE_FLAG_TRACED_GUID | WNODE_FLAG_USE_MOF_PTR;
        header.Guid = orders;
        header.Class = {10, TRACE_LEVEL_VERBOSE, 2};
        DEFINE_TRACE_MOF_FIELD(&fields[0], &number, sizeof number, 0)
        DEFINE_TRACE_MOF_FIELD(&fields[1], L"tea", sizeof L"tea", 0)
    }
};

static void write_one(const Arguments &)
{
    TRACEHANDLE registration = register_provider();
    Order order;
    EXPECT(TraceEvent(logger, &order.header), 0);
    EXPECT(UnregisterTraceGuids(registration), 0);
}

static void write_good_and_bad()
{
    Order order;
    EXPECT(TraceEvent(logger, &order.header), 0);
    struct {
        EVENT_TRACE_HEADER header;
        ULONGLONG value;
    } whole = {order.header, 99};
    whole.header.Size = sizeof whole;
    whole.header.Flags = WNODE_FLAG_TRACED_GUID | WNODE_FLAG_USE_GUID_PTR;
    whole.header.GuidPtr = ULONGLONG(&orders);
    whole.header.Class = {EVENT_TRACE_TYPE_END, TRACE_LEVEL_ERROR, 0};
    EXPECT(TraceEvent(logger, &whole.header), 0);

    EXPECT(TraceEvent(logger, NULL), ERROR_INVALID_PARAMETER);
    EXPECT(TraceEvent(12345, &order.header), ERROR_INVALID_HANDLE);
    static char large[70000];
    DEFINE_TRACE_MOF_FIELD(&order.fields[1], large, sizeof large, 0)
    EXPECT(TraceEvent(logger, &order.header), ERROR_MORE_DATA);
    order.header.Size = sizeof order.header + sizeof order.fields;
    EXPECT(TraceEvent(logger, &order.header), ERROR_INVALID_DATA);
    order.header.Flags = 0;
    EXPECT(TraceEvent(logger, &order.header), ERROR_INVALID_FLAG_NUMBER);
}

static void print_event(EVENT_TRACE *event)
{
    if (event->Header.Guid != orders)
        return;
    EXPECT(event->Header.ProcessId, GetCurrentProcessId());
    printf("%d %d %d %u %u\n", event->Header.Class.Type, event->Header.Class.Level,
           event->Header.Class.Version, event->MofLength, *static_cast<UCHAR *>(event->MofData));
}

static void life(const Arguments &)
{
    struct {
        EVENT_TRACE_PROPERTIES fields;
        char file[PATH_MAX];
    } properties = {{}, "t.etl"};
    properties.fields.Wnode.BufferSize = sizeof properties;
    properties.fields.LogFileNameOffset = sizeof properties.fields;
    TRACEHANDLE registration = register_provider(), session;
    EXPECT(StartTraceA(&session, "Test", &properties.fields), 0);
    auto enable = [&](ULONG code, UCHAR new_level, ULONG new_flags) {
        EXPECT(EnableTraceEx2(session, &control, code, new_level, new_flags, 0, INFINITE, NULL), 0);
        CHECK(level == new_level && flags == new_flags && !logger == !code);
    };
    enable(1, 4, 0x30);
    enable(1, 2, 0x81);
    write_good_and_bad();
    TRACEHANDLE old = logger;
    enable(0, 0, 0);
    Order late;
    EXPECT(TraceEvent(old, &late.header), ERROR_INVALID_HANDLE);
    EXPECT(UnregisterTraceGuids(registration), 0);
    EXPECT(UnregisterTraceGuids(registration), ERROR_INVALID_PARAMETER);
    CHECK(GetTraceEnableLevel(old) == 0 && GetLastError() == ERROR_INVALID_HANDLE);
    EXPECT(StopTraceA(session, NULL, &properties.fields), 0);

    EVENT_TRACE_LOGFILEA logfile = {};
    logfile.LogFileName = const_cast<char *>("t.etl");
    logfile.EventCallback = print_event;
    TRACEHANDLE handle = OpenTraceA(&logfile);
    EXPECT(ProcessTrace(&handle, 1, NULL, NULL), 0);
    EXPECT(CloseTrace(handle), 0);
    Trace trace("t.etl");
    trace.on_event = [](EVENT_RECORD *record) {
        CHECK(record->EventHeader.Flags & EVENT_HEADER_FLAG_CLASSIC_HEADER);
        CHECK(is_header(record) || record->EventHeader.ProviderId == orders);
    };
    EXPECT(trace.process(), 0);
    EXPECT(trace.events, 3);
}

int main(int argc, char **argv)
{
    return run_scenario({{"write", write_one}, {"life", life}}, argc, argv);
}
