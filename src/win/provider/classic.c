/*
 * Classic providers. One is registered like any other, by its control GUID. Its logger handle is
 * its registration's, and stands for all the sessions that enable it.
 */
#include "wire/classic.h"
#include "runtime/write.h"
#include "win/provider/registration.h"

#include <pikes/win/evntrace_classic.h>
#include <pikes/win/mcgen.h>

#include <errno.h>
#include <stdlib.h>

/* It is libpikes-read's, which a program has if it calls GetLastError. */
extern void SetLastError(DWORD Error) __attribute__((weak, visibility("default")));

struct classic_provider {
    WMIDPREQUEST callback;
    void *context;
    GUID guid;
    REGHANDLE handle;
};

static void forward_change(LPCGUID session, ULONG control, UCHAR level, ULONGLONG any_keywords,
                           ULONGLONG all_keywords, PEVENT_FILTER_DESCRIPTOR filter, PVOID context)
{
    (void)session, (void)level, (void)any_keywords, (void)all_keywords, (void)filter;
    const struct classic_provider *classic = context;
    WNODE_HEADER node = {.BufferSize = sizeof node,
                         .HistoricalContext = classic->handle,
                         .Guid = classic->guid,
                         .Flags = WNODE_FLAG_TRACED_GUID};
    if (control != EVENT_CONTROL_CODE_CAPTURE_STATE)
        classic->callback(control ? WMI_ENABLE_EVENTS : WMI_DISABLE_EVENTS, classic->context,
                          &(ULONG){sizeof node}, &node);
}

static struct pk_etw_registration *find(TRACEHANDLE handle)
{
    struct pk_etw_registration *found = pk_etw_find(handle);
    return found && found->callback == forward_change ? found : NULL;
}

ULONG RegisterTraceGuidsA(WMIDPREQUEST RequestAddress, PVOID RequestContext, LPCGUID ControlGuid,
                          ULONG GuidCount, PTRACE_GUID_REGISTRATION TraceGuidReg,
                          LPCSTR MofImagePath, LPCSTR MofResourceName,
                          PTRACEHANDLE RegistrationHandle)
{
    (void)MofImagePath, (void)MofResourceName;
    if (!RequestAddress || !ControlGuid || !RegistrationHandle)
        return ERROR_INVALID_PARAMETER;
    *RegistrationHandle = 0;
    struct classic_provider *classic = malloc(sizeof *classic);
    if (!classic)
        return ERROR_OUTOFMEMORY;
    *classic = (struct classic_provider){RequestAddress, RequestContext, *ControlGuid};
    for (size_t i = 0; TraceGuidReg && i < GuidCount; i++)
        TraceGuidReg[i].RegHandle = (HANDLE)TraceGuidReg[i].Guid;
    ULONG result = pk_etw_register(&(struct pk_etw_request){ControlGuid, forward_change, classic},
                                   &classic->handle);
    *RegistrationHandle = classic->handle;
    if (result)
        free(classic);
    return result;
}

ULONG RegisterTraceGuidsW(WMIDPREQUEST RequestAddress, PVOID RequestContext, LPCGUID ControlGuid,
                          ULONG GuidCount, PTRACE_GUID_REGISTRATION TraceGuidReg,
                          LPCWSTR MofImagePath, LPCWSTR MofResourceName,
                          PTRACEHANDLE RegistrationHandle)
{
    (void)MofImagePath, (void)MofResourceName;
    return RegisterTraceGuidsA(RequestAddress, RequestContext, ControlGuid, GuidCount, TraceGuidReg,
                               NULL, NULL, RegistrationHandle);
}

ULONG UnregisterTraceGuids(TRACEHANDLE RegistrationHandle)
{
    const struct pk_etw_registration *registration = find(RegistrationHandle);
    struct classic_provider *classic = registration ? registration->context : NULL;
    if (!classic || EventUnregister(RegistrationHandle) != ERROR_SUCCESS)
        return ERROR_INVALID_PARAMETER;
    free(classic);
    return ERROR_SUCCESS;
}

