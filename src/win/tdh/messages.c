/* Finds a message's format, and makes a payload of its properties. Each file is read only once. */
#include "win/tdh/messages.h"

#include "base/cleanup.h"
#include "base/guid.h"
#include "schema/message.h"
#include "schema/wpp/message_schema.h"
#include "trace/wpp/search.h"
#include "win/common/text.h"

#include <pthread.h>

static const struct schema_field properties[] = {
    {"GuidName", IN_WIDE_STRING},
    {"GuidTypeName", IN_WIDE_STRING},
    {"FlagsName", IN_WIDE_STRING},
    {"LevelName", IN_WIDE_STRING},
    {"FunctionName", IN_WIDE_STRING},
    {"ComponentName", IN_WIDE_STRING},
    {"SubComponentName", IN_WIDE_STRING},
    {"FormattedString", IN_WIDE_STRING},
    {"ThreadId", IN_UINT32},
    {"ProcessId", IN_UINT32},
    {"CpuNumber", IN_UINT32},
    {"RawSystemTime", IN_FILETIME},
    {"SystemTime", IN_SYSTEMTIME},
    {"TraceGuid", IN_GUID},
};
static const struct schema_template template = {"Message", {properties, COUNT_OF(properties)}};
static const struct schema_event message_event = {.name = "Message", .template = &template};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map formats_by_path; /* they last as long as the process */

static const struct wpp_format *find_in_file(const char *path, const struct event_type *type)
{
    pthread_mutex_lock(&lock);
    struct wpp_formats *formats = map_get(&formats_by_path, bytes_of_string(path));
    if (!formats && (formats = calloc(1, sizeof *formats))) {
        if (map_put(&formats_by_path, bytes_of_string(path), formats))
            error_destroy(wpp_formats_add_file(formats, path));
        else
            free(TAKE_POINTER(formats));
    }
    pthread_mutex_unlock(&lock);
    return formats ? wpp_formats_find(formats, &type->provider_guid, type->descriptor.id) : NULL;
}

/* The list has ";" between its files, or between folders whose files are named GUID.tmf. */
static const struct wpp_format *find_in_list(const char *list, bool has_folders,
                                             const struct event_type *type)
{
    const struct wpp_format *format = NULL;
    char path[PATH_MAX], guid[GUID_TEXT_SIZE];
    for (size_t size; list && !format && *(list += strspn(list, ";")); list += size) {
        size = strcspn(list, ";");
        if (has_folders)
            snprintf(path, sizeof path, "%.*s/%s.tmf", (int)size, list,
                     guid_format(&type->provider_guid, guid));
        else
            snprintf(path, sizeof path, "%.*s", (int)size, list);
        format = find_in_file(path, type);
    }
    return format;
}

static const struct wpp_format *find_format(const struct event_type *type, ULONG context_count,
                                            const TDH_CONTEXT *contexts)
{
    const struct wpp_format *format = NULL;
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < context_count && !format; i++) {
        TDH_CONTEXT_TYPE kind = contexts[i].ParameterType;
        const void *list = (const void *)(uintptr_t)contexts[i].ParameterValue;
        bool has_folders = kind == TDH_CONTEXT_WPP_TMFSEARCHPATH;
        if (has_folders || kind == TDH_CONTEXT_WPP_TMFFILE || kind == TDH_CONTEXT_PDB_PATH)
            format = find_in_list(caller_text(&text, list, SIZE_MAX, true), has_folders, type);
    }
    return format ?: find_in_list(getenv("TRACE_FORMAT_SEARCH_PATH"), true, type);
}

static pk_error *append_text(struct subject *subject, const struct wpp_format *format,
                             const struct wpp_header *header, struct buffer *out)
{
    struct event_type type = subject->type;
    const struct wpp_schema *schema;
    const struct message *message;
    TRY(wpp_schema_create(format, type.pointer_size, false, &subject->arena, &schema));
    type.provider = &schema->provider;
    type.schema = schema->provider.events;
    AUTO_BUFFER struct buffer payload = {0};
    wpp_schema_payload(schema, header, subject->payload, &payload);
    TRY(buffer_check(&payload));
    TRY(message_of_type(&type, &subject->arena, &message));
    TRY(decode_event(&(struct event){.type = &type, .payload = buffer_bytes(&payload)},
                     &subject->decoded));
    if (message)
        message_append(out, message, &subject->decoded);
    return buffer_check(out);
}

static SYSTEMTIME system_time_of(uint64_t ticks, ULONG context_count, const TDH_CONTEXT *contexts)
{
    SYSTEMTIME time = {0};
    FileTimeToSystemTime(&(FILETIME){(DWORD)ticks, (DWORD)(ticks >> 32)}, &time);
    for (size_t i = 0; i < context_count; i++) {
        if (contexts[i].ParameterType == TDH_CONTEXT_WPP_GMT && contexts[i].ParameterValue)
            return time;
    }
    SystemTimeToTzSpecificLocalTime(NULL, &time, &time);
    return time;
}

ULONG subject_format_message(struct subject *subject, const EVENT_RECORD *record,
                             ULONG context_count, const TDH_CONTEXT *contexts)
{
    const struct wpp_format *format = find_format(&subject->type, context_count, contexts);
    if (!format)
        return ERROR_SUCCESS;
    const EVENT_HEADER *given = &record->EventHeader;
    struct wpp_header header = {(uint64_t)given->TimeStamp.QuadPart, given->ThreadId,
                                given->ProcessId, record->BufferContext.ProcessorIndex};
    AUTO_BUFFER struct buffer text = {0}, payload = {0};
    TRY_RESULT(result_of(append_text(subject, format, &header, &text), ERROR_NOT_FOUND));
    const char *const texts[] = {format->module,       format->name,        format->flags,
                                 format->level,        format->function,    format->component,
                                 format->subcomponent, buffer_string(&text)};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        wide_append_string(&payload, texts[i]);
    const uint32_t numbers[] = {header.tid, header.pid, header.cpu};
    SYSTEMTIME time = system_time_of(header.filetime, context_count, contexts);
    buffer_append(&payload, numbers, sizeof numbers);
    buffer_append(&payload, &header.filetime, sizeof header.filetime);
    buffer_append(&payload, &time, sizeof time);
    buffer_append(&payload, &format->guid, sizeof format->guid);
    subject->payload =
        bytes_of(arena_copy(&subject->arena, payload.data, payload.size), payload.size);
    subject->type.provider = NULL;
    subject->type.provider_name = format->module;
    subject->type.schema = &message_event;
    subject->type.wchar_size = sizeof(WCHAR);
    return payload.failed || !subject->payload.data ? ERROR_NOT_ENOUGH_MEMORY : ERROR_SUCCESS;
}
