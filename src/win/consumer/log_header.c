/* Converts the header of an .etl file, or makes one up from a trace's summary. */
#include "win/consumer/log_header.h"

#include "base/timestamp.h"
#include "base/utf8.h"
#include "trace/etl/layouts.h"
#include "win/common/text.h"
#include "win/consumer/trace.h"

/* A stored header is a head, two pointers, a time zone and a tail. */
enum {
    HEAD_SIZE = offsetof(TRACE_LOGFILE_HEADER, LoggerName),
    TAIL_SIZE = sizeof(TRACE_LOGFILE_HEADER) - offsetof(TRACE_LOGFILE_HEADER, BootTime),
    ZONE_NAME_LENGTH = 32,
    ZONE_RULE_SIZE = sizeof(SYSTEMTIME) + sizeof(LONG),
    STORED_ZONE_SIZE = 176,
    ZONE_SIZE = sizeof(TIME_ZONE_INFORMATION) + 4, /* with the padding after it */
    MOST_NAME_BYTES = 8192,                        /* of each name, as stored */
};

pk_error *log_header_schema(struct arena *arena, const struct schema_event **out)
{
    _Static_assert(ZONE_SIZE == 4 + 300, "the length of TimeZoneInformation");
    struct schema_event *schema;
    TRY(layout_schema(
        "EventTrace/Header",
        "u32 BufferSize, u32 Version, u32 ProviderVersion, u32 NumberOfProcessors, u64 EndTime, "
        "u32 TimerResolution, u32 MaxFileSize, x32 LogFileMode, u32 BuffersWritten, "
        "u32 StartBuffers, u32 PointerSize, u32 EventsLost, u32 CPUSpeed, ptr LoggerName, "
        "ptr LogFileName, i32 TimeZoneBias, bytes[300] TimeZoneInformation, u64 BootTime, "
        "u64 PerfFreq, u64 StartTime, x32 ReservedFlags, u32 BuffersLost, "
        "wstr SessionNameString, wstr LogFileNameString",
        arena, &schema));
    *out = schema;
    return NULL;
}

static void widen_zone(const uint8_t *at, struct buffer *out)
{
    buffer_append(out, at, sizeof(LONG));
    at += sizeof(LONG);
    for (int i = 0; i < 2; i++) {
        for (int j = 0; j < ZONE_NAME_LENGTH; j++, at += 2)
            buffer_append(out, &(WCHAR){load_u16(at)}, sizeof(WCHAR));
        buffer_append(out, at, ZONE_RULE_SIZE);
        at += ZONE_RULE_SIZE;
    }
    append_zeros(out, ZONE_SIZE - sizeof(TIME_ZONE_INFORMATION));
}

bool log_header_widen(struct bytes stored, size_t pointer_size, struct buffer *out)
{
    size_t zone = HEAD_SIZE + 2 * pointer_size, at = zone + STORED_ZONE_SIZE + TAIL_SIZE;
    if (stored.size < at)
        return false;
    size_t start = out->size;
    buffer_append(out, stored.data, zone);
    if (!out->failed)
        store_u32(out->data + start + offsetof(TRACE_LOGFILE_HEADER, PointerSize),
                  (uint32_t)pointer_size);
    widen_zone(stored.data + zone, out);
    buffer_append(out, stored.data + zone + STORED_ZONE_SIZE, TAIL_SIZE);
    for (int i = 0; i < 2; i++) {
        struct bytes name = wide_string_at(stored, at);
        at += name.size + 2;
        wide_append(out, bytes_of(name.data, MIN(name.size, MOST_NAME_BYTES)), 2);
        wide_append_string(out, "");
    }
    return true;
}

static void append_name(struct buffer *out, const char *name)
{
    wide_append(out, bytes_of(name, strnlen(name, MOST_NAME_BYTES / 2)), 1);
    wide_append_string(out, "");
}

static ULONG buffer_count(const struct reader *reader)
{
    uint64_t events = 0;
    for (size_t i = 0; i < reader_trace_count(reader); i++)
        events += reader_trace(reader, i)->events;
    return (ULONG)MIN(1 + (events + EVENTS_PER_BUFFER - 1) / EVENTS_PER_BUFFER, UINT32_MAX);
}

ULONG log_header_make(const struct reader *reader, const char *session, struct buffer *out)
{
    const struct trace_summary *summary = reader_trace(reader, 0);
    const struct windows_log *log = summary->windows;
    buffer_clear(out);
    if (log && log_header_widen(log->header, log->pointer_size, out))
        return out->failed ? ERROR_NOT_ENOUGH_MEMORY : ERROR_SUCCESS;

    struct reader_totals totals = reader_totals(reader);
    ULONG processors = (ULONG)strtoul(trace_property(summary, "processors"), NULL, 10);
    TRACE_LOGFILE_HEADER header;
    memset(&header, 0, sizeof header);
    header.BufferSize = 64 << 10;
    header.VersionDetail.MajorVersion = 10;
    header.NumberOfProcessors = MAX(processors, 1);
    header.TimerResolution = 1;
    header.LogFileMode = session ? EVENT_TRACE_REAL_TIME_MODE : EVENT_TRACE_FILE_MODE_SEQUENTIAL;
    header.BuffersWritten = session ? 0 : buffer_count(reader);
    header.StartBuffers = 1;
    header.PointerSize = sizeof(void *);
    header.EventsLost = (ULONG)MIN(totals.lost + totals.unreadable, UINT32_MAX);
    header.BuffersLost = totals.damaged;
    header.PerfFreq.QuadPart = log ? (LONGLONG)log->frequency : NS_PER_SECOND;
    header.StartTime.QuadPart = filetime_of(totals.start);
    header.EndTime.QuadPart = session ? 0 : filetime_of(totals.end);
    header.ReservedFlags = log ? log->clock : 1;
    buffer_append(out, &header, sizeof header);
    append_name(out, session ? session : trace_property(summary, "session"));
    append_name(out, session ? "" : summary->path);
    return out->failed ? ERROR_NOT_ENOUGH_MEMORY : ERROR_SUCCESS;
}

void log_header_view(struct bytes data, TRACE_LOGFILE_HEADER *out)
{
    memcpy(out, data.data, HEAD_SIZE);
    const uint8_t *zone = data.data + HEAD_SIZE + 2 * (size_t)out->PointerSize;
    memcpy((uint8_t *)out + offsetof(TRACE_LOGFILE_HEADER, TimeZone), zone, ZONE_SIZE + TAIL_SIZE);
    out->LoggerName = (LPWSTR)(zone + ZONE_SIZE + TAIL_SIZE);
    out->LogFileName = out->LoggerName + wcslen(out->LoggerName) + 1;
}
