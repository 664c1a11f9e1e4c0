/* Controls sessions, as their provider and consumer too. The first argument picks a scenario. */
#include "expect.h"

#include <atomic>
#include <csignal>
#include <future>

static const GUID provider = {0xc0, 1, 2, {3, 4, 5, 6, 7, 8, 9, 10}};
static REGHANDLE registration;
static std::atomic<int> calls[3], delay;

struct Properties : EVENT_TRACE_PROPERTIES {
    WCHAR name[16], file[1024];

    explicit Properties(ULONG mode = 0, const WCHAR *path = L"", ULONG size = 0)
        : EVENT_TRACE_PROPERTIES(), name(), file()
    {
        Wnode.BufferSize = sizeof *this;
        LogFileMode = mode;
        MaximumFileSize = size;
        LoggerNameOffset = sizeof(EVENT_TRACE_PROPERTIES);
        LogFileNameOffset = LoggerNameOffset + sizeof name;
        wcscpy(file, path);
    }
};

struct Session : Properties {
    using Properties::Properties;
    TRACEHANDLE handle = 0;

    ULONG start(const WCHAR *called = L"Test")
    {
        return StartTraceW(&handle, called, this);
    }

    ULONG enable(ULONG code = 1, EVENT_FILTER_DESCRIPTOR filter = {}, ULONG timeout = INFINITE)
    {
        ENABLE_TRACE_PARAMETERS parameters = {2, 0, 0, {}, &filter, filter.Size > 0};
        return EnableTraceEx2(handle, &provider, code, 4, 0, 0, timeout, &parameters);
    }

    ULONG stop()
    {
        return StopTraceW(handle, NULL, this);
    }
};

static void emit(USHORT id, UCHAR level = 4, ULONGLONG keywords = 0, ULONG size = 0)
{
    static char bytes[60000];
    EVENT_DESCRIPTOR event = {id, 0, 0, level, 0, 0, keywords};
    EVENT_DATA_DESCRIPTOR data;
    EventDataDescCreate(&data, bytes, size);
    EventWrite(registration, &event, 1, &data);
}

static std::vector<int> ids_in(const char *file)
{
    std::vector<int> ids;
    Trace trace(file);
    trace.on_event = [&](EVENT_RECORD *record) {
        if (!is_header(record))
            ids.push_back(record->EventHeader.EventDescriptor.Id);
    };
    EXPECT(trace.process(), 0);
    return ids;
}

static void refusals(const Arguments &)
{
    EXPECT(Session().start(), ERROR_BAD_PATHNAME);
    EXPECT(Session(0, L"no/folder.etl").start(), ERROR_PATH_NOT_FOUND);
    EXPECT(Session(0, L"a").start(L"a name that has no room"), ERROR_BAD_LENGTH);
    EXPECT(Session(EVENT_TRACE_FILE_MODE_CIRCULAR, L"a").start(), ERROR_INVALID_PARAMETER);
    EXPECT(Session(EVENT_TRACE_FILE_MODE_NEWFILE, L"a", 1).start(), ERROR_INVALID_PARAMETER);
    EXPECT(Session(3, L"a", 1).start(), ERROR_INVALID_PARAMETER);
    EXPECT(Session(EVENT_TRACE_FILE_MODE_APPEND, L"a").start(), ERROR_NOT_SUPPORTED);
    EXPECT(Session(EVENT_TRACE_PRIVATE_LOGGER_MODE, L"a").start(), ERROR_NOT_SUPPORTED);
    Session session(0, L"a");
    EXPECT(StartTraceA(NULL, "Test", &session), ERROR_INVALID_PARAMETER);
    EXPECT(QueryTraceA(0, NULL, &session), ERROR_INVALID_PARAMETER);
    EXPECT(QueryTraceA(0, "Test", &session), ERROR_WMI_INSTANCE_NOT_FOUND);
    session.LoggerNameOffset = 8;
    EXPECT(session.start(), ERROR_INVALID_PARAMETER);
    session.Wnode.BufferSize = 8;
    EXPECT(session.start(), ERROR_BAD_LENGTH);
}

