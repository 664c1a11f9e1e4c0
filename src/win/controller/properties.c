/* Each mode is honoured, makes no difference here, or is refused. */
#include "win/controller/properties.h"

#include "base/timestamp.h"
#include "win/common/text.h"

#include <strings.h>

#define FILE_MODES                                                       \
    (EVENT_TRACE_FILE_MODE_SEQUENTIAL | EVENT_TRACE_FILE_MODE_CIRCULAR | \
     EVENT_TRACE_FILE_MODE_APPEND | EVENT_TRACE_FILE_MODE_NEWFILE | EVENT_TRACE_BUFFERING_MODE)

/* Every session behaves as these ask, or they are about things that Linux does not have. */
#define HARMLESS_MODES                                                               \
    (EVENT_TRACE_SECURE_MODE | EVENT_TRACE_USE_PAGED_MEMORY |                        \
     EVENT_TRACE_NO_PER_PROCESSOR_BUFFERING | EVENT_TRACE_INDEPENDENT_SESSION_MODE | \
     EVENT_TRACE_COMPRESSED_MODE | EVENT_TRACE_STOP_ON_HYBRID_SHUTDOWN |             \
     EVENT_TRACE_PERSIST_ON_HYBRID_SHUTDOWN | EVENT_TRACE_USE_GLOBAL_SEQUENCE |      \
     EVENT_TRACE_USE_LOCAL_SEQUENCE)

#define KNOWN_MODES                                                                               \
    ((FILE_MODES & ~EVENT_TRACE_FILE_MODE_APPEND) | HARMLESS_MODES | EVENT_TRACE_REAL_TIME_MODE | \
     EVENT_TRACE_USE_KBYTES_FOR_SIZE | EVENT_TRACE_SYSTEM_LOGGER_MODE)

/* What a session keeps for its controller. */
enum {
    KEPT_MARK,
    KEPT_MODE,
    KEPT_BUFFER_SIZE,
    KEPT_MINIMUM_BUFFERS,
    KEPT_MAXIMUM_BUFFERS,
    KEPT_FLUSH_TIMER,
    KEPT_CLOCK,
    KEPT_ENABLE_FLAGS,
    MARK = 0x45545731,
};

enum {
    DEFAULT_BUFFER_KB = 64,
    LARGEST_BUFFER_KB = 16384,
    LEAST_MEMORY = 1 << 20,
};

ULONG properties_check(struct properties properties)
{
    const EVENT_TRACE_PROPERTIES *fields = properties.fields;
    if (!fields)
        return ERROR_INVALID_PARAMETER;
    if (fields->Wnode.BufferSize < sizeof *fields)
        return ERROR_BAD_LENGTH;
    const ULONG offsets[] = {fields->LoggerNameOffset, fields->LogFileNameOffset};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        if (offsets[i] && (offsets[i] < sizeof *fields || offsets[i] > fields->Wnode.BufferSize))
            return ERROR_INVALID_PARAMETER;
    }
    return ERROR_SUCCESS;
}

/* A string may run up to the other string, or to the end. */
static size_t room_at(const EVENT_TRACE_PROPERTIES *fields, ULONG offset)
{
    ULONG later = MAX(fields->LoggerNameOffset, fields->LogFileNameOffset);
    return (later > offset ? later : fields->Wnode.BufferSize) - offset;
}

static const char *read_path(struct properties properties, struct buffer *text)
{
    ULONG offset = properties.fields->LogFileNameOffset;
    return caller_text(text, (const char *)properties.fields + offset,
                       offset ? room_at(properties.fields, offset) : 0, properties.is_wide);
}

static ULONG choose_storage(ULONG mode, struct session_settings *out)
{
    ULONG file_mode = mode & FILE_MODES;
    if (file_mode & (EVENT_TRACE_FILE_MODE_NEWFILE | EVENT_TRACE_FILE_MODE_APPEND))
        file_mode &= ~EVENT_TRACE_FILE_MODE_SEQUENTIAL;
    bool is_memory = file_mode == EVENT_TRACE_BUFFERING_MODE;
    bool needs_limit = file_mode & (EVENT_TRACE_FILE_MODE_CIRCULAR | EVENT_TRACE_FILE_MODE_NEWFILE);
    if (file_mode & (file_mode - 1) || (needs_limit && !out->size_limit) ||
        (is_memory && out->is_realtime))
        return ERROR_INVALID_PARAMETER;
    if (mode & ~KNOWN_MODES)
        return ERROR_NOT_SUPPORTED;
    if (!*out->path && !is_memory && !out->is_realtime)
        return ERROR_BAD_PATHNAME;
    if (file_mode == EVENT_TRACE_FILE_MODE_NEWFILE && !strstr(out->path, "%d"))
        return ERROR_INVALID_PARAMETER;
    out->storage = is_memory                                     ? STORAGE_MEMORY
                   : !*out->path                                 ? STORAGE_NONE
                   : file_mode == EVENT_TRACE_FILE_MODE_CIRCULAR ? STORAGE_CIRCULAR
                   : file_mode == EVENT_TRACE_FILE_MODE_NEWFILE  ? STORAGE_NEW_FILE
                                                                 : STORAGE_FILE;
    if (out->storage == STORAGE_NONE || is_memory)
        out->size_limit = 0;
    return ERROR_SUCCESS;
}