static void set_last_error(DWORD error)
{
    if (SetLastError)
        SetLastError(error);
}

TRACEHANDLE GetTraceLoggerHandle(PVOID Buffer)
{
    const WNODE_HEADER *node = Buffer;
    if (node && find(node->HistoricalContext))
        return node->HistoricalContext;
    set_last_error(node ? ERROR_INVALID_HANDLE : ERROR_INVALID_PARAMETER);
    return ~(TRACEHANDLE)0;
}

static struct pikes_enablement enablement_of(TRACEHANDLE handle)
{
    struct pk_etw_registration *registration = find(handle);
    if (registration)
        return pikes_get_enablement(pk_etw_provider(registration));
    set_last_error(ERROR_INVALID_HANDLE);
    return (struct pikes_enablement){0};
}

UCHAR GetTraceEnableLevel(TRACEHANDLE TraceHandle)
{
    return enablement_of(TraceHandle).level;
}

ULONG GetTraceEnableFlags(TRACEHANDLE TraceHandle)
{
    return (ULONG)enablement_of(TraceHandle).any_keywords;
}

static ULONG write_fields(const struct pikes_provider *provider, const EVENT_TRACE_HEADER *header,
                          const MOF_FIELD *fields, size_t count, const void *origin)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        if (fields[i].Length && !fields[i].DataPtr)
            return ERROR_INVALID_PARAMETER;
        size += fields[i].Length;
    }
    const void *class = header->Flags & WNODE_FLAG_USE_GUID_PTR
                            ? (const void *)(uintptr_t)header->GuidPtr
                            : &header->Guid;
    if (!class)
        return ERROR_INVALID_PARAMETER;
    struct pk_classic_type type = {.level = header->Class.Level};
    memcpy(&type.class_guid, class, sizeof type.class_guid);
    struct pikes_event event = {.descriptor = {.id = header->Class.Type,
                                               .version = (uint8_t)header->Class.Version,
                                               .opcode = header->Class.Type},
                                .metadata = &type,
                                .metadata_size = sizeof type,
                                .flags = PK_EVENT_CLASSIC};
    struct pikes_write write;
    for (unsigned char *to = pk_write_begin_for(&write, provider, &event, size, NULL, NULL, origin);
         to; to = pikes_write_next(&write)) {
        for (size_t i = 0; i < count; i++)
            to = pikes_put(to, (const void *)(uintptr_t)fields[i].DataPtr, fields[i].Length);
    }
    return write.status == EMSGSIZE ? ERROR_MORE_DATA : pikes_mc_result(&write);
}

ULONG TraceEvent(TRACEHANDLE TraceHandle, PEVENT_TRACE_HEADER EventTrace)
{
    if (!EventTrace || EventTrace->Size < sizeof *EventTrace)
        return ERROR_INVALID_PARAMETER;
    if (!(EventTrace->Flags & WNODE_FLAG_TRACED_GUID))
        return ERROR_INVALID_FLAG_NUMBER;
    struct pk_etw_registration *registration = find(TraceHandle);
    if (!registration || !pikes_gate_open(pk_etw_provider(registration), 0, 0))
        return ERROR_INVALID_HANDLE;
    const MOF_FIELD whole = {(uintptr_t)(EventTrace + 1), EventTrace->Size - sizeof *EventTrace};
    bool has_fields = EventTrace->Flags & WNODE_FLAG_USE_MOF_PTR;
    size_t count = has_fields ? whole.Length / sizeof(MOF_FIELD) : 1;
    if (count > MAX_MOF_FIELDS)
        return ERROR_INVALID_DATA;
    return write_fields(pk_etw_provider(registration), EventTrace,
                        has_fields ? (const MOF_FIELD *)(EventTrace + 1) : &whole, count,
                        __builtin_return_address(0));
}