static void life(const Arguments &)
{
    Session first(EVENT_TRACE_FILE_MODE_CIRCULAR, L"a.etl", 3), second(EVENT_TRACE_REAL_TIME_MODE);
    EXPECT(first.start(), 0);
    EXPECT(second.start(L"TEST"), ERROR_ALREADY_EXISTS);
    EXPECT(Session(0, L"a.etl").start(L"Other"), ERROR_BAD_PATHNAME);
    EXPECT(second.start(L"Other"), 0);
    EXPECT(Trace("Test", PROCESS_TRACE_MODE_REAL_TIME).process(), ERROR_WMI_INSTANCE_NOT_FOUND);

    Properties a, b;
    EVENT_TRACE_PROPERTIES *all[] = {&a, &b};
    ULONG count;
    EXPECT(QueryAllTracesW(all, 1, &count), ERROR_MORE_DATA);
    EXPECT(count, 2);
    EXPECT(QueryAllTracesA(all, 2, &count), 0);
    EXPECT(strcmp(reinterpret_cast<char *>(b.name), "Other"), 0);
    EXPECT(QueryTraceW(0, L"test", &b), 0);
    CHECK(wcscmp(b.name, L"Test") == 0 && wcsstr(b.file, L"/a.etl"));
    CHECK(b.Wnode.HistoricalContext == first.handle && b.MaximumFileSize == 3);
    EXPECT(b.LogFileMode, EVENT_TRACE_FILE_MODE_CIRCULAR);
    b.FlushTimer = 1;
    EXPECT(UpdateTraceW(first.handle, NULL, &b), 0);
    b.LogFileMode |= EVENT_TRACE_REAL_TIME_MODE;
    EXPECT(UpdateTraceW(first.handle, NULL, &b), ERROR_NOT_SUPPORTED);

    first.Wnode.BufferSize = first.LogFileNameOffset + sizeof L"a.etl";
    EXPECT(first.stop(), 0);
    second.LogFileNameOffset = second.LoggerNameOffset + 4;
    EXPECT(second.stop(), ERROR_MORE_DATA);
    EXPECT(second.stop(), ERROR_WMI_INSTANCE_NOT_FOUND);
    EXPECT(second.enable(), ERROR_WMI_INSTANCE_NOT_FOUND);
}

static void filters(const Arguments &)
{
    Session session(0, L"a.etl");
    EXPECT(session.start(), 0);
    EXPECT(session.enable(), 0);
    EXPECT(calls[1], 1);
    emit(1), emit(2, 5);
    EXPECT(session.enable(EVENT_CONTROL_CODE_CAPTURE_STATE), 0);
    EXPECT(calls[2], 1);
    EVENT_FILTER_EVENT_ID ids = {TRUE, 0, 1, {3}};
    EXPECT(session.enable(1, {ULONG_PTR(&ids), sizeof ids, EVENT_FILTER_TYPE_EVENT_ID}), 0);
    emit(3), emit(4);
    ULONG pid = GetCurrentProcessId();
    for (USHORT id : {5, 6}) {
        EXPECT(session.enable(1, {ULONG_PTR(&pid), sizeof pid, EVENT_FILTER_TYPE_PID}), 0);
        emit(id);
        pid++;
    }
    EXPECT(session.enable(1, {ULONG_PTR(&pid), 4, EVENT_FILTER_TYPE_PAYLOAD}), ERROR_NOT_SUPPORTED);
    EXPECT(EnableTrace(TRUE, 2, 0, &provider, session.handle), 0);
    emit(7, 5, 2), emit(8, 5, 1);
    EXPECT(EnableTraceEx(&provider, NULL, session.handle, FALSE, 0, 0, 0, 0, NULL), 0);
    emit(9);
    EXPECT(FlushTraceW(session.handle, NULL, &session), 0);
    CHECK(ids_in("a.etl") == std::vector<int>({1, 3, 5, 7}));
    delay = 1;
    EXPECT(session.enable(1, {}, 20), ERROR_TIMEOUT);
    delay = 0;
    EXPECT(session.stop(), 0);
}

static void memory(const Arguments &)
{
    Session session(EVENT_TRACE_BUFFERING_MODE, L"a.etl");
    EXPECT(session.start(), 0);
    EXPECT(session.enable(), 0);
    emit(1);
    EXPECT(FlushTraceW(session.handle, NULL, &session), 0);
    CHECK(ids_in("a.etl") == std::vector<int>({1}));
    EXPECT(session.stop(), 0);
}

