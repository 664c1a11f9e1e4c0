/* The summary's rule for growth: measurements say how much, and page faults say where. */
#include "base/text.h"
#include "query/summary/summary.h"

enum {
    QUARTERS = 4,
    NOTABLE_BYTES = 8 << 20,
    SERIOUS_BYTES = 24 << 20,
    SUDDEN_BYTES = 128 << 20,
    LEAST_FAULT_SAMPLES = 4,
};

/* Growth is steady if three quarters of the process's life each bring this part of it. */
static const double STEADY_PART = 0.05, LEAST_PART_OF_PEAK = 0.05;
/* Steady growth ends in failure, so it goes before anything that only costs time. */
static const double SERIOUS_WEIGHT = 1.1, SUDDEN_WEIGHT = 0.45, NOTABLE_WEIGHT = 0.25;

struct measurement {
    int64_t pid;
    int64_t time;
    int64_t rss;
    const char *process;
};

struct growth {
    const struct measurement *first;
    const struct measurement *peak;
    double weight;
};

struct sizes {
    ARRAY(struct measurement) measurements;
    struct time_spent faults; /* whose times are counts */
};

extern const struct table table_memory, table_faults;

static void deinit(void *state)
{
    struct sizes *sizes = state;
    ARRAY_DEINIT(&sizes->measurements);
    time_spent_deinit(&sizes->faults);
}

static pk_error *take_size(struct summary *summary, void *state, const union cell *row,
                           const union cell *values)
{
    (void)summary;
    TRY_ALLOC(ARRAY_PUSH(&((struct sizes *)state)->measurements,
                         (struct measurement){.pid = row[ROW_PID].number,
                                              .time = row[ROW_TIME].number,
                                              .rss = values[0].number,
                                              .process = row[ROW_PROCESS].text}));
    return NULL;
}

static pk_error *take_fault(struct summary *summary, void *state, const union cell *row,
                            const union cell *values)
{
    (void)summary;
    struct activity *activity;
    return activity_add(&((struct sizes *)state)->faults, row, THREAD_RUNNING, NULL,
                        values[0].number, &activity);
}

static int compare_measurements(const void *left, const void *right)
{
    const struct measurement *a = left, *b = right;
    return COMPARE(a->pid, b->pid) ?: COMPARE(a->time, b->time);
}

static struct growth growth_of(const struct measurement *all, size_t count)
{
    struct growth growth = {.first = all, .peak = all};
    for (size_t i = 0; i < count; i++)
        growth.peak = all[i].rss > growth.peak->rss ? &all[i] : growth.peak;
    double rise = (double)growth.peak->rss - (double)all->rss, highest = (double)all->rss;
    double life = (double)all[count - 1].time - (double)all->time;
    int rising = 0;
    for (size_t quarter = 1, i = 0; quarter <= QUARTERS; quarter++) {
        double before = highest;
        for (; i < count &&
               ((double)all[i].time - (double)all->time) * QUARTERS <= life * (double)quarter;
             i++)
            highest = MAX(highest, (double)all[i].rss);
        rising += highest - before >= STEADY_PART * rise;
    }
    bool is_steady = rising >= QUARTERS - 1;
    if (rise >= LEAST_PART_OF_PEAK * (double)growth.peak->rss)
        growth.weight = is_steady && rise >= SERIOUS_BYTES   ? SERIOUS_WEIGHT
                        : rise >= SUDDEN_BYTES               ? SUDDEN_WEIGHT
                        : is_steady && rise >= NOTABLE_BYTES ? NOTABLE_WEIGHT
                                                             : 0;
    return growth;
}

static pk_error *append_faults(struct buffer *text, struct time_spent *faults, int64_t pid,
                               struct cause_names *names)
{
    TRY(activities_place(faults));
    CLEANUP(causes_deinit) struct causes causes = {0};
    double all = 0;
    uint64_t samples = 0;
    for (size_t i = 0; i < faults->activities.count; i++) {
        struct activity *activity = faults->activities.items[i];
        if (activity->thread->pid != pid)
            continue;
        TRY_ALLOC(ARRAY_PUSH(&causes.activities, activity));
        all += activity->time;
        samples += activity->count;
    }
    TRY(causes_group(&causes, faults, true));
    const struct cause *most = causes.list.items;
    if (samples < LEAST_FAULT_SAMPLES || !causes.list.count || !most->activities[0]->place.frame ||
        3 * most->time < all)
        return NULL;
    buffer_append_string(text, ", with ");
    append_percent(text, most->time / all);
    buffer_append_string(text, " of its page faults");
    return append_where(text, most, names);
}

static pk_error *tell(struct summary *summary, struct sizes *sizes, struct growth growth)
{
    AUTO_BUFFER struct buffer text = {0};
    char first[QUANTITY_TEXT_SIZE], peak[QUANTITY_TEXT_SIZE], time[QUANTITY_TEXT_SIZE];
    buffer_printf(&text, "the resident memory of %s (%d) grows from %s to %s in %s",
                  growth.peak->process, (int)growth.peak->pid,
                  format_size((uint64_t)growth.first->rss, first),
                  format_size((uint64_t)growth.peak->rss, peak),
                  format_duration((double)growth.peak->time - (double)growth.first->time, time));
    struct cause_names names = {0};
    TRY(append_faults(&text, &sizes->faults, growth.peak->pid, &names));
    return summary_add(
        summary,
        (struct sentence){.kind = "memory",
                          .frame = names.blamed,
                          .share = 1 - (double)growth.first->rss / (double)growth.peak->rss,
                          .weight = growth.weight,
                          .explains_others = true,
                          .more.name = names.frame ? "faults" : "memory-over-time"},
        &text);
}

static pk_error *conclude(struct summary *summary, void *state)
{
    struct sizes *sizes = state;
    ARRAY_SORT(&sizes->measurements, compare_measurements);
    const struct measurement *all = sizes->measurements.items;
    size_t count = sizes->measurements.count;
    int64_t first = INT64_MAX, last = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        first = MIN(first, all[i].time);
        last = MAX(last, all[i].time);
    }
    struct growth most = {0};
    for (size_t at = 0, end = 0; at < count; at = end) {
        while (end < count && all[end].pid == all[at].pid)
            end++;
        struct growth growth = growth_of(all + at, end - at);
        /* A child that has ended, such as a compiler, has given its memory back. */
        if (all[end - 1].time < last - (last / 10 - first / 10) ||
            all[at].time > first / 2 + last / 2)
            growth.weight = MIN(growth.weight, NOTABLE_WEIGHT);
        if (growth.weight > most.weight ||
            (most.peak && growth.weight >= most.weight && growth.peak->rss > most.peak->rss))
            most = growth;
    }
    return most.peak ? tell(summary, sizes, most) : NULL;
}

const struct summary_rule rule_growth = {
    .table = &table_memory,
    .columns = {"rss"},
    .state_size = sizeof(struct sizes),
    .deinit = deinit,
    .take = take_size,
    .conclude = conclude,
};

const struct summary_rule rule_growth_faults = {
    .table = &table_faults,
    .where = "kind == 'minor'",
    .columns = {"weight"},
    .shares_state = true,
    .take = take_fault,
};
