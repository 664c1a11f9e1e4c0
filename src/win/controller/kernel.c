/* The kernel logger's flags, and TraceSetInformation and TraceQueryInformation, which tune it. */
#include "win/controller/kernel.h"

#include <stdatomic.h>

enum {
    TIMER_SOURCE = 0,
    GROUP_MASKS = 8, /* the first is EnableFlags */
};

/* Windows has one for the machine. This one is for the sessions that the process starts. */
static _Atomic ULONG profile_interval = PROFILE_USUAL_INTERVAL;

ULONG kernel_choose_sources(const struct session_settings *settings, struct kernel_options *out)
{
    ULONG flags = settings_enable_flags(settings);
    const char *cgroup = getenv("PIKES_KERNEL_CGROUP");
    bool has_events =
        kernel_flags_to_options(flags, profile_interval, cgroup && *cgroup ? cgroup : NULL, out);
    bool is_met = has_events || !(flags & ~EVENT_TRACE_FLAG_NO_SYSCONFIG);
    return is_met && !kernel_flags_refused(flags) ? ERROR_SUCCESS : ERROR_NOT_SUPPORTED;
}

ULONG kernel_check_change(const struct session_settings *settings, ULONG flags)
{
    if (!settings_are_of_kernel(settings))
        return ERROR_SUCCESS;
    struct kernel_options old, new;
    kernel_flags_to_options(settings_enable_flags(settings), PROFILE_USUAL_INTERVAL, NULL, &old);
    kernel_flags_to_options(flags, PROFILE_USUAL_INTERVAL, NULL, &new);
    bool is_same = old.count == new.count && !kernel_flags_refused(flags);
    for (size_t i = 0; is_same && i < old.count; i++)
        is_same = strcmp(old.words[i], new.words[i]) == 0;
    return is_same ? ERROR_SUCCESS : ERROR_NOT_SUPPORTED;
}

static ULONG open_kernel_session(TRACEHANDLE handle, struct control *out)
{
    if (!handle)
        return ERROR_INVALID_PARAMETER;
    TRY_RESULT(result_of_session(control_open_serial(handle, out)));
    return settings_are_of_kernel(&out->status.settings) ? ERROR_SUCCESS : ERROR_NOT_SUPPORTED;
}

static ULONG set_flags(TRACEHANDLE handle, const ULONG *masks, ULONG size)
{
    if (!size || size % sizeof *masks || size > GROUP_MASKS * sizeof *masks)
        return ERROR_BAD_LENGTH;
    struct control session;
    TRY_RESULT(open_kernel_session(handle, &session));
    for (size_t i = 1; i < size / sizeof *masks; i++) {
        if (masks[i])
            return ERROR_NOT_SUPPORTED;
    }
    return kernel_check_change(&session.status.settings, masks[0]);
}

static ULONG set_interval(const TRACE_PROFILE_INTERVAL *wanted, ULONG size)
{
    if (size != sizeof *wanted)
        return ERROR_BAD_LENGTH;
    if (wanted->Source != TIMER_SOURCE)
        return ERROR_NOT_SUPPORTED;
    ULONG interval =
        MIN(MAX(wanted->Interval, PROFILE_SHORTEST_INTERVAL), PROFILE_UNITS_PER_SECOND);
    AUTO_ARRAY session_list running = {0};
    TRY_RESULT(result_of(control_list(&running, NULL), ERROR_GEN_FAILURE));
    for (size_t i = 0; i < running.count && interval != profile_interval; i++) {
        if (settings_enable_flags(&running.items[i].settings) & EVENT_TRACE_FLAG_PROFILE)
            return ERROR_NOT_SUPPORTED;
    }
    profile_interval = interval;
    return ERROR_SUCCESS;
}

ULONG TraceSetInformation(TRACEHANDLE SessionHandle, TRACE_INFO_CLASS InformationClass,
                          PVOID TraceInformation, ULONG InformationLength)
{
    struct control session;
    if (InformationLength && !TraceInformation)
        return ERROR_INVALID_PARAMETER;
    switch (InformationClass) {
    case TraceStackTracingInfo: /* its sources always record stacks */
        return InformationLength % sizeof(CLASSIC_EVENT_ID)
                   ? ERROR_BAD_LENGTH
                   : open_kernel_session(SessionHandle, &session);
    case TraceSystemTraceEnableFlagsInfo:
        return set_flags(SessionHandle, TraceInformation, InformationLength);
    case TraceSampledProfileIntervalInfo:
        return set_interval(TraceInformation, InformationLength);
    case TraceProviderBinaryTracking: /* it helps to find schemas, which a trace has already */
        return result_of_session(control_open_serial(SessionHandle, &session));
    default:
        return ERROR_NOT_SUPPORTED;
    }
}

/* Every answer is a run of ULONGs. */
static ULONG answer(TRACEHANDLE handle, TRACE_INFO_CLASS question, ULONG out[GROUP_MASKS],
                    ULONG *size)
{
    struct control session;
    switch (question) {
    case TraceSystemTraceEnableFlagsInfo:
        TRY_RESULT(open_kernel_session(handle, &session));
        out[0] = settings_enable_flags(&session.status.settings);
        *size = GROUP_MASKS * sizeof *out;
        return ERROR_SUCCESS;
    case TraceSampledProfileIntervalInfo:
        out[1] = profile_interval;
        *size = sizeof(TRACE_PROFILE_INTERVAL);
        return ERROR_SUCCESS;
    case TraceVersionInfo:
        out[0] = 1;
        *size = sizeof(TRACE_VERSION_INFO);
        return ERROR_SUCCESS;
    case TraceMaxLoggersQuery:
        out[0] = PK_SESSIONS;
        *size = sizeof *out;
        return ERROR_SUCCESS;
    default:
        return ERROR_NOT_SUPPORTED;
    }
}

ULONG TraceQueryInformation(TRACEHANDLE SessionHandle, TRACE_INFO_CLASS InformationClass,
                            PVOID TraceInformation, ULONG InformationLength, PULONG ReturnLength)
{
    ULONG words[GROUP_MASKS] = {0}, size = 0;
    if (InformationLength && !TraceInformation)
        return ERROR_INVALID_PARAMETER;
    TRY_RESULT(answer(SessionHandle, InformationClass, words, &size));
    if (ReturnLength)
        *ReturnLength = size;
    if (!TraceInformation || InformationLength < size)
        return ERROR_BAD_LENGTH;
    if (InformationClass == TraceSampledProfileIntervalInfo &&
        load_u32(TraceInformation) != TIMER_SOURCE)
        return ERROR_NOT_SUPPORTED;
    memcpy(TraceInformation, words, size);
    return ERROR_SUCCESS;
}
