/* Short loops over a run of events, since one long loop would not keep its state in registers. */
#include "record/usual_events.h"

#include "record/drain.h"

enum {
    /* Types are below 2^15. This also moves the lane to another entry. */
    TAG_WITH_STACK = 0x10155,
    TAG_SERIAL_SHIFT = 17,
    /* Payloads are copied in steps of this, so as much must follow a record. */
    COPY_STEP = 32,
};

_Static_assert((int)COPY_STEP <= BATCH_PADDING && COPY_STEP >= sizeof(struct pk_record),
               "the steps must fit, and the next record's time must be readable");

void usual_events_forget(struct usual_events *usual, struct reading *reading)
{
    uint64_t serial = ++usual->tags;
    reading->tag = serial << TAG_SERIAL_SHIFT | serial * 157 % USUAL_LANES;
}

void usual_events_learn(struct drain *drain, const struct reading *reading, uint16_t type_index,
                        const struct outgoing_event *event)
{
    struct usual_events *usual = &drain->usual;
    const struct encoder *encoder = &drain->writer->encoder;
    const struct lane *lane = encoder_known_lane(encoder, event);
    bool is_elapsed = drain->types[type_index].is_elapsed;
    /* The observer would see the start of a scope in place of its length. */
    if (!lane || (is_elapsed && drain->observer.follow))
        return;
    if (usual->chunk != encoder->chunk) {
        memset(usual->lanes, 0, sizeof usual->lanes);
        usual->has_elapsed = false;
        usual->chunk = encoder->chunk;
    }
    uint64_t tag = reading->tag ^ type_index ^ (event->stack ? TAG_WITH_STACK : 0);
    usual->lanes[tag % USUAL_LANES] = (struct usual_lane){
        tag, lane->numbers, event->type->fixed_size, is_elapsed, event->type, event->origin};
    usual->has_elapsed |= is_elapsed;
}

/* Returns the number of events, which it puts in `chosen`. Their payloads take under `room`. */
static ALWAYS_INLINE size_t choose(struct drain *drain, uint64_t least_key, size_t most,
                                   int64_t room, bool is_merging)
{
    struct merge *merge = &drain->merge;
    struct usual_event *event = drain->usual.chosen, *last = event + most;
    uint64_t oldest = merge->oldest;
    /* With one chunk, its state stays in registers. */
    struct reading *alone = merge->chunks[0];
    const uint8_t *at = alone->at;
    for (; event < last && oldest >= least_key; event++) {
        size_t place = is_merging ? merge_place(oldest) : 0;
        struct reading *reading = is_merging ? merge->chunks[place] : alone;
        const uint8_t *payload = (is_merging ? reading->at : at) + sizeof(struct pk_record);
        /* Another processor has these lines. */
        __builtin_prefetch(payload + 1024);
        uint32_t type_and_size = load_once_u32(payload - sizeof(uint32_t));
        uint64_t size = type_and_size >> 16, tag = (uint16_t)type_and_size;
        event->stack = 0;
        if (UNLIKELY(tag == PK_RECORD_WITH_STACK)) {
            if (reading->end - payload < COPY_STEP)
                break;
            event->stack = shared_stacks_known(&drain->stacks, load_once_u32(payload));
            /* The type is the high half of the four bytes that end a pk_stacked. */
            payload += sizeof(struct pk_stacked);
            tag = load_once_u32(payload - sizeof(uint32_t)) >> 16 ^ TAG_WITH_STACK;
            if (UNLIKELY(!event->stack))
                break;
        }
        tag ^= reading->tag;
        const struct usual_lane *lane = &drain->usual.lanes[tag % USUAL_LANES];
        const uint8_t *next = payload + size;
        room -= (int64_t)size;
        if (UNLIKELY(lane->tag != tag) || UNLIKELY(size < lane->fixed_size) ||
            UNLIKELY(next + COPY_STEP > reading->end) || UNLIKELY(room <= 0))
            break;
        event->lane = lane;
        event->payload = payload;
        event->size = (uint32_t)size;
        event->age = oldest >> MERGE_PLACE_BITS;
        /* The next record must be no older, so that times never fall, and within the pass. */
        uint64_t next_time = load_once_u64(next), next_age = merge->until - next_time;
        if (UNLIKELY(next_age > oldest >> MERGE_PLACE_BITS))
            break;
        at = next;
        oldest = next_age << MERGE_PLACE_BITS | place;
        if (is_merging) {
            reading->at = next;
            reading->next_time = next_time;
            reading->accounted++;
            oldest = merge_change(merge, place, oldest);
        }
    }
    if (!is_merging) {
        alone->at = at;
        alone->next_time = merge->until - (oldest >> MERGE_PLACE_BITS);
        alone->accounted += (size_t)(event - drain->usual.chosen);
    }
    merge->oldest = oldest;
    return (size_t)(event - drain->usual.chosen);
}

