/* The Windows functions that control sessions and read traces. Link with libpikes-read. */
#ifndef PIKES_WIN_EVNTRACE_H
#define PIKES_WIN_EVNTRACE_H

#include "evntprov.h"
#include "evntrace_classic.h"
#include "windows.h"
#include "wmistr.h"

#ifndef WMIAPI
#define WMIAPI
#endif

DEFINE_GUID(EventTraceGuid, 0x68fdd900, 0x4a3e, 0x11d1, 0x84, 0xf4, 0, 0, 0xf8, 0x04, 0x64, 0xe3);
DEFINE_GUID(SystemTraceControlGuid, 0x9e814aad, 0x3204, 0x11d2, 0x9a, 0x82, 0, 0x60, 0x08, 0xa8,
            0x69, 0x39);
DEFINE_GUID(EventTraceConfigGuid, 0x01853a65, 0x418f, 0x4f36, 0xae, 0xfc, 0xdc, 0x0f, 0x1d, 0x2f,
            0xd2, 0x35);
DEFINE_GUID(DefaultTraceSecurityGuid, 0x0811c1af, 0x7a07, 0x4a06, 0x82, 0xed, 0x86, 0x94, 0x55,
            0xcd, 0xf7, 0x13);

#define KERNEL_LOGGER_NAMEA "NT Kernel Logger"
#define KERNEL_LOGGER_NAMEW L"NT Kernel Logger"
#define GLOBAL_LOGGER_NAMEA "GlobalLogger"
#define GLOBAL_LOGGER_NAMEW L"GlobalLogger"
#define EVENT_LOGGER_NAMEA "EventLog"
#define EVENT_LOGGER_NAMEW L"EventLog"

typedef ULONG64 PROCESSTRACE_HANDLE, CONTROLTRACE_ID;
#define INVALID_PROCESSTRACE_HANDLE (~(TRACEHANDLE)0)

typedef struct _ETW_BUFFER_CONTEXT {
    __extension__ union {
        __extension__ struct {
            UCHAR ProcessorNumber;
            UCHAR Alignment;
        };
        USHORT ProcessorIndex;
    };
    USHORT LoggerId;
} ETW_BUFFER_CONTEXT, *PETW_BUFFER_CONTEXT;

typedef struct _EVENT_TRACE {
    EVENT_TRACE_HEADER Header;
    ULONG InstanceId;
    ULONG ParentInstanceId;
    GUID ParentGuid;
    PVOID MofData;
    ULONG MofLength;
    __extension__ union {
        ULONG ClientContext;
        ETW_BUFFER_CONTEXT BufferContext;
    };
} EVENT_TRACE, *PEVENT_TRACE;

/* The time zone holds WCHAR arrays, so it and what follows lie further on than in Windows. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define PIKES_LOGFILE_HEADER(Name, Pointer)                                                  \
    typedef struct _##Name {                                                                 \
        ULONG BufferSize;                                                                    \
        __extension__ union {                                                                \
            ULONG Version;                                                                   \
            __extension__ struct {                                                           \
                UCHAR MajorVersion;                                                          \
                UCHAR MinorVersion;                                                          \
                UCHAR SubVersion;                                                            \
                UCHAR SubMinorVersion;                                                       \
            } VersionDetail;                                                                 \
        };                                                                                   \
        ULONG ProviderVersion;                                                               \
        ULONG NumberOfProcessors;                                                            \
        LARGE_INTEGER EndTime;                                                               \
        ULONG TimerResolution;                                                               \
        ULONG MaximumFileSize;                                                               \
        ULONG LogFileMode;                                                                   \
        ULONG BuffersWritten;                                                                \
        __extension__ union {                                                                \
            GUID LogInstanceGuid;                                                            \
            __extension__ struct {                                                           \
                ULONG StartBuffers;                                                          \
                ULONG PointerSize;                                                           \
                ULONG EventsLost;                                                            \
                ULONG CpuSpeedInMHz;                                                         \
            };                                                                               \
        };                                                                                   \
        Pointer LoggerName;                                                                  \
        Pointer LogFileName;                                                                 \
        TIME_ZONE_INFORMATION TimeZone;                                                      \
        LARGE_INTEGER BootTime;                                                              \
        LARGE_INTEGER PerfFreq;                                                              \
        LARGE_INTEGER StartTime;                                                             \
        ULONG ReservedFlags; /* the clock: 1 performance counter, 2 system time, 3 cycles */ \
        ULONG BuffersLost;                                                                   \
    } Name, *P##Name