/* Windows may raise the number of buffers too. Only a session in memory takes it as a limit. */
static void choose_buffers(const EVENT_TRACE_PROPERTIES *fields, struct session_settings *out)
{
    ULONG each =
        fields->BufferSize ? MIN(fields->BufferSize, LARGEST_BUFFER_KB) : DEFAULT_BUFFER_KB;
    uint64_t size = (uint64_t)each * MAX(fields->MinimumBuffers, fields->MaximumBuffers) << 10;
    if (size && (out->storage == STORAGE_MEMORY || size > SESSION_DEFAULT_BUFFER))
        out->buffer_size = MAX(size, LEAST_MEMORY);
    out->kept[KEPT_BUFFER_SIZE] = each;
    out->kept[KEPT_MINIMUM_BUFFERS] = fields->MinimumBuffers;
    out->kept[KEPT_MAXIMUM_BUFFERS] = fields->MaximumBuffers;
}

bool settings_are_of_kernel(const struct session_settings *settings)
{
    return settings->kept[KEPT_MARK] == MARK &&
           (settings->kept[KEPT_MODE] & EVENT_TRACE_SYSTEM_LOGGER_MODE ||
            strcasecmp(settings->name, KERNEL_LOGGER_NAMEA) == 0);
}

ULONG settings_enable_flags(const struct session_settings *settings)
{
    return settings_are_of_kernel(settings) ? settings->kept[KEPT_ENABLE_FLAGS] : 0;
}

static bool has_filters(const EVENT_TRACE_PROPERTIES *fields)
{
    return fields->Wnode.Flags & WNODE_FLAG_VERSIONED_PROPERTIES &&
           fields->Wnode.BufferSize >= sizeof(EVENT_TRACE_PROPERTIES_V2) &&
           ((const EVENT_TRACE_PROPERTIES_V2 *)fields)->FilterDescCount;
}

ULONG properties_read(struct properties properties, struct session_settings *out)
{
    const EVENT_TRACE_PROPERTIES *fields = properties.fields;
    AUTO_BUFFER struct buffer text = {0};
    const char *path = read_path(properties, &text);
    if (text.failed || text.size >= sizeof out->path)
        return text.failed ? ERROR_NOT_ENOUGH_MEMORY : ERROR_BAD_PATHNAME;
    memcpy(out->path, path, text.size + 1);
    memcpy(&out->guid, &fields->Wnode.Guid, sizeof out->guid);
    ULONG mode = fields->LogFileMode;
    out->is_realtime = !!(mode & EVENT_TRACE_REAL_TIME_MODE);
    out->on_full = PK_ON_FULL_DROP;
    out->size_limit = (uint64_t)fields->MaximumFileSize
                      << (mode & EVENT_TRACE_USE_KBYTES_FOR_SIZE ? 10 : 20);
    TRY_RESULT(choose_storage(mode, out));
    if (has_filters(fields))
        return ERROR_NOT_SUPPORTED;
    choose_buffers(fields, out);
    out->kept[KEPT_MARK] = MARK;
    out->kept[KEPT_MODE] = mode;
    out->kept[KEPT_FLUSH_TIMER] = fields->FlushTimer;
    out->kept[KEPT_CLOCK] = fields->Wnode.ClientContext;
    out->kept[KEPT_ENABLE_FLAGS] = fields->EnableFlags;
    return ERROR_SUCCESS;
}

/* Whether the caller's path, which may be relative, names the session's file. */
static bool names_the_file(struct properties properties, const struct session_settings *settings)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *path = read_path(properties, &text);
    if (strncmp(path, "./", 2) == 0)
        path += 2;
    size_t length = strlen(path), whole = strlen(settings->path);
    return length && length <= whole && strcmp(settings->path + whole - length, path) == 0 &&
           (length == whole || settings->path[whole - length - 1] == '/');
}

/* Any FlushTimer is met already: sessions flush four times a second. */
ULONG properties_check_update(struct properties properties, const struct session_status *status)
{
    const EVENT_TRACE_PROPERTIES *fields = properties.fields;
    const struct session_settings *settings = &status->settings;
    AUTO_BUFFER struct buffer text = {0};
    uint64_t each = settings->kept[KEPT_MARK] == MARK ? settings->kept[KEPT_BUFFER_SIZE] * 1024ULL
                                                      : status->buffer_size;
    bool is_met =
        !(fields->LogFileMode & EVENT_TRACE_REAL_TIME_MODE) == !settings->is_realtime &&
        (!*read_path(properties, &text) || names_the_file(properties, settings)) &&
        (fields->MaximumBuffers == settings->kept[KEPT_MAXIMUM_BUFFERS] ||
         fields->MaximumBuffers * each <= (uint64_t)status->buffers * status->buffer_size);
    return is_met ? ERROR_SUCCESS : ERROR_NOT_SUPPORTED;
}

