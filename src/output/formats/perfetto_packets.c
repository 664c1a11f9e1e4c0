/* Writes Perfetto's packets as one sequence, and defines each interned thing before its use. */
#include "output/formats/perfetto_packets.h"

#include "output/stack_keys.h"

enum {
    TRACE_PACKET = 1,
    PACKET_CLOCK_SNAPSHOT = 6,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_TRACK_DESCRIPTOR = 60,
    STATE_CLEARED = 1,
    NEEDS_STATE = 2,
};

/* Fields of ClockSnapshot and of its Clock, and two clocks. */
enum {
    SNAPSHOT_CLOCK = 1,
    SNAPSHOT_CLOCK_ID = 1,
    SNAPSHOT_CLOCK_TIME = 2,
    PROFILES_CLOCK = 4, /* MONOTONIC_COARSE */
    PACKETS_CLOCK = 6,  /* BOOTTIME */
};

/* Fields of TrackDescriptor. */
enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8,
};

/* Fields of InternedData. */
enum {
    INTERNED_FUNCTION_NAME = 5,
    INTERNED_FRAME = 6,
    INTERNED_CALLSTACK = 7,
    INTERNED_MAPPING_PATH = 17,
    INTERNED_MAPPING = 19,
};

void packets_deinit(struct packets *packets)
{
    buffer_deinit(&packets->out);
    buffer_deinit(&packets->text);
    pair_map_deinit(&packets->tracks);
    pair_map_deinit(&packets->names);
    pair_map_deinit(&packets->counters);
    pair_map_deinit(&packets->interned);
    ARRAY_DEINIT(&packets->frames);
}

size_t packets_begin(struct packets *packets, int64_t time)
{
    size_t start = protobuf_begin(&packets->out, TRACE_PACKET);
    protobuf_number(&packets->out, PACKET_SEQUENCE_ID, 1);
    protobuf_number(&packets->out, PACKET_SEQUENCE_FLAGS,
                    packets->has_started ? NEEDS_STATE : STATE_CLEARED);
    packets->has_started = true;
    packets->latest = MAX(packets->latest, time);
    if (time > 0)
        protobuf_number(&packets->out, PACKET_TIMESTAMP, (uint64_t)time);
    return start;
}

void packets_count(struct packets *packets, uint64_t track, int64_t time, uint64_t value)
{
    struct buffer *out = &packets->out;
    size_t packet = packets_begin(packets, time);
    size_t start = protobuf_begin(out, PACKET_TRACK_EVENT);
    protobuf_number(out, EVENT_TYPE, COUNTER);
    protobuf_number(out, EVENT_TRACK, track);
    protobuf_number(out, EVENT_COUNTER_VALUE, value);
    protobuf_end(out, start);
    protobuf_end(out, packet);
}

void packets_equate_clocks(struct packets *packets)
{
    static const unsigned clocks[] = {PROFILES_CLOCK, PACKETS_CLOCK};
    struct buffer *out = &packets->out;
    if (packets->has_clocks)
        return;
    packets->has_clocks = true;
    size_t packet = packets_begin(packets, 0);
    size_t snapshot = protobuf_begin(out, PACKET_CLOCK_SNAPSHOT);
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        size_t clock = protobuf_begin(out, SNAPSHOT_CLOCK);
        protobuf_number(out, SNAPSHOT_CLOCK_ID, clocks[i]);
        protobuf_number(out, SNAPSHOT_CLOCK_TIME, 1);
        protobuf_end(out, clock);
    }
    protobuf_end(out, snapshot);
    protobuf_end(out, packet);
}

/* A process's track if `tid` is NO_NUMBER. It is described again when its name changes. */
static uint64_t owner_track(struct packets *packets, int64_t pid, int64_t tid, const char *name)
{
    struct buffer *out = &packets->out;
    uint64_t track = pair_map_get(&packets->tracks, (uint64_t)pid, (uint64_t)tid);
    if (track && (!name || !*name || pair_map_get(&packets->names, track, (uintptr_t)name)))
        return track;
    track = track ? track : ++packets->track_count;
    out->failed |= !pair_map_put(&packets->tracks, (uint64_t)pid, (uint64_t)tid, track) ||
                   !pair_map_put(&packets->names, track, (uintptr_t)name, true);
    bool is_thread = tid != NO_NUMBER;
    size_t packet = packets_begin(packets, 0);
    size_t descriptor = protobuf_begin(out, PACKET_TRACK_DESCRIPTOR);
    protobuf_number(out, TRACK_UUID, track);
    size_t owner = protobuf_begin(out, is_thread ? TRACK_THREAD : TRACK_PROCESS);
    protobuf_number(out, 1, (uint64_t)pid);
    if (is_thread)
        protobuf_number(out, 2, (uint64_t)tid);
    if (name && *name)
        protobuf_string(out, is_thread ? 5 : 6, name);
    protobuf_end(out, owner);
    protobuf_end(out, descriptor);
    protobuf_end(out, packet);
    return track;
}

