/* OpenTrace, ProcessTrace and CloseTrace. A handle is a number that is never used again. */
#include "win/consumer/deliver.h"
#include "win/consumer/tournament.h"

#include <pthread.h>

/* Far from the small numbers that a mistaken caller would pass. Sessions' handles are odd. */
#define FIRST_HANDLE UINT64_C(0x10000)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY(struct trace *) open_traces;
static TRACEHANDLE last_handle = FIRST_HANDLE;

static TRACEHANDLE open_trace(EVENT_TRACE_LOGFILEW *logfile, bool is_wide)
{
    struct trace *trace = NULL;
    TRACEHANDLE handle = INVALID_PROCESSTRACE_HANDLE;
    ULONG result = logfile ? trace_create(logfile, is_wide, &trace) : ERROR_INVALID_PARAMETER;
    if (!result) {
        pthread_mutex_lock(&lock);
        if (ARRAY_PUSH(&open_traces, trace))
            handle = trace->handle = last_handle += 2;
        pthread_mutex_unlock(&lock);
    }
    if (!result && handle == INVALID_PROCESSTRACE_HANDLE) {
        trace_destroy(trace);
        result = ERROR_NOT_ENOUGH_MEMORY;
    }
    SetLastError(result);
    return handle;
}

TRACEHANDLE OpenTraceA(PEVENT_TRACE_LOGFILEA Logfile)
{
    return open_trace((EVENT_TRACE_LOGFILEW *)Logfile, false);
}

TRACEHANDLE OpenTraceW(PEVENT_TRACE_LOGFILEW Logfile)
{
    return open_trace(Logfile, true);
}

static struct trace **find(TRACEHANDLE handle)
{
    for (size_t i = 0; i < open_traces.count; i++) {
        if (open_traces.items[i]->handle == handle)
            return &open_traces.items[i];
    }
    return NULL;
}

ULONG CloseTrace(TRACEHANDLE TraceHandle)
{
    pthread_mutex_lock(&lock);
    struct trace **place = find(TraceHandle), *trace = place ? *place : NULL;
    bool is_pending = trace && trace->run;
    if (trace)
        *place = open_traces.items[--open_traces.count];
    if (is_pending) {
        trace->is_closed = true;
        /* A session still delivers what was written before now. */
        if (!trace->is_live)
            trace->run->is_over = true;
        trace_cancel(trace);
    }
    pthread_mutex_unlock(&lock);
    if (!trace || is_pending)
        return trace ? ERROR_CTX_CLOSE_PENDING : ERROR_INVALID_HANDLE;
    trace_destroy(trace);
    return ERROR_SUCCESS;
}

static ULONG claim(struct run *run, const TRACEHANDLE *handles)
{
    for (size_t i = 0; i < run->count; i++) {
        struct trace **place = find(handles[i]);
        if (!place)
            return ERROR_INVALID_HANDLE;
        run->traces[i] = *place;
    }
    for (size_t i = 0; i < run->count; i++) {
        if (run->traces[i]->is_live && run->count > 1)
            return ERROR_INVALID_PARAMETER;
        if (run->traces[i]->run)
            return ERROR_BUSY;
        for (size_t j = 0; j < i; j++) {
            if (handles[j] == handles[i])
                return ERROR_INVALID_PARAMETER;
        }
    }
    for (size_t i = 0; i < run->count; i++)
        run->traces[i]->run = run;
    return ERROR_SUCCESS;
}

static void release(const struct run *run)
{
    for (size_t i = 0; i < run->count; i++) {
        pthread_mutex_lock(&lock);
        bool is_closed = run->traces[i]->is_closed;
        run->traces[i]->run = NULL;
        pthread_mutex_unlock(&lock);
        if (is_closed)
            trace_destroy(run->traces[i]);
    }
}

static uint64_t ticks_of(const FILETIME *time)
{
    return time ? (uint64_t)time->dwHighDateTime << 32 | time->dwLowDateTime : 0;
}

static int64_t time_of(uint64_t ticks, int extra)
{
    __int128 time = ((__int128)ticks - FILETIME_OF_1970) * NS_PER_TICK + extra;
    return (int64_t)MAX(MIN(time, INT64_MAX), INT64_MIN);
}

ULONG ProcessTrace(PTRACEHANDLE HandleArray, ULONG HandleCount, LPFILETIME StartTime,
                   LPFILETIME EndTime)
{
    if (!HandleCount || HandleCount > MOST_TRACES)
        return ERROR_BAD_LENGTH;
    if (!HandleArray)
        return ERROR_INVALID_PARAMETER;
    uint64_t start = ticks_of(StartTime), end = ticks_of(EndTime);
    if (EndTime && end < start)
        return ERROR_INVALID_TIME;
    struct trace *traces[MOST_TRACES];
    struct run run = {traces, HandleCount, time_of(start, 0),
                      end ? time_of(end, NS_PER_TICK - 1) : INT64_MAX};
    pthread_mutex_lock(&lock);
    ULONG result = claim(&run, HandleArray);
    pthread_mutex_unlock(&lock);
    if (result)
        return result;
    result = deliver_all(&run);
    release(&run);
    return result;
}
