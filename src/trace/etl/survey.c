/* Walks to the end of the file whatever its header says, and trusts no size that leads nowhere. */
#include "trace/etl/survey.h"

#include "trace/etl/log_header.h"

#include <inttypes.h>

/* Real buffers expand about five times. */
enum {
    WORK_FOR_FREE = 256 << 20,
    WORK_PER_FILE_BYTE = 256,
};

struct survey {
    struct etl_trace *trace;
    struct etl_file *file;
    struct buffer content;
    uint64_t work; /* bytes read and expanded */
    uint64_t buffers;
    uint64_t buffers_after_losses;
    bool has_clock;
    int64_t time; /* of the last record met; this and the next two are raw */
    int64_t earliest;
    int64_t latest;
    struct buffer_entry header_entry; /* held back until `earliest` is known */
};

static void survey_deinit(struct survey *survey)
{
    buffer_deinit(&survey->content);
}

static pk_error *find_clock(struct survey *survey, struct buffer_entry *entry)
{
    struct record_walk walk = {buffer_bytes(&survey->content), INT64_MIN, INT64_MAX};
    if (!record_walk_next(&walk))
        return NULL;
    struct record record;
    record_read(walk.content.data + walk.start, walk.time, &record);
    TRY(log_header_read(survey->file, &record, &entry->has_log_header));
    if (!entry->has_log_header)
        log_header_guess(survey->file, walk.time);
    survey->has_clock = true;
    survey->time = survey->earliest = survey->latest = walk.time;
    return NULL;
}

static void warn_of_record(struct survey *survey, const struct buffer_entry *entry, size_t at,
                           const char *damage)
{
    if (entry->header.flags & BUFFER_COMPRESSED)
        etl_file_warn(survey->file, entry->order.rank, "at byte %zu of the expanded buffer, %s",
                      BUFFER_HEADER_SIZE + at, damage);
    else
        etl_file_warn(survey->file, entry->order.rank + BUFFER_HEADER_SIZE + at,
                      "%s (in the buffer at offset %" PRIu64 ")", damage, entry->order.rank);
}

static pk_error *survey_record(struct etl_trace *trace, struct buffer_entry *entry,
                               const struct record *record)
{
    const struct etl_layout *layout;
    TRY(layouts_find(&trace->kinds.layouts, &record->identity, &layout));
    enum role role = layout ? layout->role : ROLE_NONE;
    /* Most records of a profile are these, and tell the survey nothing. */
    if (role == ROLE_SAMPLE && !record->stack.pointer_size)
        return NULL;
    entry->has_runtime_events |= layout && layout->class->use == CLASS_RUNTIME;
    if (role_only_derives(role)) {
        derived_survey(&trace->derived, layout);
    } else if (role) {
        entry->changes_machine |=
            role_changes_machine(layout->role) || role_changes_processors(layout->role);
        entry->describes_code |= role_describes_code(layout->role);
        if (layout->role == ROLE_INTERVAL)
            processors_survey(&trace->processors, record);
        entry->names_files |= role_names_file(layout->role);
        entry->has_compact_switches |= layout->role == ROLE_COMPACT_SWITCHES;
        if (layout->role == ROLE_COMPACT_SWITCHES)
            compact_switches_survey(&trace->switches, record);
        trace->managed_stacks.has_any |= layout->role == ROLE_MANAGED_STACK;
        derived_survey(&trace->derived, layout);
        TRY(machine_survey(&trace->machine, layout, record));
    }
    if (kinds_may_learn(record, role))
        TRY(kinds_learn(&trace->kinds, &trace->file, entry->order.rank, record, layout));
    return record_has_stack(record, role)
               ? stacks_survey(&trace->stacks, layout, record, entry->header.cpu)
               : NULL;
}

