/* Repeats heavy samples and thins out light ones, so that each stack's count follows its weight. */
#include "output/formats/perfetto_samples.h"

/* Fields of PerfSample, and its modes. */
enum {
    SAMPLE_CPU = 1,
    SAMPLE_PID = 2,
    SAMPLE_TID = 3,
    SAMPLE_CALLSTACK = 4,
    SAMPLE_MODE = 5,
    MODE_KERNEL = 1,
    MODE_USER = 2,
};

enum {
    BATCH_SIZE = 4096 * sizeof(struct weighted_sample),
    SAMPLE_ROOM = 64, /* more than any takes, and its size fits in one byte */
    MOST_GROWTH = 8   /* how many times as many samples exact shares are worth */
};

void held_samples_deinit(struct held_samples *samples)
{
    buffer_deinit(&samples->batch);
    spill_deinit(&samples->earlier);
    pair_map_deinit(&samples->owed);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b && a != b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static pk_error *spill_batch(struct held_samples *samples)
{
    TRY(spill_append(&samples->earlier, buffer_bytes(&samples->batch)));
    buffer_clear(&samples->batch);
    return NULL;
}

pk_error *held_samples_add(struct held_samples *samples, const struct weighted_sample *sample)
{
    samples->count++;
    samples->total += sample->weight;
    samples->divisor = common_divisor(sample->weight, samples->divisor);
    buffer_append(&samples->batch, sample, sizeof *sample);
    TRY(buffer_check(&samples->batch));
    return samples->batch.size < BATCH_SIZE ? NULL : spill_batch(samples);
}

/* The weight of each sample that is written; 0 if none has any. */
static uint64_t choose_unit(const struct held_samples *samples)
{
    uint64_t mean = samples->count ? (uint64_t)(samples->total / samples->count) : 0;
    return mean / MOST_GROWTH <= samples->divisor ? samples->divisor : mean;
}

static pk_error *count_copies(struct held_samples *samples, const struct weighted_sample *sample,
                              uint64_t unit, uint64_t *out)
{
    if (unit == samples->divisor) {
        *out = sample->weight == unit ? 1 : sample->weight / unit;
        return NULL;
    }
    uint64_t owed = pair_map_get(&samples->owed, sample->callstack, sample->tid);
    /* Stacks start at evenly spread parts of a unit, so that many light ones add up as well. */
    uint64_t phase = (samples->owed.count + 1) * UINT64_C(0x9e3779b97f4a7c15);
    owed = (owed ? owed - 1 : (uint64_t)((unsigned __int128)phase * unit >> 64)) + sample->weight;
    *out = owed / unit;
    TRY_ALLOC(pair_map_put(&samples->owed, sample->callstack, sample->tid, owed % unit + 1));
    return NULL;
}

static inline uint8_t *store_field(uint8_t *to, unsigned field, uint64_t value)
{
    *to = (uint8_t)(field << 3 | PROTOBUF_VARINT);
    return store_varint(to + 1, value);
}

static void append_sample(struct packets *packets, const struct weighted_sample *sample,
                          uint64_t delay)
{
    size_t packet = packets_begin(packets, (int64_t)((uint64_t)sample->time + delay));
    uint8_t *size = buffer_reserve(&packets->out, SAMPLE_ROOM);
    if (!size)
        return;
    size = store_varint(size, PACKET_PERF_SAMPLE << 3 | PROTOBUF_SIZED);
    uint8_t *to = store_field(size + 1, SAMPLE_CPU, sample->cpu);
    to = store_field(to, SAMPLE_PID, sample->pid);
    to = store_field(to, SAMPLE_TID, sample->tid);
    /* Perfetto looks up any id that is present, and counts 0 as an error. */
    if (sample->callstack)
        to = store_field(to, SAMPLE_CALLSTACK, sample->callstack);
    to = store_field(to, SAMPLE_MODE, sample->is_user ? MODE_USER : MODE_KERNEL);
    *size = (uint8_t)(to - size - 1);
    buffer_commit(&packets->out, to);
    protobuf_end(&packets->out, packet);
}

static pk_error *write_batch(struct held_samples *samples, struct packets *packets,
                             struct staged_file *file)
{
    uint64_t unit = choose_unit(samples), copies;
    for (size_t at = 0; at < samples->batch.size; at += sizeof(struct weighted_sample)) {
        struct weighted_sample sample;
        memcpy(&sample, samples->batch.data + at, sizeof sample);
        TRY(count_copies(samples, &sample, unit, &copies));
        for (uint64_t i = 0; i < copies; i++) {
            append_sample(packets, &sample, i * unit);
            TRY(staged_file_drain_if_full(file, &packets->out));
        }
    }
    return NULL;
}

pk_error *held_samples_write(struct held_samples *samples, struct packets *packets,
                             struct staged_file *file)
{
    if (!spill_size(&samples->earlier))
        return write_batch(samples, packets, file);
    TRY(spill_batch(samples));
    /* The buffer has held a whole batch before. */
    for (uint64_t at = 0, size = spill_size(&samples->earlier); at < size; at += BATCH_SIZE) {
        samples->batch.size = (size_t)MIN(size - at, (uint64_t)BATCH_SIZE);
        TRY(spill_read(&samples->earlier, at, samples->batch.data, samples->batch.size));
        TRY(write_batch(samples, packets, file));
    }
    return NULL;
}
