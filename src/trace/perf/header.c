/* Reads the attributes before the records, and the "features" after them. */
#include "trace/perf/header.h"

#include "base/file.h"
#include "base/timestamp.h"

enum {
    PIPE_HEADER_SIZE = 16,
    LARGEST_SECTION = 256 << 20,
    MOST_EVENTS = 1 << 16,
    BUILD_ID_HAS_SIZE = 1 << 15,
};

enum feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_MACHINE = 6,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_FOLDER = 24,
    FEATURE_CLOCK = 29,
};

struct stored_header {
    char magic[8];
    uint64_t size;
    uint64_t event_size;
    struct perf_section events, data, unused;
    uint64_t features[4];
};

void perf_header_deinit(struct perf_header *header)
{
    ARRAY_DEINIT(&header->events);
    ARRAY_DEINIT(&header->properties);
    map_deinit(&header->events_by_id);
    map_deinit(&header->build_ids);
    arena_deinit(&header->arena);
}

static pk_error *load_section(const struct trace_file *file, struct perf_section section,
                              struct buffer *room, struct cursor *out)
{
    *out = cursor_over(bytes_of(NULL, 0), file->path, section.offset);
    if (section.offset > file->size || section.size > file->size - section.offset)
        return cursor_error(out, "the file is cut short");
    if (section.size > LARGEST_SECTION)
        return cursor_error(out, "a part of the header is over 256 MB");
    buffer_clear(room);
    TRY_ALLOC(buffer_reserve(room, section.size));
    TRY(file_read_at(file->fd, file->path, section.offset, room->data, section.size, &room->size));
    *out = cursor_over(buffer_bytes(room), file->path, section.offset);
    return NULL;
}

static pk_error *add_event(struct perf_header *header, struct bytes attributes, struct cursor *ids)
{
    if (header->events.count == MOST_EVENTS)
        return cursor_error(ids, "there are over %d events", MOST_EVENTS);
    struct perf_file_event *event = ARENA_NEW(&header->arena, struct perf_file_event, 1);
    TRY_ALLOC(event && ARRAY_PUSH(&header->events, event));
    memcpy(&event->attributes, attributes.data, MIN(attributes.size, sizeof event->attributes));
    event->layout = perf_layout_of(&event->attributes);
    for (uint64_t id; cursor_left(ids) >= sizeof id;) {
        TRY(CURSOR_READ(ids, &id));
        TRY_ALLOC(map_put(&header->events_by_id, MAP_KEY(id), event));
    }
    return NULL;
}

static pk_error *read_events(struct perf_header *header, const struct trace_file *file,
                             const struct stored_header *stored)
{
    AUTO_BUFFER struct buffer room = {0}, id_room = {0};
    struct cursor in, ids;
    TRY(load_section(file, stored->events, &room, &in));
    if (stored->event_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perf_section))
        return cursor_error(&in, "the events' attributes are too short");
    for (uint64_t id_bytes = 0; cursor_left(&in);) {
        struct bytes attributes;
        struct perf_section section;
        TRY(cursor_take(&in, stored->event_size - sizeof section, &attributes));
        TRY(CURSOR_READ(&in, &section));
        TRY(load_section(file, section, &id_room, &ids));
        if ((id_bytes += section.size) > file->size)
            return cursor_error(&in, "the events have more ids than the file has room for");
        TRY(add_event(header, attributes, &ids));
    }
    return NULL;
}

static pk_error *read_build_id(struct perf_header *header, struct cursor *in)
{
    struct __attribute__((packed)) {
        struct perf_event_header header;
        uint32_t pid;
        uint8_t id[PERF_BUILD_ID_MAX], size, unused[3];
    } entry;
    struct cursor rest;
    const char *path;
    TRY(CURSOR_READ(in, &entry));
    TRY(cursor_split(in, entry.header.size - MIN(entry.header.size, sizeof entry), &rest));
    TRY(cursor_string(&rest, &path));
    size_t size = MIN(entry.header.misc & BUILD_ID_HAS_SIZE ? entry.size : 255u, sizeof entry.id);
    struct bytes id = {arena_copy(&header->arena, entry.id, size), size};
    const struct bytes *copy = arena_copy(&header->arena, &id, sizeof id);
    TRY_ALLOC(id.data && copy && map_put(&header->build_ids, bytes_of_string(path), copy));
    return NULL;
}