PIKES_LOGFILE_HEADER(TRACE_LOGFILE_HEADER, LPWSTR);
PIKES_LOGFILE_HEADER(TRACE_LOGFILE_HEADER32, ULONG32);
PIKES_LOGFILE_HEADER(TRACE_LOGFILE_HEADER64, ULONG64);
#undef PIKES_LOGFILE_HEADER
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct _EVENT_RECORD EVENT_RECORD, *PEVENT_RECORD;
typedef VOID (*PEVENT_CALLBACK)(PEVENT_TRACE Event);
typedef VOID (*PEVENT_RECORD_CALLBACK)(PEVENT_RECORD EventRecord);

/* EVENT_TRACE_LOGFILEA, EVENT_TRACE_LOGFILEW and their buffer callbacks. */
#define PIKES_LOGFILE(Form, String)                                                          \
    typedef struct _EVENT_TRACE_LOGFILE##Form EVENT_TRACE_LOGFILE##Form,                     \
        *PEVENT_TRACE_LOGFILE##Form;                                                         \
    typedef ULONG (*PEVENT_TRACE_BUFFER_CALLBACK##Form)(PEVENT_TRACE_LOGFILE##Form Logfile); \
    struct _EVENT_TRACE_LOGFILE##Form {                                                      \
        String LogFileName;                                                                  \
        String LoggerName;                                                                   \
        LONGLONG CurrentTime;                                                                \
        ULONG BuffersRead;                                                                   \
        __extension__ union {                                                                \
            ULONG LogFileMode;                                                               \
            ULONG ProcessTraceMode;                                                          \
        };                                                                                   \
        EVENT_TRACE CurrentEvent;                                                            \
        TRACE_LOGFILE_HEADER LogfileHeader;                                                  \
        PEVENT_TRACE_BUFFER_CALLBACK##Form BufferCallback;                                   \
        ULONG BufferSize;                                                                    \
        ULONG Filled;                                                                        \
        ULONG EventsLost;                                                                    \
        __extension__ union {                                                                \
            PEVENT_CALLBACK EventCallback;                                                   \
            PEVENT_RECORD_CALLBACK EventRecordCallback;                                      \
        };                                                                                   \
        ULONG IsKernelTrace;                                                                 \
        PVOID Context;                                                                       \
    }
PIKES_LOGFILE(A, LPSTR);
PIKES_LOGFILE(W, LPWSTR);
#undef PIKES_LOGFILE

#define PIKES_PROPERTIES_MEMBERS    \
    WNODE_HEADER Wnode;             \
    ULONG BufferSize; /* KB */      \
    ULONG MinimumBuffers;           \
    ULONG MaximumBuffers;           \
    ULONG MaximumFileSize; /* MB */ \
    ULONG LogFileMode;              \
    ULONG FlushTimer;               \
    ULONG EnableFlags;              \
    __extension__ union {           \
        LONG AgeLimit;              \
        LONG FlushThreshold;        \
    };                              \
    ULONG NumberOfBuffers;          \
    ULONG FreeBuffers;              \
    ULONG EventsLost;               \
    ULONG BuffersWritten;           \
    ULONG LogBuffersLost;           \
    ULONG RealTimeBuffersLost;      \
    HANDLE LoggerThreadId;          \
    ULONG LogFileNameOffset;        \
    ULONG LoggerNameOffset

typedef struct _EVENT_TRACE_PROPERTIES {
    PIKES_PROPERTIES_MEMBERS;
} EVENT_TRACE_PROPERTIES, *PEVENT_TRACE_PROPERTIES;

typedef struct _EVENT_TRACE_PROPERTIES_V2 {
    PIKES_PROPERTIES_MEMBERS;
    __extension__ union {
        __extension__ struct {
            ULONG VersionNumber : 8;
        };
        ULONG V2Control;
    };
    ULONG FilterDescCount;
    PEVENT_FILTER_DESCRIPTOR FilterDesc;
    __extension__ union {
        __extension__ struct {
            ULONG Wow : 1;
            ULONG QpcDeltaTracking : 1;
            ULONG LargeMdlPages : 1;
            ULONG ExcludeKernelStack : 1;
        };
        ULONG64 V2Options;
    };
} EVENT_TRACE_PROPERTIES_V2, *PEVENT_TRACE_PROPERTIES_V2;
#undef PIKES_PROPERTIES_MEMBERS

