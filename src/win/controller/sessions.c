/* StartTrace, ControlTrace and QueryAllTraces. A session's handle is its serial. */
#include "trace/pikes/output.h"
#include "win/common/text.h"
#include "win/controller/kernel.h"

#include <strings.h>

static ULONG read_name(const void *name, bool is_wide, char out[SESSION_NAME_MAX + 1])
{
    AUTO_BUFFER struct buffer text = {0};
    const char *converted = caller_text(&text, name, SIZE_MAX, is_wide);
    if (text.failed || text.size > SESSION_NAME_MAX)
        return text.failed ? ERROR_NOT_ENOUGH_MEMORY : ERROR_BAD_LENGTH;
    memcpy(out, converted, text.size + 1);
    return text.size ? ERROR_SUCCESS : ERROR_INVALID_PARAMETER;
}

static ULONG start(TRACEHANDLE *handle, const void *name, struct properties properties)
{
    if (!handle)
        return ERROR_INVALID_PARAMETER;
    *handle = 0;
    TRY_RESULT(properties_check(properties));
    struct control_start request = {0};
    struct control session;
    struct session_settings *settings = &request.settings;
    TRY_RESULT(read_name(name, properties.is_wide, settings->name));
    bool is_kernel_logger = strcasecmp(settings->name, KERNEL_LOGGER_NAMEA) == 0;
    if (!is_kernel_logger && IsEqualGUID(&properties.fields->Wnode.Guid, &SystemTraceControlGuid))
        return ERROR_INVALID_PARAMETER;
    TRY_RESULT(properties_read(properties, settings));
    if (is_kernel_logger)
        memcpy(&settings->guid, &SystemTraceControlGuid, sizeof settings->guid);
    struct kernel_options sources;
    TRY_RESULT(kernel_choose_sources(settings, &sources));
    request.words = sources.words;
    ULONG result = properties_write_name(properties, settings->name);
    if (result)
        return result == ERROR_MORE_DATA ? ERROR_BAD_LENGTH : result;
    TRY_RESULT(result_of(control_start(&request, &session), ERROR_GEN_FAILURE));
    properties_write_numbers(properties, &session.status);
    *handle = session.serial;
    return ERROR_SUCCESS;
}

/* A session in memory is flushed by saving what it holds. */
static pk_error *flush(struct control *control)
{
    const char *path = control->status.settings.path;
    if (control->status.settings.storage != STORAGE_MEMORY || !*path)
        return control_flush(control);
    TRY(control_snapshot(control, NULL));
    return control_query(control);
}

static ULONG control(TRACEHANDLE handle, const void *name, struct properties properties, ULONG code)
{
    TRY_RESULT(properties_check(properties));
    char text[SESSION_NAME_MAX + 1];
    bool has_name = caller_string(name, SIZE_MAX, properties.is_wide).size;
    if (code > EVENT_TRACE_CONTROL_CONVERT_TO_REALTIME || (!has_name && !handle))
        return ERROR_INVALID_PARAMETER;
    if (has_name)
        TRY_RESULT(read_name(name, properties.is_wide, text));
    struct control session;
    TRY_RESULT(result_of_session(has_name ? control_open(text, &session)
                                          : control_open_serial(handle, &session)));
    if (code == EVENT_TRACE_CONTROL_STOP)
        TRY_RESULT(result_of_session(control_stop(&session)));
    else if (code == EVENT_TRACE_CONTROL_FLUSH)
        TRY_RESULT(result_of_session(flush(&session)));
    else if (code == EVENT_TRACE_CONTROL_UPDATE)
        TRY_RESULT(
            properties_check_update(properties, &session.status)
                ?: kernel_check_change(&session.status.settings, properties.fields->EnableFlags));
    else if (code != EVENT_TRACE_CONTROL_QUERY)
        return ERROR_NOT_SUPPORTED;
    return properties_write(properties, &session.status);
}

static ULONG query_all(EVENT_TRACE_PROPERTIES **all, ULONG room, ULONG *count, bool is_wide)
{
    if (!all || !room || !count)
        return ERROR_INVALID_PARAMETER;
    AUTO_ARRAY session_list list = {0};
    TRY_RESULT(result_of(control_list(&list, NULL), ERROR_GEN_FAILURE));
    *count = (ULONG)list.count;
    ULONG result = list.count > room ? ERROR_MORE_DATA : ERROR_SUCCESS;
    for (size_t i = 0; i < MIN(list.count, room); i++) {
        struct properties properties = {all[i], is_wide};
        TRY_RESULT(properties_check(properties));
        ULONG written = properties_write(properties, &list.items[i]);
        result = result ? result : written;
    }
    return result;
}

#define DEFINE_CONTROL(Verb, code, Form, String, is_wide)                                          \
    ULONG Verb##Trace##Form(TRACEHANDLE TraceHandle, String InstanceName,                          \
                            PEVENT_TRACE_PROPERTIES Properties)                                    \
    {                                                                                              \
        return control(TraceHandle, InstanceName, (struct properties){Properties, is_wide}, code); \
    }

#define DEFINE_FORM(Form, String, is_wide)                                                       \
    ULONG StartTrace##Form(PTRACEHANDLE TraceHandle, String InstanceName,                        \
                           PEVENT_TRACE_PROPERTIES Properties)                                   \
    {                                                                                            \
        return start(TraceHandle, InstanceName, (struct properties){Properties, is_wide});       \
    }                                                                                            \
    ULONG ControlTrace##Form(TRACEHANDLE TraceHandle, String InstanceName,                       \
                             PEVENT_TRACE_PROPERTIES Properties, ULONG ControlCode)              \
    {                                                                                            \
        return control(TraceHandle, InstanceName, (struct properties){Properties, is_wide},      \
                       ControlCode);                                                             \
    }                                                                                            \
    ULONG QueryAllTraces##Form(PEVENT_TRACE_PROPERTIES *PropertyArray, ULONG PropertyArrayCount, \
                               PULONG LoggerCount)                                               \
    {                                                                                            \
        return query_all(PropertyArray, PropertyArrayCount, LoggerCount, is_wide);               \
    }                                                                                            \
    DEFINE_CONTROL(Stop, EVENT_TRACE_CONTROL_STOP, Form, String, is_wide)                        \
    DEFINE_CONTROL(Query, EVENT_TRACE_CONTROL_QUERY, Form, String, is_wide)                      \
    DEFINE_CONTROL(Flush, EVENT_TRACE_CONTROL_FLUSH, Form, String, is_wide)                      \
    DEFINE_CONTROL(Update, EVENT_TRACE_CONTROL_UPDATE, Form, String, is_wide)

DEFINE_FORM(A, LPCSTR, false)
DEFINE_FORM(W, LPCWSTR, true)