/* `count` padded strings, as one with spaces between. */
static pk_error *read_property(struct perf_header *header, struct cursor *in, const char *key,
                               const char *prefix, uint32_t count)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_append_string(&text, prefix);
    for (uint32_t i = 0, size; i < count; i++) {
        struct bytes word = bytes_of_string("");
        TRY(CURSOR_READ(in, &size));
        TRY(cursor_take(in, size, &word));
        buffer_append_string(&text, i ? " " : "");
        buffer_append(&text, word.data, strnlen((const char *)word.data, word.size));
    }
    TRY(buffer_check(&text));
    const char *value = arena_strdup(&header->arena, buffer_string(&text));
    TRY_ALLOC(value && ARRAY_PUSH(&header->properties, (struct trace_property){key, value}));
    return NULL;
}

/* Such as "cpu_core/cycles/P" or "armv8_pmuv3_0/cpu_cycles,period=9/". */
static bool names_cycles(struct bytes name)
{
    static const char *const words[] = {"cycles",
                                        "cpu-cycles",
                                        "cpu_cycles",
                                        "ref-cycles",
                                        "cpu_clk_unhalted.thread",
                                        "cpu_clk_unhalted.thread_p",
                                        "cpu_clk_unhalted.core",
                                        "cpu_clk_unhalted.ref_tsc",
                                        "ls_not_halted_cyc"};
    for (size_t start = 0, end = 0; end <= name.size; end++) {
        if (end < name.size && !strchr("/,:", name.data[end]))
            continue;
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (strlen(words[i]) == end - start &&
                !strncasecmp(words[i], (const char *)name.data + start, end - start))
                return true;
        start = end + 1;
    }
    return false;
}

enum {
    LONGEST_NAME = 256
};

/* They are in the order of the events' attributes. */
static pk_error *read_event_names(struct perf_header *header, struct cursor *in)
{
    uint32_t count, attributes_size, id_count, name_size;
    TRY(CURSOR_READ(in, &count));
    TRY(CURSOR_READ(in, &attributes_size));
    for (size_t i = 0; i < MIN(count, header->events.count); i++) {
        struct bytes name = bytes_of_string("");
        TRY(cursor_skip(in, attributes_size));
        TRY(CURSOR_READ(in, &id_count));
        TRY(CURSOR_READ(in, &name_size));
        TRY(cursor_take(in, name_size, &name));
        TRY(cursor_skip(in, id_count * sizeof(uint64_t)));
        header->events.items[i]->is_named_cycles = names_cycles(name);
        TRY_ALLOC(header->events.items[i]->name = arena_copy(
                      &header->arena, name.data,
                      strnlen((const char *)name.data, MIN(name.size, (size_t)LONGEST_NAME))));
    }
    return NULL;
}

static pk_error *read_feature(struct perf_header *header, uint64_t feature, struct cursor *in)
{
    uint32_t count;
    uint64_t clock[3]; /* its kind; then a moment since 1970, and on the records' clock */
    switch (feature) {
    case FEATURE_BUILD_IDS:
        while (cursor_left(in))
            TRY(read_build_id(header, in));
        return NULL;
    case FEATURE_HOST:
        return read_property(header, in, "host", "", 1);
    case FEATURE_RELEASE:
        return read_property(header, in, "system", "Linux ", 1);
    case FEATURE_VERSION:
        return read_property(header, in, "recorder", "perf ", 1);
    case FEATURE_MACHINE:
        TRY(read_property(header, in, "machine", "", 1));
        header->machine = header->properties.items[header->properties.count - 1].value;
        return NULL;
    case FEATURE_COMMAND:
        TRY(CURSOR_READ(in, &count));
        return read_property(header, in, "command", "", count);
    case FEATURE_EVENT_NAMES:
        return read_event_names(header, in);
    case FEATURE_CLOCK:
        TRY(CURSOR_READ(in, &clock));
        header->wall_offset = (clock[1] | clock[2]) >> 62 ? 0 : (int64_t)(clock[1] - clock[2]);
        return NULL;
    default:
        return NULL;
    }
}