typedef struct _ENABLE_TRACE_PARAMETERS_V1 {
    ULONG Version;
    ULONG EnableProperty;
    ULONG ControlFlags;
    GUID SourceId;
    PEVENT_FILTER_DESCRIPTOR EnableFilterDesc;
} ENABLE_TRACE_PARAMETERS_V1, *PENABLE_TRACE_PARAMETERS_V1;

typedef struct _ENABLE_TRACE_PARAMETERS {
    ULONG Version;
    ULONG EnableProperty;
    ULONG ControlFlags;
    GUID SourceId;
    PEVENT_FILTER_DESCRIPTOR EnableFilterDesc;
    ULONG FilterDescCount;
} ENABLE_TRACE_PARAMETERS, *PENABLE_TRACE_PARAMETERS;

typedef struct _CLASSIC_EVENT_ID {
    GUID EventGuid;
    UCHAR Type;
    UCHAR Reserved[7];
} CLASSIC_EVENT_ID, *PCLASSIC_EVENT_ID;

typedef enum _TRACE_QUERY_INFO_CLASS {
    TraceGuidQueryList,
    TraceGuidQueryInfo,
    TraceGuidQueryProcess,
    TraceStackTracingInfo,
    TraceSystemTraceEnableFlagsInfo,
    TraceSampledProfileIntervalInfo,
    TraceProfileSourceConfigInfo,
    TraceProfileSourceListInfo,
    TracePmcEventListInfo,
    TracePmcCounterListInfo,
    TraceSetDisallowList,
    TraceVersionInfo,
    TraceGroupQueryList,
    TraceGroupQueryInfo,
    TraceDisallowListQuery,
    TraceCompressionInfo,
    TracePeriodicCaptureStateListInfo,
    TracePeriodicCaptureStateInfo,
    TraceProviderBinaryTracking,
    TraceMaxLoggersQuery,
    MaxTraceSetInfoClass
} TRACE_QUERY_INFO_CLASS;
typedef TRACE_QUERY_INFO_CLASS TRACE_INFO_CLASS;

typedef struct _TRACE_PROFILE_INTERVAL {
    ULONG Source;   /* 0 is the timer */
    ULONG Interval; /* in units of 100 ns */
} TRACE_PROFILE_INTERVAL, *PTRACE_PROFILE_INTERVAL;

typedef struct _TRACE_VERSION_INFO {
    UINT EtwTraceProcessingVersion;
    UINT Reserved;
} TRACE_VERSION_INFO, *PTRACE_VERSION_INFO;

/* On failure these two give INVALID_PROCESSTRACE_HANDLE, and GetLastError says why. */
PIKES_API TRACEHANDLE OpenTraceA(PEVENT_TRACE_LOGFILEA Logfile);
PIKES_API TRACEHANDLE OpenTraceW(PEVENT_TRACE_LOGFILEW Logfile);
PIKES_API ULONG ProcessTrace(PTRACEHANDLE HandleArray, ULONG HandleCount, LPFILETIME StartTime,
                             LPFILETIME EndTime);
PIKES_API ULONG CloseTrace(TRACEHANDLE TraceHandle);

PIKES_API ULONG StartTraceA(PTRACEHANDLE TraceHandle, LPCSTR InstanceName,
                            PEVENT_TRACE_PROPERTIES Properties);
PIKES_API ULONG ControlTraceA(TRACEHANDLE TraceHandle, LPCSTR InstanceName,
                              PEVENT_TRACE_PROPERTIES Properties, ULONG ControlCode);
PIKES_API ULONG StopTraceA(TRACEHANDLE TraceHandle, LPCSTR InstanceName,
                           PEVENT_TRACE_PROPERTIES Properties);
PIKES_API ULONG QueryTraceA(TRACEHANDLE TraceHandle, LPCSTR InstanceName,
                            PEVENT_TRACE_PROPERTIES Properties);
PIKES_API ULONG FlushTraceA(TRACEHANDLE TraceHandle, LPCSTR InstanceName,
                            PEVENT_TRACE_PROPERTIES Properties);
PIKES_API ULONG UpdateTraceA(TRACEHANDLE TraceHandle, LPCSTR InstanceName,
                             PEVENT_TRACE_PROPERTIES Properties);
PIKES_API ULONG QueryAllTracesA(PEVENT_TRACE_PROPERTIES *PropertyArray, ULONG PropertyArrayCount,
                                PULONG LoggerCount);

