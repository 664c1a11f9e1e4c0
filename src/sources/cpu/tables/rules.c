/* The summary's rule for hot code and for time in the kernel. */
#include "query/summary/summary.h"

/* A function stands out with half of its threads' processor time, or twice that of the third. */
static const double ALONE = 0.5, AHEAD = 2;
/* Time whose function is unknown is worth less than any that can be named. */
static const double NAMELESS = 0.5;

extern const struct table table_cpu;

enum {
    FEWEST_SAMPLES = 5
};

enum {
    WEIGHT,
    CONTEXT
};

/* Each sample misses the caches three times. In a batch, those misses overlap. */
struct batch {
    struct batched_sample {
        union cell row[ROW_STACK + 1];
        enum thread_state state;
        int64_t weight;
    } samples[64];
    size_t count;
};

static pk_error *flush(struct summary *summary, void *state)
{
    struct batch *batch = state;
    const struct batched_sample *end = batch->samples + batch->count;
    batch->count = 0;
    for (const struct batched_sample *one = batch->samples; one < end; one++)
        activity_prefetch(&summary->times, one->row, one->state);
    for (const struct batched_sample *one = batch->samples; one < end; one++) {
        struct activity *activity;
        TRY(summary_add_time(summary, one->row, one->state, NULL, one->weight, &activity));
        activity->kind = "hot";
    }
    return NULL;
}

static pk_error *take(struct summary *summary, void *state, const union cell *row,
                      const union cell *values)
{
    struct batch *batch = state;
    struct batched_sample *sample = &batch->samples[batch->count++];
    memcpy(sample->row, row, sizeof sample->row);
    sample->state = *values[CONTEXT].text == 'u' ? THREAD_RUNNING : THREAD_IN_KERNEL;
    sample->weight = values[WEIGHT].number;
    __builtin_prefetch(row[ROW_STACK].stack);
    return batch->count == COUNT_OF(batch->samples) ? flush(summary, batch) : NULL;
}

/* Groups what the cause's threads do in the states up to `last`. */
static pk_error *group_rivals(const struct time_spent *times, const struct cause *cause,
                              enum thread_state last, struct causes *rivals)
{
    for (size_t i = 0; i < cause->count; i++) {
        const struct timed_thread *thread = cause->activities[i]->thread;
        if (i && thread == cause->activities[i - 1]->thread)
            continue;
        for (struct activity *one = thread->activities; one; one = one->next)
            TRY_ALLOC(one->state > last || ARRAY_PUSH(&rivals->activities, one));
    }
    return causes_group(rivals, times, true);
}

static pk_error *stands_out(const struct time_spent *times, const struct cause *cause, bool *out)
{
    if ((*out = cause->time >= ALONE * cause->running_time))
        return NULL;
    CLEANUP(causes_deinit) struct causes rivals = {0};
    TRY(group_rivals(times, cause, THREAD_IN_KERNEL, &rivals));
    *out = rivals.list.count < 3 || cause->time >= AHEAD * rivals.list.items[2].time;
    return NULL;
}

/* The function that has most of the threads' samples outside the kernel, if one has. */
static pk_error *append_between_calls(struct buffer *text, const struct time_spent *times,
                                      const struct cause *cause, struct cause_names *names)
{
    CLEANUP(causes_deinit) struct causes own = {0};
    TRY(group_rivals(times, cause, THREAD_RUNNING, &own));
    double total = 0;
    size_t samples = 0;
    for (size_t i = 0; i < own.activities.count; i++) {
        total += own.activities.items[i]->time;
        samples += own.activities.items[i]->count;
    }
    const struct cause *most = own.list.items;
    if (samples < FEWEST_SAMPLES || most->time <= ALONE * total ||
        !most->activities[0]->place.frame)
        return NULL;
    buffer_printf(text, "; outside the kernel, %s mostly",
                  cause->threads == 1 ? "it runs" : "they run");
    return append_where(text, most, names);
}

/* Without root, the kernel's time has callers only where a library of pikes is in the program. */
static pk_error *tell_of_kernel(struct summary *summary, struct cause cause, struct buffer *text)
{
    cause.time = cause.kernel_time;
    append_subject(text, &summary->times, &cause, "spends", "spend");
    double share = append_share(text, &summary->times, &cause);
    buffer_append_string(text, " in the kernel, from callers that were not recorded");
    struct cause_names names = {0};
    TRY(append_between_calls(text, &summary->times, &cause, &names));
    return summary_add(summary,
                       (struct sentence){.kind = "kernel",
                                         .frame = names.blamed,
                                         .share = share,
                                         .weight = cause.weight * NAMELESS,
                                         .process = cause.activities[0]->thread->process,
                                         .more.name = "syscalls"},
                       text);
}

static pk_error *tell(struct summary *summary, const struct cause *cause)
{
    AUTO_BUFFER struct buffer text = {0};
    const struct time_spent *times = &summary->times;
    const struct place *place = &cause->activities[0]->place;
    bool is_kernel = 2 * cause->kernel_time > cause->time;
    if (is_kernel && !place->frame && !place->module)
        return tell_of_kernel(summary, *cause, &text);
    append_subject(&text, times, cause, "spends", "spend");
    double share = append_share(&text, times, cause);
    /* On a busy machine, the first figure alone would make hot code look harmless. */
    if (cause->own_time < 0.8 * cause->lifetime) {
        buffer_append_string(&text, " (");
        append_percent(&text, cause->time / cause->running_time);
        buffer_printf(&text, " of %s processor time)", cause->threads == 1 ? "its" : "their");
    }
    struct cause_names names;
    TRY(append_where(&text, cause, &names));
    append_waiter(&text, cause);
    TRY(append_within(&text, cause));
    struct sentence sentence;
    TRY(sentence_about(summary, cause, &names, "inclusive", &sentence));
    sentence.kind = is_kernel ? "kernel" : "hot";
    sentence.share = share;
    sentence.weight *= place->frame ? 1 : NAMELESS;
    return summary_add(summary, sentence, &text);
}

static pk_error *conclude(struct summary *summary, void *state)
{
    (void)state;
    CLEANUP(causes_deinit) struct causes causes = {0};
    TRY(causes_of_kind(&causes, &summary->times, "hot"));
    for (size_t i = 0; i < causes.list.count; i++) {
        bool is_told = cause_is_large(&causes.list.items[i]);
        if (is_told)
            TRY(stands_out(&summary->times, &causes.list.items[i], &is_told));
        if (is_told)
            TRY(tell(summary, &causes.list.items[i]));
    }
    return NULL;
}

const struct summary_rule rule_running = {
    .table = &table_cpu,
    .columns = {[WEIGHT] = "weight", [CONTEXT] = "context"},
    .state_size = sizeof(struct batch),
    .take = take,
    .flush = flush,
    .conclude = conclude,
};
