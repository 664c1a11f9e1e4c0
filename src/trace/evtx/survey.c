/*
 * Headers are stale in a log that was not closed, so they are only hints, and every chunk is read.
 * But a chunk's unused end holds records of earlier chunks, which must not come again.
 */
#include "trace/evtx/survey.h"

#include "base/file.h"

#include <inttypes.h>
#include <zlib.h>

#define RECORD_MARK "**\0"

enum {
    LEAST_RECORD_SIZE = EVTX_RECORD_HEADER_SIZE + 4 + EVTX_RECORD_TRAILER_SIZE,
    CHECKED_SIZE = 120, /* of either header; a chunk's checksum also covers its tables */
    CHECKSUM_AT = 124,
    FLAG_NOT_CLOSED = 1,
    MOST_LISTED_GAPS = 10,
    LARGEST_GAP = 1 << 26, /* a larger one comes from a damaged number */
};

/* Record numbers, from `first` up to but not including `end`. */
struct run {
    uint64_t first;
    uint64_t end;
};

struct survey {
    struct evtx_file *file;
    struct sorter *records;
    struct sorter waiting;  /* to be tried once all templates are known */
    ARRAY(struct run) runs; /* of the records that can be read */
    struct run expected;
    uint32_t chunk_count; /* as the header has it, or 0 */
};

struct chunk_header {
    bool is_valid;
    bool has_sound_records;
    bool fails_checksum; /* a chunk that is cut short has neither */
    struct run numbers;
    uint32_t used; /* bytes, with this header */
};

/* Windows may be told to write no checksums, and then leaves them zero. */
static bool checksum_holds(const uint8_t *stored, uLong computed)
{
    return !load_u32(stored) || load_u32(stored) == computed;
}

static void expect(struct survey *survey, struct run numbers)
{
    if (numbers.first >= numbers.end)
        return;
    survey->expected.first = MIN(survey->expected.first, numbers.first);
    survey->expected.end = MAX(survey->expected.end, numbers.end);
}

/* Sets *start to the offset of the first chunk. */
static pk_error *read_file_header(struct survey *survey, uint64_t *start, bool *was_closed)
{
    const struct trace_file *input = &survey->file->input;
    uint8_t header[CHECKSUM_AT + 4] = {0};
    TRY(file_read_at(input->fd, input->path, 0, header, sizeof header, &(size_t){0}));
    *start = memcmp(header, EVTX_CHUNK_MAGIC, EVTX_MAGIC_SIZE) == 0 ? 0 : EVTX_HEADER_SIZE;
    *was_closed = true;
    if (input->size < *start) {
        evtx_file_warn(survey->file, "offset %" PRIu64 ": the log is cut short", input->size);
    } else if (memcmp(header, EVTX_FILE_MAGIC, EVTX_MAGIC_SIZE) != 0 ||
               !checksum_holds(header + CHECKSUM_AT, crc32(0, header, CHECKED_SIZE))) {
        evtx_file_warn(survey->file, "offset 0: the log's header is %s; its records do not need it",
                       *start ? "damaged" : "missing");
    } else {
        survey->expected.end = load_u64(header + 24);
        survey->chunk_count = load_u16(header + 42);
        *was_closed = !(load_u32(header + 120) & FLAG_NOT_CLOSED);
    }
    return NULL;
}

static struct chunk_header read_chunk_header(struct bytes chunk)
{
    enum {
        TABLES_AT = 128
    };
    const uint8_t *at = chunk.data;
    if (chunk.size < EVTX_CHUNK_HEADER_SIZE || memcmp(at, EVTX_CHUNK_MAGIC, EVTX_MAGIC_SIZE) != 0)
        return (struct chunk_header){0};
    uint32_t used = load_u32(at + 48);
    uLong sum =
        crc32(crc32(0, at, CHECKED_SIZE), at + TABLES_AT, EVTX_CHUNK_HEADER_SIZE - TABLES_AT);
    if (!checksum_holds(at + CHECKSUM_AT, sum) || used < EVTX_CHUNK_HEADER_SIZE ||
        used > EVTX_CHUNK_SIZE)
        return (struct chunk_header){0};
    struct chunk_header header = {
        true, false, false, {load_u64(at + 24), load_u64(at + 32) + 1}, used};
    if (used == EVTX_CHUNK_HEADER_SIZE)
        header.numbers.end = header.numbers.first;
    header.has_sound_records =
        used <= chunk.size && checksum_holds(at + 52, crc32(0, at + EVTX_CHUNK_HEADER_SIZE,
                                                            used - EVTX_CHUNK_HEADER_SIZE));
    header.fails_checksum = used <= chunk.size && !header.has_sound_records;
    return header;
}