PIKES_API ULONG StartTraceW(PTRACEHANDLE TraceHandle, LPCWSTR InstanceName,
                            PEVENT_TRACE_PROPERTIES Properties);
PIKES_API ULONG ControlTraceW(TRACEHANDLE TraceHandle, LPCWSTR InstanceName,
                              PEVENT_TRACE_PROPERTIES Properties, ULONG ControlCode);
PIKES_API ULONG StopTraceW(TRACEHANDLE TraceHandle, LPCWSTR InstanceName,
                           PEVENT_TRACE_PROPERTIES Properties);
PIKES_API ULONG QueryTraceW(TRACEHANDLE TraceHandle, LPCWSTR InstanceName,
                            PEVENT_TRACE_PROPERTIES Properties);
PIKES_API ULONG FlushTraceW(TRACEHANDLE TraceHandle, LPCWSTR InstanceName,
                            PEVENT_TRACE_PROPERTIES Properties);
PIKES_API ULONG UpdateTraceW(TRACEHANDLE TraceHandle, LPCWSTR InstanceName,
                             PEVENT_TRACE_PROPERTIES Properties);
PIKES_API ULONG QueryAllTracesW(PEVENT_TRACE_PROPERTIES *PropertyArray, ULONG PropertyArrayCount,
                                PULONG LoggerCount);

PIKES_API ULONG EnableTraceEx2(TRACEHANDLE TraceHandle, LPCGUID ProviderId, ULONG ControlCode,
                               UCHAR Level, ULONGLONG MatchAnyKeyword, ULONGLONG MatchAllKeyword,
                               ULONG Timeout, PENABLE_TRACE_PARAMETERS EnableParameters);
PIKES_API ULONG EnableTraceEx(LPCGUID ProviderId, LPCGUID SourceId, TRACEHANDLE TraceHandle,
                              ULONG IsEnabled, UCHAR Level, ULONGLONG MatchAnyKeyword,
                              ULONGLONG MatchAllKeyword, ULONG EnableProperty,
                              PEVENT_FILTER_DESCRIPTOR EnableFilterDesc);
PIKES_API ULONG EnableTrace(ULONG Enable, ULONG EnableFlag, ULONG EnableLevel, LPCGUID ControlGuid,
                            TRACEHANDLE TraceHandle);

PIKES_API ULONG TraceSetInformation(TRACEHANDLE SessionHandle, TRACE_INFO_CLASS InformationClass,
                                    PVOID TraceInformation, ULONG InformationLength);
PIKES_API ULONG TraceQueryInformation(TRACEHANDLE SessionHandle, TRACE_INFO_CLASS InformationClass,
                                      PVOID TraceInformation, ULONG InformationLength,
                                      PULONG ReturnLength);

#if defined(UNICODE) || defined(_UNICODE)
#define PIKES_TRACE_FORM(name) name##W
#else
#define PIKES_TRACE_FORM(name) name##A
#endif
#define EVENT_TRACE_LOGFILE PIKES_TRACE_FORM(EVENT_TRACE_LOGFILE)
#define PEVENT_TRACE_LOGFILE PIKES_TRACE_FORM(PEVENT_TRACE_LOGFILE)
#define PEVENT_TRACE_BUFFER_CALLBACK PIKES_TRACE_FORM(PEVENT_TRACE_BUFFER_CALLBACK)
#define KERNEL_LOGGER_NAME PIKES_TRACE_FORM(KERNEL_LOGGER_NAME)
#define GLOBAL_LOGGER_NAME PIKES_TRACE_FORM(GLOBAL_LOGGER_NAME)
#define EVENT_LOGGER_NAME PIKES_TRACE_FORM(EVENT_LOGGER_NAME)
#define OpenTrace PIKES_TRACE_FORM(OpenTrace)
#define StartTrace PIKES_TRACE_FORM(StartTrace)
#define ControlTrace PIKES_TRACE_FORM(ControlTrace)
#define StopTrace PIKES_TRACE_FORM(StopTrace)
#define QueryTrace PIKES_TRACE_FORM(QueryTrace)
#define FlushTrace PIKES_TRACE_FORM(FlushTrace)
#define UpdateTrace PIKES_TRACE_FORM(UpdateTrace)
#define QueryAllTraces PIKES_TRACE_FORM(QueryAllTraces)

#endif