/* `is_partial` means that the content is known to end too soon, and that this has been told. */
static pk_error *survey_content(struct survey *survey, uint64_t offset,
                                const struct buffer_header *header, bool is_partial)
{
    struct buffer_entry entry = {{INT64_MAX, offset}, INT64_MIN, .header = *header};
    if (!survey->has_clock)
        TRY(find_clock(survey, &entry));
    entry.time_before = survey->time;
    struct record_walk walk = buffer_walk(survey->file, &entry, buffer_bytes(&survey->content));
    while (record_walk_next(&walk)) {
        struct record record;
        record_read(walk.content.data + walk.start, walk.time, &record);
        entry.order.key = MIN(entry.order.key, walk.time);
        entry.last_time = MAX(entry.last_time, walk.time);
        if (UNLIKELY(record.has_broken_items))
            warn_of_record(survey, &entry, walk.start, "a record's extended data is broken");
        TRY(survey_record(survey->trace, &entry, &record));
    }
    if (walk.damage && !is_partial)
        warn_of_record(survey, &entry, walk.damage_at, walk.damage);
    survey->buffers++;
    survey->buffers_after_losses += !!(header->flags & (BUFFER_EVENTS_LOST | BUFFER_BUFFERS_LOST));
    if (entry.last_time < entry.order.key)
        return NULL;
    TRY_ALLOC(!entry.describes_code || ARRAY_PUSH(&survey->trace->code.buffers, entry));
    TRY_ALLOC(!entry.names_files || ARRAY_PUSH(&survey->trace->derived.names.buffers, entry));
    TRY_ALLOC(!entry.has_runtime_events ||
              ARRAY_PUSH(&survey->trace->managed_stacks.buffers, entry));
    TRY_ALLOC(!entry.has_compact_switches || ARRAY_PUSH(&survey->trace->switches.buffers, entry));
    survey->time = walk.time;
    survey->earliest = MIN(survey->earliest, entry.order.key);
    survey->latest = MAX(survey->latest, entry.last_time);
    if (!entry.has_log_header)
        return order_add(&survey->trace->order, &entry);
    survey->header_entry = entry;
    return NULL;
}

/* Whether the stored size leads to another buffer, or to the end, without passing over one. */
static pk_error *is_size_sound(const struct etl_file *file, uint64_t offset,
                               const struct buffer_header *header, bool *out)
{
    struct buffer_header next;
    uint32_t usual = file->usual_size;
    *out = false;
    if (!header->is_possible ||
        (!(header->flags & BUFFER_COMPRESSED) && header->filled > header->stored))
        return NULL;
    if (header->stored > usual && usual >= BUFFER_HEADER_SIZE) {
        TRY(etl_file_header(file, offset + usual, &next));
        if (next.is_likely)
            return NULL;
    }
    TRY(etl_file_header(file, offset + header->stored, &next));
    bool is_usual = header->stored == usual && !(header->flags & BUFFER_COMPRESSED);
    *out = offset + header->stored == file->input.size ||
           (is_usual && offset + usual < file->input.size) ||
           (next.is_likely && (next.flags & BUFFER_COMPRESSED || !usual || next.stored == usual)) ||
           (next.is_possible && next.stored == header->stored);
    return NULL;
}

static pk_error *load(struct survey *survey, uint64_t offset, const struct buffer_header *header,
                      size_t *used)
{
    TRY(etl_file_load(survey->file, offset, header, &survey->content, used));
    survey->work +=
        survey->content.size + (header->flags & BUFFER_COMPRESSED ? survey->file->stored.size : 0);
    return NULL;
}

static bool is_whole(const struct survey *survey, const struct buffer_header *header)
{
    return BUFFER_HEADER_SIZE + survey->content.size == header->filled;
}

static pk_error *survey_sound(struct survey *survey, uint64_t offset,
                              const struct buffer_header *header)
{
    bool is_partial = !is_whole(survey, header);
    if (is_partial)
        etl_file_warn(survey->file, offset,
                      "the compressed buffer is damaged after %zu of its %u bytes",
                      BUFFER_HEADER_SIZE + survey->content.size, header->filled);
    return survey_content(survey, offset, header, is_partial);
}

/* Its size may be false, or what follows it damaged. `found` is the next likely buffer. */
static pk_error *survey_doubtful(struct survey *survey, uint64_t offset,
                                 struct buffer_header header, uint64_t found, uint64_t *next)
{
    struct etl_file *file = survey->file;
    uint32_t claimed = header.stored;
    size_t used;
    header.stored = (uint32_t)MIN(found - offset, LARGEST_BUFFER);
    TRY(load(survey, offset, &header, &used));
    bool is_partial = !is_whole(survey, &header);
    TRY(survey_content(survey, offset, &header, is_partial));
    bool is_usual = !(header.flags & BUFFER_COMPRESSED) && header.stored == file->usual_size;
    *next = found;
    if (offset + claimed > found && found == file->input.size && claimed <= LARGEST_BUFFER &&
        !is_usual)
        etl_file_warn(file, offset, "the file is cut short: this buffer has %u of its %u bytes",
                      header.stored, claimed);
    else if (offset + claimed > found || used > claimed || (is_usual && claimed != header.stored))
        etl_file_warn(file, offset, "the buffer's size of %u is false", claimed);
    else if (is_partial)
        etl_file_warn(file, offset, "the buffer is damaged after %zu of its %u bytes",
                      BUFFER_HEADER_SIZE + survey->content.size, header.filled);
    else
        *next = offset + claimed;
    return NULL;
}