/* Where bytes were put in or taken out, the next chunk starts inside this one's 64 KB. */
static size_t size_before_next_chunk(struct bytes chunk)
{
    const uint8_t *end = chunk.data + chunk.size;
    for (const uint8_t *at = chunk.data + 1;
         (at = memmem(at, (size_t)(end - at), EVTX_CHUNK_MAGIC, EVTX_MAGIC_SIZE)); at++) {
        if (end - at < EVTX_CHUNK_HEADER_SIZE ||
            read_chunk_header(bytes_of(at, EVTX_CHUNK_HEADER_SIZE)).is_valid)
            return (size_t)(at - chunk.data);
    }
    return chunk.size;
}

/* 0 if no whole record starts there. */
static uint32_t record_size_at(struct bytes chunk, size_t at)
{
    if (chunk.size - at < LEAST_RECORD_SIZE || memcmp(chunk.data + at, RECORD_MARK, 4) != 0)
        return 0;
    uint32_t size = load_u32(chunk.data + at + 4);
    bool is_whole = size >= LEAST_RECORD_SIZE && size <= chunk.size - at &&
                    load_u32(chunk.data + at + size - EVTX_RECORD_TRAILER_SIZE) == size;
    return is_whole ? size : 0;
}

static pk_error *list_record(struct survey *survey, const struct listed_record *record)
{
    struct trace_summary *summary = survey->file->summary;
    int64_t time = record->order.key;
    uint64_t number = record->order.rank;
    if (time && (!summary->start || time < summary->start))
        summary->start = time;
    summary->end = MAX(summary->end, time);
    if (survey->runs.count && survey->runs.items[survey->runs.count - 1].end == number)
        survey->runs.items[survey->runs.count - 1].end++;
    else
        TRY_ALLOC(ARRAY_PUSH(&survey->runs, (struct run){number, number + 1}));
    return sorter_add(survey->records, record);
}

static bool is_damage(const pk_error *error)
{
    return error && error->kind != ERROR_KIND_NO_MEMORY && !error->errnum;
}

/* A chunk that fails its checksum may have a wrong template, so its records wait for a better. */
static pk_error *try_record(struct survey *survey, struct record_place place, uint64_t number,
                            const struct chunk_header *header)
{
    struct listed_record record = {{.rank = number}, place};
    expect(survey, (struct run){number, number + 1});
    if (!header->fails_checksum) {
        pk_error *error = evtx_file_record(survey->file, place, &record.order.key);
        if (!is_damage(error)) {
            TRY(error);
            TRY(header->has_sound_records ? evtx_file_offer_templates(survey->file, place.chunk)
                                          : NULL);
            return list_record(survey, &record);
        }
        error_destroy(error);
    }
    record.order.key = (int64_t)place.chunk;
    return sorter_add(&survey->waiting, &record);
}

static pk_error *try_again(struct survey *survey, struct listed_record *record)
{
    static const enum record_reading readings[] = {READ_BORROWING, READ_ALONE, READ_BARE};
    pk_error *error = NULL;
    for (size_t i = 0; i < COUNT_OF(readings) && (!i || is_damage(error)); i++) {
        error_destroy(error);
        record->place.reading = readings[i];
        error = evtx_file_record(survey->file, record->place, &record->order.key);
    }
    if (error)
        return evtx_file_skip_record(survey->file, error);
    if (record->place.reading == READ_BARE)
        evtx_file_warn(survey->file,
                       "offset %" PRIu64 ": record %" PRIu64
                       " has lost its template, and so its names and fixed texts",
                       record->place.chunk + record->place.offset, record->order.rank);
    return list_record(survey, record);
}

static void warn_of_bytes(struct survey *survey, uint64_t chunk, size_t from, size_t to)
{
    evtx_file_warn(survey->file, "offset %" PRIu64 ": %zu bytes hold no whole record", chunk + from,
                   to - from);
}

/* Past what the header vouches for, a record counts only if its number continues the others. */
static pk_error *walk_records(struct survey *survey, uint64_t offset, struct bytes chunk,
                              const struct chunk_header *header)
{
    size_t end = EVTX_CHUNK_HEADER_SIZE; /* of the last record */
    uint64_t next = header->numbers.first;
    for (size_t at = end; at < chunk.size;) {
        uint32_t size = record_size_at(chunk, at);
        uint64_t number = size ? load_u64(chunk.data + at + 8) : 0;
        bool is_vouched = at < header->used,
             is_first = !header->is_valid && end == EVTX_CHUNK_HEADER_SIZE;
        bool continues = number - next <= (at - end) / LEAST_RECORD_SIZE;
        if (!size || !(is_vouched || is_first || continues)) {
            if (!is_vouched && header->has_sound_records)
                break;
            at++;
            continue;
        }
        if (is_vouched && (number < header->numbers.first || number >= header->numbers.end) &&
            !header->has_sound_records)
            number = next;
        if (at > end)
            warn_of_bytes(survey, offset, end, at);
        struct record_place place = {offset, (uint32_t)at, (uint16_t)size};
        TRY(try_record(survey, place, number, header));
        end = at += size;
        next = number + 1;
    }
    if (end < header->used && header->used <= chunk.size)
        warn_of_bytes(survey, offset, end, header->used);
    return NULL;
}

