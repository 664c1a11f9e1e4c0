/* TRACE_LOGFILE_HEADER, whose two pointers make its layout differ by writer. */
#include "trace/etl/log_header.h"

#include "base/timestamp.h"
#include "base/utf8.h"
#include "trace/etl/classes.h"

#include <inttypes.h>

enum {
    TIME_ZONE_SIZE = 176,
    FILETIME_HZ = 10000000,
    MOST_PROPERTIES = 16,
};

enum {
    CLOCK_SYSTEM_TIME = 2,
    CLOCK_CYCLES = 3
};

/* Before the pointers and the time zone. */
struct head {
    uint32_t buffer_size;
    uint8_t version[4];
    uint32_t build, processors;
    uint64_t end_time;
    uint32_t timer_resolution, largest_file, mode, buffers_written;
    uint32_t start_buffers, pointer_size, events_lost, cpu_mhz;
};

/* After them, and before the two names. */
struct tail {
    uint64_t boot_time, counter_frequency, start_time;
    uint32_t clock, buffers_lost;
};

static pk_error *take_name(struct bytes *rest, struct arena *arena, const char **out)
{
    AUTO_BUFFER struct buffer text = {0};
    struct bytes name = wide_string_at(*rest, 0);
    utf8_append_wide(&text, name, 2);
    size_t taken = MIN(name.size + 2, rest->size);
    *rest = bytes_of(rest->data + taken, rest->size - taken);
    TRY_ALLOC(*out = arena_strdup(arena, buffer_string(&text)));
    return buffer_check(&text);
}

static void set_clock(struct etl_file *file, uint64_t counter_frequency)
{
    struct windows_log *log = &file->log;
    int64_t start = 0;
    if (!filetime_to_time(log->start_time, &start))
        etl_file_warn(file, 0, "the start time is impossible, so times count from 1970");
    log->frequency = log->clock == CLOCK_SYSTEM_TIME ? FILETIME_HZ
                     : log->clock == CLOCK_CYCLES    ? log->cpu_mhz * UINT64_C(1000000)
                                                     : counter_frequency;
    if (!log->frequency) {
        etl_file_warn(file, 0, "the clock has no frequency, so the usual 10 MHz is assumed");
        log->frequency = FILETIME_HZ;
    }
    etl_clock_init(&file->clock, log->raw_start, start, log->frequency);
}

pk_error *log_header_read(struct etl_file *file, const struct record *record, bool *found)
{
    struct bytes payload = record->payload;
    struct head head;
    struct tail tail;
    size_t pointer_size = record->identity.pointer_size;
    size_t tail_at = sizeof head + 2 * pointer_size + TIME_ZONE_SIZE;
    *found = record->identity.form == EVENT_FORM_CLASSIC && !record->identity.descriptor.opcode &&
             guid_equal(&record->identity.guid, kernel_group_guid(0)) &&
             payload.size >= tail_at + sizeof tail;
    if (!*found)
        return NULL;
    memcpy(&head, payload.data, sizeof head);
    memcpy(&tail, payload.data + tail_at, sizeof tail);

    struct arena *arena = &file->context->catalog.arena;
    struct windows_log *log = &file->log;
    *log = (struct windows_log){
        .header = bytes_of(arena_copy(arena, payload.data, payload.size), payload.size),
        .build = head.build,
        .processors = head.processors,
        .pointer_size = (uint32_t)pointer_size,
        .cpu_mhz = head.cpu_mhz,
        .mode = head.mode,
        .buffer_size = head.buffer_size,
        .buffers_written = head.buffers_written,
        .events_lost = head.events_lost,
        .buffers_lost = tail.buffers_lost,
        .clock = tail.clock,
        .raw_start = record->header.raw_time,
        .boot_time = tail.boot_time,
        .start_time = tail.start_time,
        .end_time = head.end_time,
    };
    memcpy(log->version, head.version, sizeof log->version);
    TRY_ALLOC(log->header.data);
    struct bytes names = {payload.data + tail_at + sizeof tail,
                          payload.size - tail_at - sizeof tail};
    TRY(take_name(&names, arena, &log->session_name));
    TRY(take_name(&names, arena, &log->file_name));
    file->counter_frequency = tail.counter_frequency;
    file->timer_resolution_ns = head.timer_resolution * (uint64_t)(NS_PER_SECOND / FILETIME_HZ);
    set_clock(file, tail.counter_frequency);
    return NULL;
}