static pk_error *read_features(struct perf_header *header, const struct perf_file *file,
                               uint64_t present)
{
    AUTO_BUFFER struct buffer table_room = {0}, room = {0};
    struct cursor table, in;
    struct perf_section section = {file->data.offset + file->data.size,
                                   sizeof section * (size_t)__builtin_popcountll(present)};
    TRY(load_section(&file->input, section, &table_room, &table));
    for (; present; present &= present - 1) {
        TRY(CURSOR_READ(&table, &section));
        TRY(load_section(&file->input, section, &room, &in));
        TRY(read_feature(header, (uint64_t)__builtin_ctzll(present), &in));
    }
    return NULL;
}

pk_error *perf_header_read(struct perf_header *header, struct perf_file *file, pk_error **damage)
{
    const struct trace_file *input = &file->input;
    struct stored_header stored = {0};
    size_t got;
    TRY(file_read_at(input->fd, input->path, 0, &stored, sizeof stored, &got));
    if (memcmp(stored.magic, PERF_FILE_MAGIC, sizeof stored.magic) != 0)
        return error_new("%s: perf.data from a big-endian machine is not supported", input->path);
    if (got >= PIPE_HEADER_SIZE && stored.size == PIPE_HEADER_SIZE) {
        file->data = (struct perf_section){PIPE_HEADER_SIZE, input->size - PIPE_HEADER_SIZE};
        return NULL;
    }
    if (got < sizeof stored || stored.data.offset > input->size)
        return error_new("%s: offset %ju: the file is cut short", input->path,
                         (uintmax_t)input->size);
    if (stored.features[0] >> FEATURE_FOLDER & 1)
        return error_new("%s: the folders of \"perf record --threads\" are not supported",
                         input->path);
    TRY(read_events(header, input, &stored));
    uint64_t rest = input->size - stored.data.offset;
    file->data = (struct perf_section){stored.data.offset,
                                       stored.data.size ? MIN(stored.data.size, rest) : rest};
    if (!stored.data.size)
        *damage = error_new("%s: perf did not finish writing it", input->path);
    else if (stored.data.size > rest)
        *damage =
            error_new("%s: offset %ju: the file is cut short", input->path, (uintmax_t)input->size);
    else
        *damage = read_features(header, file, stored.features[0]);
    return NULL;
}

pk_error *perf_header_take(struct perf_header *header, struct cursor *record)
{
    uint32_t type = load_u32(record->at);
    if (type == PERF_FILE_BUILD_ID)
        return read_build_id(header, record);
    if (type != PERF_FILE_ATTRIBUTES && type != PERF_FILE_FEATURE)
        return NULL;
    TRY(cursor_skip(record, sizeof(struct perf_event_header)));
    struct cursor rest = *record;
    uint64_t first; /* a feature's number, or an event's type and the size of its attributes */
    TRY(CURSOR_READ(&rest, &first));
    if (type == PERF_FILE_FEATURE)
        return read_feature(header, first, &rest);
    struct bytes attributes;
    TRY(cursor_take(record, first >> 32, &attributes));
    return add_event(header, attributes, record);
}

struct perf_file_event *perf_header_event(const struct perf_header *header, struct bytes record)
{
    if (!header->events.count)
        return NULL;
    struct perf_file_event *first = header->events.items[0];
    uint64_t id = header->events.count > 1 ? perf_record_id(record, &first->layout) : 0;
    struct perf_file_event *found = id ? map_get(&header->events_by_id, MAP_KEY(id)) : NULL;
    return found ? found : first;
}

uint64_t perf_event_period(const struct perf_file_event *event, const struct perf_record *sample)
{
    const struct perf_event_attr *attributes = &event->attributes;
    if (attributes->sample_type & PERF_SAMPLE_PERIOD)
        return sample->sample.period;
    return attributes->freq ? NS_PER_SECOND / MAX(attributes->sample_freq, 1)
                            : attributes->sample_period;
}