/* Each way to end a real-time ProcessTrace, once an event has come. */
static void live(const Arguments &)
{
    Session session(EVENT_TRACE_REAL_TIME_MODE);
    EXPECT(session.start(), 0);
    EXPECT(session.enable(), 0);
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    EXPECT(Trace("Test", PROCESS_TRACE_MODE_REAL_TIME)
               .process(0, LONGLONG(now.dwHighDateTime) << 32 | now.dwLowDateTime),
           0);
    for (std::string way : {"close", "cancel", "throw", "stop"}) {
        Trace trace("Test", PROCESS_TRACE_MODE_REAL_TIME);
        std::atomic<bool> has_come = false;
        bool is_marked = false;
        trace.on_event = [&](EVENT_RECORD *record) {
            EXPECT(is_header(record), trace.events == 1);
            is_marked |= record->EventHeader.EventDescriptor.Id == way[1];
        };
        trace.on_buffer = [&](EVENT_TRACE_LOGFILEA *) {
            has_come = is_marked;
            return is_marked && way == "throw" ? throw 1 : !is_marked || way != "cancel";
        };
        auto result = std::async(std::launch::async, [&] { return trace.process(); });
        emit(way[1]);
        while (!has_come)
            Sleep(1);
        if (way == "close")
            EXPECT(CloseTrace(trace.handle), ERROR_CTX_CLOSE_PENDING);
        if (way == "stop")
            EXPECT(session.stop(), 0);
        EXPECT(result.get(), way == "cancel"  ? ERROR_CANCELLED
                             : way == "throw" ? ERROR_NOACCESS
                                              : 0);
    }
}

/* The consumer is held in its first event, so the others wait in the session's buffers. */
static void drain(const Arguments &)
{
    Session session(EVENT_TRACE_REAL_TIME_MODE);
    EXPECT(session.start(), 0);
    EXPECT(session.enable(), 0);
    Trace trace("Test", PROCESS_TRACE_MODE_REAL_TIME);
    int before = 0, after = 0;
    trace.on_event = [&](EVENT_RECORD *record) {
        USHORT id = record->EventHeader.EventDescriptor.Id;
        before += id == 2;
        after += id == 3;
        if (id != 1)
            return;
        for (int i = 0; i < 5000; i++) {
            emit(2);
            if (i % 1000 == 999)
                EXPECT(FlushTraceW(session.handle, NULL, &session), 0);
        }
        EXPECT(CloseTrace(trace.handle), ERROR_CTX_CLOSE_PENDING);
        Sleep(20);
        emit(3);
    };
    emit(1);
    EXPECT(trace.process(), 0);
    EXPECT(before, 5000);
    EXPECT(after, 0);
    EXPECT(session.stop(), 0);
}

static void lost(const Arguments &)
{
    Session session(EVENT_TRACE_REAL_TIME_MODE);
    EXPECT(session.start(), 0);
    EXPECT(session.enable(), 0);
    Trace trace("Test", PROCESS_TRACE_MODE_REAL_TIME);
    /* Nothing is recorded while the recorder is stopped, so the buffers fill. */
    EXPECT(kill(pid_t(ULONG_PTR(session.LoggerThreadId)), SIGSTOP), 0);
    for (int i = 0; i < 1500; i++)
        emit(1, 4, 0, 60000);
    EXPECT(kill(pid_t(ULONG_PTR(session.LoggerThreadId)), SIGCONT), 0);
    long notices = 0, reported = 0;
    trace.on_event = [&](EVENT_RECORD *record) {
        const EVENT_HEADER &header = record->EventHeader;
        notices += header.ProviderId.Data1 == 0x6a399ae0 && header.EventDescriptor.Opcode == 32;
    };
    trace.on_buffer = [&](EVENT_TRACE_LOGFILEA *state) {
        reported = state->EventsLost;
        return TRUE;
    };
    auto result = std::async(std::launch::async, [&] { return trace.process(); });
    EXPECT(session.stop(), 0);
    EXPECT(result.get(), 0);
    CHECK(notices > 0 && session.EventsLost > 0);
    EXPECT(trace.events - 1 - notices + reported, 1500);
}

static void on_enable(LPCGUID, ULONG code, UCHAR, ULONGLONG, ULONGLONG, PEVENT_FILTER_DESCRIPTOR,
                      PVOID)
{
    while (delay)
        Sleep(1);
    calls[code]++;
}

int main(int argc, char **argv)
{
    EXPECT(EventRegister(&provider, on_enable, NULL, &registration), 0);
    run_scenario({{"refusals", refusals},
                  {"life", life},
                  {"drain", drain},
                  {"filters", filters},
                  {"memory", memory},
                  {"live", live},
                  {"lost", lost}},
                 argc, argv);
    return int(EventUnregister(registration));
}
