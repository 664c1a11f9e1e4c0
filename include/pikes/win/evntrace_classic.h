/* The part of evntrace.h for classic providers, which a .mof file describes. Link with libpikes. */
#ifndef PIKES_WIN_EVNTRACE_CLASSIC_H
#define PIKES_WIN_EVNTRACE_CLASSIC_H

#include "evntrace_codes.h"
#include "wmistr.h"

typedef ULONG64 TRACEHANDLE, *PTRACEHANDLE, TRACEGUID_HANDLE, TRACELOGGER_HANDLE;

typedef struct _EVENT_TRACE_HEADER {
    USHORT Size;
    __extension__ union {
        USHORT FieldTypeFlags;
        __extension__ struct {
            UCHAR HeaderType;
            UCHAR MarkerFlags;
        };
    };
    __extension__ union {
        ULONG Version;
        __extension__ struct {
            UCHAR Type;
            UCHAR Level;
            USHORT Version;
        } Class;
    };
    ULONG ThreadId;
    ULONG ProcessId;
    LARGE_INTEGER TimeStamp;
    __extension__ union {
        GUID Guid;
        ULONGLONG GuidPtr;
    };
    __extension__ union {
        __extension__ struct {
            ULONG KernelTime;
            ULONG UserTime;
        };
        ULONG64 ProcessorTime;
        __extension__ struct {
            ULONG ClientContext;
            ULONG Flags;
        };
    };
} EVENT_TRACE_HEADER, *PEVENT_TRACE_HEADER;

/* With WNODE_FLAG_USE_MOF_PTR, up to MAX_MOF_FIELDS of these follow the header. */
typedef struct _MOF_FIELD {
    ULONG64 DataPtr;
    ULONG Length;
    ULONG DataType;
} MOF_FIELD, *PMOF_FIELD;

#define DEFINE_TRACE_MOF_FIELD(field, data, length, type) \
    (field)->DataPtr = (ULONG64)(ULONG_PTR)(data);        \
    (field)->Length = (ULONG)(length);                    \
    (field)->DataType = (ULONG)(type);

typedef struct _TRACE_GUID_REGISTRATION {
    LPCGUID Guid;
    HANDLE RegHandle;
} TRACE_GUID_REGISTRATION, *PTRACE_GUID_REGISTRATION;

typedef ULONG (*WMIDPREQUEST)(WMIDPREQUESTCODE RequestCode, PVOID RequestContext, ULONG *BufferSize,
                              PVOID Buffer);

/* The last two names are ignored, as in Windows. */
PIKES_API ULONG RegisterTraceGuidsA(WMIDPREQUEST RequestAddress, PVOID RequestContext,
                                    LPCGUID ControlGuid, ULONG GuidCount,
                                    PTRACE_GUID_REGISTRATION TraceGuidReg, LPCSTR MofImagePath,
                                    LPCSTR MofResourceName, PTRACEHANDLE RegistrationHandle);
PIKES_API ULONG RegisterTraceGuidsW(WMIDPREQUEST RequestAddress, PVOID RequestContext,
                                    LPCGUID ControlGuid, ULONG GuidCount,
                                    PTRACE_GUID_REGISTRATION TraceGuidReg, LPCWSTR MofImagePath,
                                    LPCWSTR MofResourceName, PTRACEHANDLE RegistrationHandle);
#define RegisterTraceGuids PIKES_WIN_AW(RegisterTraceGuids)
PIKES_API ULONG UnregisterTraceGuids(TRACEHANDLE RegistrationHandle);

/* `Buffer` is the callback's. On failure these give INVALID_HANDLE_VALUE or 0: see GetLastError. */
PIKES_API TRACEHANDLE GetTraceLoggerHandle(PVOID Buffer);
PIKES_API UCHAR GetTraceEnableLevel(TRACEHANDLE TraceHandle);
PIKES_API ULONG GetTraceEnableFlags(TRACEHANDLE TraceHandle);

PIKES_API ULONG TraceEvent(TRACEHANDLE TraceHandle, PEVENT_TRACE_HEADER EventTrace);

#endif
