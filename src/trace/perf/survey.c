/* Counts samples and losses, and chooses the event that stands for processor time. */
#include "trace/perf/survey.h"

#include "base/timestamp.h"

/* Worst first. */
enum fitness {
    NOT_TIME,
    CYCLES,
    CLOCK
};

pk_error *perf_trace_read(const struct perf_trace *trace, struct cursor *in,
                          struct perf_record *record, struct perf_file_event **event)
{
    *event = perf_header_event(&trace->header, bytes_of(in->at, cursor_left(in)));
    if (!*event)
        return cursor_error(in, "a record comes before any event is described");
    return perf_record_read(in, &(*event)->layout, record);
}

/* `lost` has the two counts that perf may give of the same losses. */
static pk_error *count_record(struct perf_trace *trace, struct cursor *in, uint64_t lost[2])
{
    if (load_u32(in->at) >= PERF_FILE_FIRST_TYPE)
        return perf_header_take(&trace->header, in);
    struct perf_record record;
    struct perf_file_event *event;
    TRY(perf_trace_read(trace, in, &record, &event));
    if (record.type == PERF_RECORD_SAMPLE) {
        event->samples++;
        event->periods += (double)perf_event_period(event, &record);
    }
    if (record.type == PERF_DEFERRED_CHAIN)
        TRY(perf_deferred_add(&trace->deferred, &record));
    if (record.type == PERF_RECORD_LOST || record.type == PERF_RECORD_LOST_SAMPLES)
        lost[record.type == PERF_RECORD_LOST] += MIN(record.lost, UINT32_MAX);
    struct trace_summary *summary = trace->summary;
    if (record.time) {
        summary->start = summary->start ? MIN(summary->start, record.time) : record.time;
        summary->end = MAX(summary->end, record.time);
    }
    return NULL;
}

static pk_error *count_records(struct perf_trace *trace, uint64_t lost[2])
{
    for (struct cursor in;; trace->records++) {
        if (watch_is_due(trace->context->watch))
            TRY(watch_tell(trace->context->watch, WATCH_OPENING, 0, 0));
        TRY(perf_file_next(&trace->file, &in));
        if (!in.at)
            return NULL;
        TRY(count_record(trace, &in, lost));
    }
}

static enum fitness fitness_of(const struct perf_file_event *event)
{
    const struct perf_event_attr *attributes = &event->attributes;
    if (attributes->type >= PERF_TYPE_RAW)
        return event->is_named_cycles ? CYCLES : NOT_TIME;
    /* The upper half names the kind of core, where there are several. */
    uint32_t config = (uint32_t)attributes->config;
    if (attributes->type == PERF_TYPE_SOFTWARE)
        return config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK ? CLOCK
                                                                                       : NOT_TIME;
    bool is_cycles = config == PERF_COUNT_HW_CPU_CYCLES || config == PERF_COUNT_HW_REF_CPU_CYCLES;
    return attributes->type == PERF_TYPE_HARDWARE && is_cycles ? CYCLES : NOT_TIME;
}

static bool is_same_measure(const struct perf_file_event *best, const struct perf_file_event *other)
{
    const struct perf_event_attr *a = &best->attributes, *b = &other->attributes;
    /* Each kind of core has a type of its own in sysfs. */
    if (a->type != b->type)
        return MIN(a->type, b->type) >= PERF_TYPE_RAW && fitness_of(other) == CYCLES;
    bool covers_other_modes = a->exclude_user != b->exclude_user &&
                              a->exclude_user != a->exclude_kernel &&
                              b->exclude_user != b->exclude_kernel;
    return (uint32_t)a->config == (uint32_t)b->config &&
           (a == b || a->config != b->config || covers_other_modes);
}

/* Cycles are scaled so that an average sample weighs the time between samples. */
static double weight_of(const struct perf_trace *trace, const struct perf_file_event *event)
{
    const struct perf_event_attr *attributes = &event->attributes;
    if (fitness_of(event) == CLOCK)
        return 1;
    if (attributes->freq && attributes->sample_freq && event->periods > 0)
        return (double)event->samples * NS_PER_SECOND / (double)attributes->sample_freq /
               event->periods;
    warning_send(&trace->context->warnings,
                 "%s: its samples count cycles, not time; a cycle is shown as a nanosecond",
                 trace->summary->path);
    return 1;
}

static void choose_events(struct perf_trace *trace)
{
    const struct perf_file_event *best = NULL;
    for (size_t i = 0; i < trace->header.events.count; i++) {
        const struct perf_file_event *event = trace->header.events.items[i];
        if (event->samples && (!best || fitness_of(event) > fitness_of(best)))
            best = event;
    }
    if (best && fitness_of(best) == NOT_TIME)
        return;
    for (size_t i = 0; best && i < trace->header.events.count; i++) {
        struct perf_file_event *event = trace->header.events.items[i];
        if (event->samples && is_same_measure(best, event))
            event->weight = weight_of(trace, event);
    }
}

static void summarize(struct perf_trace *trace, uint64_t lost)
{
    struct trace_summary *summary = trace->summary;
    summary->start += trace->header.wall_offset;
    summary->end += trace->header.wall_offset;
    summary->properties = trace->header.properties.items;
    summary->property_count = trace->header.properties.count;
    trace->loss = (struct trace_loss){lost, summary->start, summary->end};
    summary->losses = &trace->loss;
    summary->loss_count = lost > 0;
    summary->lost = lost;
}

pk_error *perf_survey(struct perf_trace *trace)
{
    pk_error *damage = NULL;
    uint64_t lost[2] = {0};
    TRY(perf_header_read(&trace->header, &trace->file, &damage));
    damage = error_first(damage, count_records(trace, lost));
    perf_file_rewind(&trace->file);
    if (damage && (damage->kind == ERROR_KIND_NO_MEMORY || !trace->header.events.count))
        return damage;
    if (damage)
        warning_send(&trace->context->warnings, "%s", damage->message);
    trace->summary->damaged = damage;
    error_destroy(damage);
    summarize(trace, MAX(lost[0], lost[1]));
    choose_events(trace);
    return NULL;
}