static ULONG write_string(struct properties properties, ULONG offset, const char *string)
{
    if (!offset)
        return ERROR_SUCCESS;
    AUTO_BUFFER struct buffer text = {0};
    caller_append_string(&text, string, properties.is_wide);
    if (text.failed)
        return ERROR_NOT_ENOUGH_MEMORY;
    if (text.size > room_at(properties.fields, offset))
        return *string ? ERROR_MORE_DATA : ERROR_SUCCESS;
    memcpy((char *)properties.fields + offset, text.data, text.size);
    return ERROR_SUCCESS;
}

ULONG properties_write_name(struct properties properties, const char *name)
{
    return write_string(properties, properties.fields->LoggerNameOffset, name);
}

static ULONG mode_of(const struct session_settings *settings)
{
    static const ULONG modes[] = {
        [STORAGE_NONE] = EVENT_TRACE_FILE_MODE_NONE,
        [STORAGE_FILE] = EVENT_TRACE_FILE_MODE_SEQUENTIAL,
        [STORAGE_CIRCULAR] = EVENT_TRACE_FILE_MODE_CIRCULAR,
        [STORAGE_NEW_FILE] = EVENT_TRACE_FILE_MODE_NEWFILE,
        [STORAGE_MEMORY] = EVENT_TRACE_BUFFERING_MODE,
    };
    if (settings->kept[KEPT_MARK] == MARK)
        return settings->kept[KEPT_MODE];
    return modes[settings->storage % COUNT_OF(modes)] |
           (settings->is_realtime ? EVENT_TRACE_REAL_TIME_MODE : 0) |
           (settings->size_limit % (1 << 20) ? EVENT_TRACE_USE_KBYTES_FOR_SIZE : 0);
}

static ULONG clamp(uint64_t count)
{
    return (ULONG)MIN(count, UINT32_MAX);
}

void properties_write_numbers(struct properties properties, const struct session_status *status)
{
    static const uint32_t nothing[COUNT_OF(status->settings.kept)];
    const struct session_settings *settings = &status->settings;
    const uint32_t *kept = settings->kept[KEPT_MARK] == MARK ? settings->kept : nothing;
    EVENT_TRACE_PROPERTIES *out = properties.fields;
    out->Wnode.HistoricalContext = status->serial;
    out->Wnode.TimeStamp.QuadPart = filetime_of(clock_now(CLOCK_REALTIME));
    memcpy(&out->Wnode.Guid, &settings->guid, sizeof out->Wnode.Guid);
    out->Wnode.ClientContext = MAX(kept[KEPT_CLOCK], 1);
    out->Wnode.Flags |= WNODE_FLAG_TRACED_GUID;
    out->LogFileMode = mode_of(settings);
    out->MaximumFileSize = clamp(settings->size_limit >>
                                 (out->LogFileMode & EVENT_TRACE_USE_KBYTES_FOR_SIZE ? 10 : 20));
    out->FlushTimer = kept[KEPT_FLUSH_TIMER];
    out->EnableFlags = settings_enable_flags(settings);

    /* The pool is counted in buffers of the size that the controller chose. */
    out->BufferSize =
        kept[KEPT_BUFFER_SIZE] ? kept[KEPT_BUFFER_SIZE] : MAX(status->buffer_size >> 10, 1);
    uint64_t each = (uint64_t)out->BufferSize << 10;
    out->NumberOfBuffers = clamp((uint64_t)status->buffers * status->buffer_size / each);
    out->FreeBuffers = clamp((uint64_t)status->free_buffers * status->buffer_size / each);
    out->MinimumBuffers =
        kept[KEPT_MINIMUM_BUFFERS] ? kept[KEPT_MINIMUM_BUFFERS] : out->NumberOfBuffers;
    out->MaximumBuffers = MAX(kept[KEPT_MAXIMUM_BUFFERS], out->NumberOfBuffers);
    out->EventsLost = clamp(status->lost);
    out->BuffersWritten = clamp(status->chunks_written);
    out->LogBuffersLost = *status->problem != 0;
    out->RealTimeBuffersLost = clamp(status->chunks_missed);
    out->LoggerThreadId = (HANDLE)(uintptr_t)status->pid;
}

ULONG properties_write(struct properties properties, const struct session_status *status)
{
    const EVENT_TRACE_PROPERTIES *fields = properties.fields;
    const struct session_settings *settings = &status->settings;
    properties_write_numbers(properties, status);
    ULONG result = ERROR_SUCCESS;
    if (fields->LogFileNameOffset != fields->LoggerNameOffset)
        result = write_string(properties, fields->LogFileNameOffset, settings->path);
    /* The struct that started the session has room for its relative path only. */
    if (result == ERROR_MORE_DATA && names_the_file(properties, settings))
        result = ERROR_SUCCESS;
    ULONG name_result = properties_write_name(properties, settings->name);
    return result ? result : name_result;
}