static NOINLINE size_t choose_alone(struct drain *drain, uint64_t least_key, size_t most,
                                    int64_t room)
{
    return choose(drain, least_key, most, room, false);
}

static NOINLINE size_t choose_merging(struct drain *drain, uint64_t least_key, size_t most,
                                      int64_t room)
{
    return choose(drain, least_key, most, room, true);
}

static NOINLINE void copy_to_batch(const struct usual_event *chosen, size_t count,
                                   struct encoder *encoder)
{
    struct batch *batch = encoder->batch;
    struct batch_row *row = &batch->rows[encoder->batch_count];
    uint32_t *stack = &batch->stacks[encoder->batch_count];
    size_t bytes = encoder->batch_bytes;
    for (const struct usual_event *event = chosen; event < chosen + count; event++, row++) {
        size_t size = event->size;
        const uint8_t *from = event->payload;
        *stack++ = event->stack;
        batch_row_set(row, bytes, size, &event->lane->numbers);
        memcpy(batch->payloads + bytes, from, COPY_STEP);
        for (size_t done = COPY_STEP; UNLIKELY(done < size); done += COPY_STEP)
            memcpy(batch->payloads + bytes + done, from + done, COPY_STEP);
        bytes += size;
    }
    encoder->batch_count += count;
    encoder->batch_bytes = bytes;
}

/* The ages do not rise, so if the first and the last are on one line, all are. */
static NOINLINE void convert_times(struct drain *drain, size_t count, int64_t *times)
{
    struct timeline *timeline = drain->timeline;
    const struct usual_event *chosen = drain->usual.chosen;
    uint64_t until = drain->merge.until, start_age = until - timeline->line_start.ticks;
    if (start_age < chosen[0].age || start_age - chosen[count - 1].age >= timeline->line_ticks) {
        for (size_t i = 0; i < count; i++)
            times[i] = timeline_convert(timeline, until - chosen[i].age);
        return;
    }
    uint64_t slope = timeline->line_slope;
    int64_t start = timeline->line_start.time;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        times[i] = start + timeline_scale(start_age - chosen[i].age, slope);
}

/* Replaces the start of each scope with its length. `first` is the first event's row. */
static NOINLINE void convert_elapsed(struct drain *drain, size_t count, size_t first)
{
    struct batch *batch = drain->writer->encoder.batch;
    for (size_t i = 0; i < count; i++) {
        struct usual_event *event = &drain->usual.chosen[i];
        if (!event->lane->is_elapsed || event->size != sizeof(uint64_t))
            continue;
        uint8_t *payload = batch->payloads + batch->rows[first + i].start;
        uint64_t start = MIN(load_u64(payload), drain->merge.until - event->age);
        store_u64(payload,
                  (uint64_t)(batch->times[first + i] - timeline_convert(drain->timeline, start)));
    }
}

static pk_error *show_to_observer(struct drain *drain, size_t count, const int64_t *batch_times)
{
    /* The observer may write events, and so reuse the batch. */
    int64_t times[BATCH_ROWS];
    memcpy(times, batch_times, count * sizeof times[0]);
    for (size_t i = 0; i < count; i++) {
        const struct usual_event *event = &drain->usual.chosen[i];
        struct outgoing_event outgoing = {
            .time = times[i],
            .type = event->lane->type,
            .origin = event->lane->origin,
            .payload = bytes_of(event->payload, event->size),
            .stack = event->stack,
        };
        TRY(drain->observer.follow(drain->observer.context, &outgoing));
    }
    return NULL;
}

pk_error *usual_events_take(struct drain *drain, uint64_t least_key)
{
    const struct merge *merge = &drain->merge;
    struct writer *writer = drain->writer;
    struct encoder *encoder = &writer->encoder;
    uint64_t time = merge->chunks[merge_place(merge->oldest)]->next_time;
    /* A key leaves out the top bits of an age, which only damage has. */
    bool is_exact = merge->until - time == merge->oldest >> MERGE_PLACE_BITS;
    if (drain->usual.chunk != encoder->chunk || !is_exact ||
        timeline_convert(drain->timeline, time) < writer->last_time)
        return NULL;
    size_t first = encoder->batch_count;
    int64_t room = (int64_t)encoder->batch_limit - (int64_t)encoder->batch_bytes;
    size_t count = (merge->count == 1 ? choose_alone : choose_merging)(drain, least_key,
                                                                       BATCH_ROWS - first, room);
    if (!count)
        return NULL;
    int64_t *times = &encoder->batch->times[first];
    copy_to_batch(drain->usual.chosen, count, encoder);
    convert_times(drain, count, times);
    if (drain->usual.has_elapsed)
        convert_elapsed(drain, count, first);
    writer->last_time = times[count - 1];
    return drain->observer.follow ? show_to_observer(drain, count, times) : NULL;
}