void log_header_guess(struct etl_file *file, int64_t raw_time)
{
    int64_t start = 0;
    bool is_system_time = filetime_to_time((uint64_t)raw_time, &start);
    file->log = (struct windows_log){
        .session_name = "",
        .file_name = "",
        .clock = is_system_time ? CLOCK_SYSTEM_TIME : 1,
        .frequency = FILETIME_HZ,
        .raw_start = raw_time,
    };
    etl_clock_init(&file->clock, raw_time, start, FILETIME_HZ);
    etl_file_warn(file, 0, "the log's header is lost%s",
                  is_system_time ? "" : ", so times count from 1970, at the usual 10 MHz");
}

struct properties {
    struct trace_property *items;
    size_t count;
    bool failed;
};

static void add(struct properties *properties, const char *key, const char *value)
{
    properties->items[properties->count++] = (struct trace_property){key, value};
    properties->failed |= !value;
}

static const char *describe_mode(const struct windows_log *log, struct arena *arena)
{
    static const struct {
        uint32_t bit;
        const char *name;
    } modes[] = {
        {0x1, ", sequential"},
        {LOG_MODE_CIRCULAR, ", circular"},
        {0x4, ", appended"},
        {0x8, ", one of a series"},
        {0x100, ", real-time"},
        {0x400, ", in memory"},
        {0x800, ", private"},
        {LOG_MODE_MERGED, ", merged"},
        {0x2000000, ", system logger"},
        {0x4000000, ", compressed"},
    };
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "0x%" PRIx32, log->mode);
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        buffer_append_string(&text, log->mode & modes[i].bit ? modes[i].name : "");
    buffer_append_string(&text, log->end_time ? "" : ", never closed");
    const char *kept = arena_strdup(arena, buffer_string(&text));
    return text.failed ? NULL : kept;
}

static void add_facts(struct properties *out, const struct windows_log *log, struct arena *arena)
{
    const char *clock = log->clock == CLOCK_SYSTEM_TIME ? "system time"
                        : log->clock == CLOCK_CYCLES    ? "processor cycles"
                                                        : "performance counter";
    add(out, "session", log->session_name);
    add(out, "windows",
        arena_printf(arena, "%u.%u, %u-bit", log->version[0], log->version[1],
                     8 * log->pointer_size));
    add(out, "build", arena_printf(arena, "%u", log->build));
    add(out, "processors", arena_printf(arena, "%u", log->processors));
    add(out, "cpu_mhz", arena_printf(arena, "%u", log->cpu_mhz));
    add(out, "clock", arena_printf(arena, "%s, %" PRIu64 " Hz", clock, log->frequency));
    int64_t boot;
    char text[TIMESTAMP_TEXT_SIZE];
    if (filetime_to_time(log->boot_time, &boot))
        add(out, "boot", arena_strdup(arena, timestamp_format(boot, text)));
    add(out, "mode", describe_mode(log, arena));
    add(out, "written_to", log->file_name);
}

pk_error *log_header_summarize(struct etl_file *file, const char *computer,
                               uint64_t buffers_after_losses)
{
    struct arena *arena = &file->context->catalog.arena;
    struct trace_summary *summary = file->summary;
    const struct windows_log *log = &file->log;
    struct properties properties = {ARENA_NEW(arena, struct trace_property, MOST_PROPERTIES)};
    struct trace_loss *loss = ARENA_NEW(arena, struct trace_loss, 1);
    TRY_ALLOC(properties.items && loss);
    if (computer)
        add(&properties, "host", computer);
    if (log->header.size)
        add_facts(&properties, log, arena);
    if (log->buffers_lost)
        add(&properties, "buffers_lost", arena_printf(arena, "%u", log->buffers_lost));
    if (buffers_after_losses)
        add(&properties, "loss_marks", arena_printf(arena, "%" PRIu64, buffers_after_losses));
    TRY_ALLOC(!properties.failed);
    summary->properties = properties.items;
    summary->property_count = properties.count;

    *loss = (struct trace_loss){log->events_lost, summary->start, summary->end,
                                .cause = LOSS_BUFFER_FULL};
    summary->losses = loss;
    summary->loss_count = log->events_lost > 0;
    summary->lost = log->events_lost;
    return NULL;
}