static bool is_blank(struct bytes chunk)
{
    return !chunk.data[0] && memcmp(chunk.data, chunk.data + 1, chunk.size - 1) == 0;
}

/* Moves *offset to the next chunk. */
static pk_error *read_chunk(struct survey *survey, uint64_t *offset, bool is_in_use)
{
    struct evtx_file *file = survey->file;
    struct cursor in;
    uint64_t start = *offset;
    TRY(evtx_file_chunk(file, start, &in));
    struct bytes chunk = bytes_of(in.at, cursor_left(&in));
    *offset += EVTX_CHUNK_SIZE;
    if (!chunk.size || is_blank(chunk)) {
        if (is_in_use)
            evtx_file_warn(file, "offset %" PRIu64 ": a chunk has only zeros", start);
        return NULL;
    }
    struct chunk_header header = read_chunk_header(chunk);
    bool is_cut = chunk.size < (header.is_valid ? header.used : EVTX_CHUNK_HEADER_SIZE);
    if (!header.has_sound_records) {
        chunk.size = size_before_next_chunk(chunk);
        *offset = start + chunk.size;
    }
    expect(survey, header.numbers);
    unsigned warnings = file->warning_count;
    if (is_cut)
        evtx_file_warn(file, "offset %" PRIu64 ": the log is cut short", file->input.size);
    else if (!header.is_valid)
        evtx_file_warn(file, "offset %" PRIu64 ": a chunk's header is damaged", start);
    TRY(walk_records(survey, start, chunk, &header));
    if (!header.has_sound_records && warnings == file->warning_count)
        evtx_file_warn(file,
                       "offset %" PRIu64 ": records %" PRIu64 " to %" PRIu64
                       " fail their checksum, so a value in one may be wrong",
                       start, header.numbers.first, header.numbers.end - 1);
    return NULL;
}

static int by_first(const void *a, const void *b)
{
    return COMPARE(((const struct run *)a)->first, ((const struct run *)b)->first);
}

static pk_error *report_gaps(struct survey *survey)
{
    struct evtx_file *file = survey->file;
    AUTO_BUFFER struct buffer list = {0};
    ARRAY_SORT(&survey->runs, by_first);
    TRY_ALLOC(ARRAY_PUSH(&survey->runs, (struct run){survey->expected.end, survey->expected.end}));
    uint64_t next = survey->expected.first, gaps = 0;
    for (size_t i = 0; i < survey->runs.count; i++) {
        struct run run = survey->runs.items[i];
        if (run.first > next && run.first - next <= LARGEST_GAP) {
            file->summary->unreadable += run.first - next;
            if (gaps < MOST_LISTED_GAPS)
                buffer_printf(&list, "%s%" PRIu64, gaps ? ", " : "", next);
            if (gaps < MOST_LISTED_GAPS && run.first - next > 1)
                buffer_printf(&list, " to %" PRIu64, run.first - 1);
            gaps++;
        }
        next = MAX(next, run.end);
    }
    uint64_t lost = file->summary->unreadable;
    if (lost)
        warning_send(&file->context->warnings, "%s: %" PRIu64 " record%s lost: number%s %s%s",
                     file->input.path, lost, lost == 1 ? " is" : "s are", lost == 1 ? "" : "s",
                     buffer_string(&list), gaps > MOST_LISTED_GAPS ? " and others" : "");
    return buffer_check(&list);
}

static pk_error *run_survey(struct survey *survey, bool *was_closed)
{
    struct evtx_file *file = survey->file;
    uint64_t offset, count = 0;
    TRY(read_file_header(survey, &offset, was_closed));
    /* An empty log counts its one chunk before anything is written there. */
    uint64_t in_use = survey->expected.end > 1 ? survey->chunk_count : 0;
    for (; offset < file->input.size; count++) {
        TRY(read_chunk(survey, &offset, count < in_use));
        if (watch_is_due(file->context->watch))
            TRY(watch_tell(file->context->watch, WATCH_OPENING, (double)offset,
                           (double)file->input.size));
    }
    if (count < in_use)
        evtx_file_warn(file, "it ends after %" PRIu64 " of its %" PRIu64 " chunks", count, in_use);
    for (;;) {
        struct listed_record record;
        bool is_found;
        TRY(sorter_next(&survey->waiting, &record, &is_found));
        if (!is_found)
            return file->summary->damaged ? report_gaps(survey) : NULL;
        TRY(try_again(survey, &record));
    }
}

pk_error *evtx_survey(struct evtx_file *file, struct sorter *records, bool *was_closed)
{
    struct survey survey = {.file = file,
                            .records = records,
                            .waiting = {sizeof(struct listed_record)},
                            .expected = {UINT64_MAX, 0}};
    pk_error *error = run_survey(&survey, was_closed);
    sorter_deinit(&survey.waiting);
    ARRAY_DEINIT(&survey.runs);
    return error;
}