static bool lacks_buffers(const struct survey *survey)
{
    const struct windows_log *log = &survey->file->log;
    return log->end_time && !(log->mode & LOG_MODE_CIRCULAR) &&
           survey->buffers < log->buffers_written;
}

/* Records may follow a header that is garbled. They need a clock to be told from noise. */
static pk_error *survey_gap(struct survey *survey, uint64_t offset, uint64_t end)
{
    struct etl_file *file = survey->file;
    bool is_blank;
    TRY(etl_file_is_blank(file, offset, end, &is_blank));
    /* A log may be given its room beforehand. */
    if (is_blank && end == file->input.size &&
        (!file->log.end_time || survey->buffers >= file->log.buffers_written))
        return NULL;
    etl_file_warn(file, offset, "no buffer starts here; %s %" PRIu64 " bytes are %s",
                  end == file->input.size ? "the last" : "the next", end - offset,
                  is_blank ? "blank" : "damaged");
    if (is_blank || end - offset <= BUFFER_HEADER_SIZE)
        return NULL;
    uint32_t size = (uint32_t)MIN(end - offset, LARGEST_BUFFER);
    struct buffer_header header = {size, size};
    size_t used;
    TRY(load(survey, offset, &header, &used));
    if (!record_is_likely(survey->content.data, survey->content.size))
        return NULL;
    return survey_content(survey, offset, &header, true);
}

static pk_error *survey_next(struct survey *survey, uint64_t *offset)
{
    struct etl_file *file = survey->file;
    uint64_t start = *offset, found;
    struct buffer_header header;
    bool is_sound;
    TRY(etl_file_header(file, start, &header));
    TRY(is_size_sound(file, start, &header, &is_sound));
    if (is_sound) {
        size_t used;
        TRY(load(survey, start, &header, &used));
        /* What is left over may be another buffer. */
        is_sound = !(header.flags & BUFFER_COMPRESSED) || header.stored - used < BUFFER_HEADER_SIZE;
    }
    if (is_sound) {
        *offset += header.stored;
        return survey_sound(survey, start, &header);
    }
    TRY(etl_file_search(file, start + (header.filled ? BUFFER_HEADER_SIZE : 1), file->input.size,
                        &found));
    if (header.filled)
        return survey_doubtful(survey, start, header, found, offset);
    *offset = found;
    return survey_gap(survey, start, found);
}

static pk_error *finish(struct survey *survey)
{
    struct etl_file *file = survey->file;
    struct trace_summary *summary = file->summary;
    if (lacks_buffers(survey) && !summary->damaged)
        etl_file_warn(file, file->input.size,
                      "the file is cut short: it has %" PRIu64 " of its %u buffers",
                      survey->buffers, file->log.buffers_written);
    machine_end_survey(&survey->trace->machine);
    if (!survey->has_clock) {
        log_header_guess(file, 0);
        return NULL;
    }
    if (survey->header_entry.has_log_header) {
        survey->header_entry.order.key = survey->earliest;
        TRY(order_add(&survey->trace->order, &survey->header_entry));
    }
    int64_t closed = INT64_MIN;
    filetime_to_time(file->log.end_time, &closed);
    summary->start = etl_clock_time(&file->clock, survey->earliest);
    summary->end = MAX(closed, etl_clock_time(&file->clock, survey->latest));
    return log_header_summarize(file, survey->trace->machine.computer,
                                survey->buffers_after_losses);
}

pk_error *etl_survey(struct etl_trace *trace)
{
    struct etl_file *file = &trace->file;
    CLEANUP(survey_deinit) struct survey survey = {trace, file};
    TRY(etl_file_find_usual_size(file));
    for (uint64_t offset = 0; offset < file->input.size;) {
        if (survey.work > WORK_FOR_FREE + WORK_PER_FILE_BYTE * file->input.size)
            return error_new(
                "%s: offset %" PRIu64
                ": its buffers expand to over %d times the file's size, which is the limit",
                file->input.path, offset, WORK_PER_FILE_BYTE);
        TRY(survey_next(&survey, &offset));
        struct watch *watch = file->context->watch;
        if (watch_is_due(watch))
            TRY(watch_tell(watch, WATCH_OPENING, (double)offset, (double)file->input.size));
    }
    buffer_deinit(&file->stored);
    return finish(&survey);
}