uint64_t packets_thread_track(struct packets *packets, const union cell *row)
{
    int64_t pid = MAX(row[ROW_PID].number, 0);
    owner_track(packets, pid, NO_NUMBER, row[ROW_PROCESS].text);
    return owner_track(packets, pid, MAX(row[ROW_TID].number, 0), row[ROW_THREAD].text);
}

static uint64_t add_track(struct packets *packets, uint64_t parent, const char *name,
                          bool is_counter)
{
    struct buffer *out = &packets->out;
    size_t packet = packets_begin(packets, 0);
    size_t descriptor = protobuf_begin(out, PACKET_TRACK_DESCRIPTOR);
    protobuf_number(out, TRACK_UUID, ++packets->track_count);
    protobuf_string(out, TRACK_NAME, name);
    protobuf_number(out, TRACK_PARENT, parent);
    if (is_counter)
        protobuf_end(out, protobuf_begin(out, TRACK_COUNTER));
    protobuf_end(out, descriptor);
    protobuf_end(out, packet);
    return packets->track_count;
}

uint64_t packets_child_track(struct packets *packets, uint64_t parent, const char *name)
{
    return add_track(packets, parent, name, false);
}

uint64_t packets_counter_track(struct packets *packets, const union cell *row, const char *name)
{
    uint64_t process =
        owner_track(packets, MAX(row[ROW_PID].number, 0), NO_NUMBER, row[ROW_PROCESS].text);
    uint64_t track = pair_map_get(&packets->counters, process, (uintptr_t)name);
    if (!track)
        packets->out.failed |= !pair_map_put(&packets->counters, process, (uintptr_t)name,
                                             track = add_track(packets, process, name, true));
    return track;
}

static uint64_t known_id(const struct packets *packets, unsigned field, const void *thing)
{
    return pair_map_get(&packets->interned, field, (uintptr_t)thing);
}

/* Starts the entry, with its id. End it with protobuf_end. */
static size_t begin_interned(struct packets *packets, unsigned field, const void *thing)
{
    uint64_t id = packets->interned.count + 1;
    packets->out.failed |= !pair_map_put(&packets->interned, field, (uintptr_t)thing, id);
    size_t start = protobuf_begin(&packets->out, field);
    protobuf_number(&packets->out, 1, id);
    return start;
}

static void intern_mapping(struct packets *packets, const struct code_module *module)
{
    struct buffer *out = &packets->out;
    size_t start = begin_interned(packets, INTERNED_MAPPING_PATH, module);
    protobuf_string(out, 2, module ? module->name : "[unknown]");
    protobuf_end(out, start);
    start = begin_interned(packets, INTERNED_MAPPING, module);
    protobuf_number(out, 4, module ? module->base : 0);
    /* Perfetto aborts on a mapping that ends before it starts. */
    protobuf_number(out, 5, module ? module->base + MIN(module->size, ~module->base) : 0);
    protobuf_number(out, 7, known_id(packets, INTERNED_MAPPING_PATH, module));
    protobuf_end(out, start);
}

static void intern_frame(struct packets *packets, const struct stack_frame *frame)
{
    struct buffer *out = &packets->out;
    const void *name = frame->function ? (const void *)frame->function : frame->module;
    if (!known_id(packets, INTERNED_MAPPING, frame->module))
        intern_mapping(packets, frame->module);
    if (!known_id(packets, INTERNED_FUNCTION_NAME, name)) {
        buffer_clear(&packets->text);
        append_frame_title(&packets->text, frame);
        out->failed |= packets->text.failed;
        size_t start = begin_interned(packets, INTERNED_FUNCTION_NAME, name);
        protobuf_text(out, 2, buffer_bytes(&packets->text));
        protobuf_end(out, start);
    }
    size_t start = begin_interned(packets, INTERNED_FRAME, frame);
    protobuf_number(out, 2, known_id(packets, INTERNED_FUNCTION_NAME, name));
    protobuf_number(out, 3, known_id(packets, INTERNED_MAPPING, frame->module));
    protobuf_number(out, 4, frame_offset(frame));
    protobuf_end(out, start);
}

uint64_t packets_callstack(struct packets *packets, const struct stack *stack, int64_t time)
{
    struct buffer *out = &packets->out;
    uint64_t id = known_id(packets, INTERNED_CALLSTACK, stack);
    if (id || !stack)
        return id;
    size_t packet = packets_begin(packets, time);
    size_t data = protobuf_begin(out, PACKET_INTERNED_DATA);
    packets->frames.count = 0;
    for (const struct stack *at = stack; at; at = at->caller) {
        if (!known_id(packets, INTERNED_FRAME, at->frame))
            intern_frame(packets, at->frame);
        out->failed |= !ARRAY_PUSH(&packets->frames, at->frame);
    }
    size_t callstack = begin_interned(packets, INTERNED_CALLSTACK, stack);
    for (size_t i = packets->frames.count; i--;)
        protobuf_number(out, 2, known_id(packets, INTERNED_FRAME, packets->frames.items[i]));
    protobuf_end(out, callstack);
    protobuf_end(out, data);
    protobuf_end(out, packet);
    return known_id(packets, INTERNED_CALLSTACK, stack);
}
