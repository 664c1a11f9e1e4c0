/* The summary's rule for what sets slow regions apart from the others of their name. */
#include "base/cleanup.h"
#include "base/heap.h"
#include "base/map.h"
#include "base/search.h"
#include "base/spill.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "query/summary/summary.h"
#include "query/table/distribution.h"

#include <inttypes.h>

enum {
    LEAST_REGIONS = 8,
    SLOW_TIMES_MEDIAN = 4,
    LEAST_SLOW_NS = NS_PER_MS,
    LEAST_LONE_NS = 100 * NS_PER_MS, /* for a name with too few regions to compare */
    LEAST_CAUSE_NS = 20 * NS_PER_MS,
    MOST_SLOW = 4096, /* of one name */
    MOST_NAMES = 4,   /* that are looked into */
    BATCH_STRETCHES = 1 << 15,
};

/* Of all the time under the name, and of the slow regions' time. */
static const double NOTABLE_PART = 0.03, SERIOUS_PART = 0.1, CAUSE_PART = 0.4;
/* The user has said what matters by marking it, so this goes before the time of whole threads. */
static const double SERIOUS_WEIGHT = 1.2, NOTABLE_WEIGHT = 0.3;

struct stretch {
    const struct activity *activity;
    int64_t start;
    int64_t time;
};

struct named_regions {
    const char *name;
    uint64_t count;
    double time;
    struct distribution *durations;
    min_heap longest; /* by duration, with the start as rank and the thread as item */

    double median;
    int64_t least_slow;
    double slow_time;
    struct inside slow;
    bool was_preempted; /* enough that `slow` has to leave that time out */
};

struct slow_regions {
    struct map by_name;
    ARRAY(struct named_regions *) names;
    struct buffer batch; /* of stretches */
    struct spill earlier;
    int64_t forgotten_until; /* stretches are not kept while there has been no region */
    struct arena arena;
};

extern const struct table table_regions;

static void deinit(void *state)
{
    struct slow_regions *regions = state;
    for (size_t i = 0; i < regions->names.count; i++) {
        distribution_destroy(regions->names.items[i]->durations);
        ARRAY_DEINIT(&regions->names.items[i]->longest);
        inside_deinit(&regions->names.items[i]->slow);
    }
    map_deinit(&regions->by_name);
    ARRAY_DEINIT(&regions->names);
    buffer_deinit(&regions->batch);
    spill_deinit(&regions->earlier);
    arena_deinit(&regions->arena);
}

static uint64_t thread_key(int64_t pid, int64_t tid)
{
    return (uint64_t)pid << 32 | (uint32_t)tid;
}

static pk_error *take(struct summary *summary, void *state, const union cell *row,
                      const union cell *values)
{
    (void)summary;
    struct slow_regions *regions = state;
    struct bytes name = bytes_of_string(values[0].text ?: "");
    struct named_regions *named = map_get(&regions->by_name, name);
    if (!named) {
        TRY_ALLOC((named = ARENA_NEW(&regions->arena, struct named_regions, 1)) &&
                  ARRAY_PUSH(&regions->names, named) && map_put(&regions->by_name, name, named));
        named->name = values[0].text ?: "";
    }
    int64_t duration = MAX(row[ROW_DURATION].number, 0);
    named->count++;
    named->time += (double)duration;
    TRY_ALLOC(distribution_add(&named->durations, (struct split_number){(double)duration}));
    if (duration < LEAST_SLOW_NS)
        return NULL;
    uintptr_t thread = thread_key(row[ROW_PID].number, row[ROW_TID].number);
    TRY_ALLOC(heap_push(
        &named->longest,
        (struct heap_entry){.key = duration, .rank = row[ROW_TIME].bits, .item = (void *)thread}));
    if (named->longest.count > MOST_SLOW)
        heap_pop(&named->longest);
    return NULL;
}

static pk_error *follow(void *state, const struct activity *activity, int64_t start, int64_t time)
{
    struct slow_regions *regions = state;
    struct stretch stretch = {.activity = activity, .start = start, .time = time};
    buffer_append(&regions->batch, &stretch, sizeof stretch);
    if (regions->batch.size < BATCH_STRETCHES * sizeof stretch)
        return buffer_check(&regions->batch);
    if (regions->names.count)
        TRY(spill_append(&regions->earlier, buffer_bytes(&regions->batch)));
    else
        regions->forgotten_until = MAX(regions->forgotten_until, start);
    buffer_clear(&regions->batch);
    return NULL;
}

/* The limit is a round number of microseconds, so that --inside can name the same regions. */
static pk_error *choose_slow(const struct slow_regions *regions, struct named_regions *named)
{
    if (!named->longest.count)
        return NULL;
    bool has_usual = named->count >= LEAST_REGIONS;
    named->median = has_usual ? distribution_percentile(named->durations, 50).nearest : 0;
    double least =
        has_usual ? MAX(SLOW_TIMES_MEDIAN * named->median, LEAST_SLOW_NS) : LEAST_LONE_NS - 1;
    if (named->longest.count == MOST_SLOW)
        least = MAX(least, (double)named->longest.items[0].key);
    int64_t unit = 1;
    while (least / (double)unit >= 100)
        unit *= 10;
    named->least_slow = (int64_t)MIN(least / (double)unit + 1, (double)(INT64_MAX / unit)) * unit;
    for (size_t i = 0; i < named->longest.count; i++) {
        const struct heap_entry *one = &named->longest.items[i];
        union cell row[ROW_OWN] = {[ROW_TIME].bits = one->rank,
                                   [ROW_DURATION].number = one->key,
                                   [ROW_PID].bits = (uintptr_t)one->item >> 32,
                                   [ROW_TID].bits = (uint32_t)(uintptr_t)one->item};
        if (one->key > named->least_slow && row[ROW_TIME].number >= regions->forgotten_until)
            TRY_ALLOC(inside_add(&named->slow, row));
    }
    inside_finish(&named->slow);
    for (size_t i = 0; i < named->slow.intervals.count; i++) {
        const struct thread_interval *one = &named->slow.intervals.items[i];
        named->slow_time += (double)one->end - (double)one->start;
    }
    return NULL;
}

/* Sums of what lies within the slow regions. */
struct sums {
    double *ready; /* by interval: the waits for a processor */
    double *times; /* by activity: all else, once the intervals have been chosen; or NULL */
};

static void add_batch(const struct inside *slow, struct bytes batch, struct sums sums)
{
    const struct thread_interval *all = slow->intervals.items;
    for (size_t at = 0; at < batch.size; at += sizeof(struct stretch)) {
        struct stretch one;
        memcpy(&one, batch.data + at, sizeof one);
        enum thread_state state = one.activity->state;
        uint64_t thread = thread_key(one.activity->thread->pid, one.activity->thread->tid);
        size_t after = COUNT_LEADING(i, slow->intervals.count,
                                     all[i].thread < thread ||
                                         (all[i].thread == thread && all[i].start <= one.start));
        if (!after || all[after - 1].thread != thread || one.start > all[after - 1].end)
            continue;
        /* A sample stands for time on both sides of it. */
        double left = (double)all[after - 1].end - (double)one.start;
        double time = state <= THREAD_IN_KERNEL ? (double)one.time : MIN((double)one.time, left);
        if (state == THREAD_READY && !sums.times)
            sums.ready[after - 1] += time;
        else if (state != THREAD_READY && sums.times)
            sums.times[one.activity->index] += time;
    }
}

static pk_error *add_all(const struct slow_regions *regions, const struct inside *slow,
                         struct sums sums)
{
    size_t size = BATCH_STRETCHES * sizeof(struct stretch);
    AUTO_FREE uint8_t *batch = malloc(size);
    TRY_ALLOC(batch);
    add_batch(slow, buffer_bytes(&regions->batch), sums);
    for (uint64_t at = 0; at < spill_size(&regions->earlier); at += size) {
        TRY(spill_read(&regions->earlier, at, batch, size));
        add_batch(slow, bytes_of(batch, size), sums);
    }
    return NULL;
}

/* On a busy machine any region may be slow, and those would hide the ones that are so by nature. */
static pk_error *drop_preempted(struct slow_regions *regions, struct named_regions *named)
{
    struct thread_interval *all = named->slow.intervals.items;
    size_t count = named->slow.intervals.count, kept = 0;
    double *ready = ARENA_NEW(&regions->arena, double, count), before = named->slow_time;
    TRY_ALLOC(ready);
    TRY(add_all(regions, &named->slow, (struct sums){.ready = ready}));
    named->slow_time = 0;
    for (size_t i = 0; i < count; i++) {
        double time = (double)all[i].end - (double)all[i].start - ready[i];
        if (time <= (double)named->least_slow)
            continue;
        named->slow_time += time;
        all[kept++] = all[i];
    }
    named->slow.intervals.count = kept;
    named->time -= before - named->slow_time;
    named->was_preempted = kept < count || named->slow_time < 0.95 * before;
    return NULL;
}

static pk_error *find_causes(struct slow_regions *regions, const struct time_spent *spent,
                             const struct inside *slow, struct causes *causes)
{
    double *times = ARENA_NEW(&regions->arena, double, spent->activities.count);
    TRY_ALLOC(times);
    TRY(add_all(regions, slow, (struct sums){.times = times}));
    for (size_t i = 0; i < spent->activities.count; i++) {
        const struct activity *whole = spent->activities.items[i];
        if (!(times[i] > 0) || !whole->place.frame)
            continue;
        struct activity *part = arena_copy(&regions->arena, whole, sizeof *whole);
        TRY_ALLOC(part && ARRAY_PUSH(&causes->activities, part));
        part->time = times[i];
        part->kind = whole->state == THREAD_BLOCKED ? "blocked" : "running";
    }
    return causes_group(causes, spent, true);
}

static pk_error *name_slow_ones(struct summary *summary, const struct named_regions *named,
                                const char **out)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_append_string(&text, "name == \"");
    for (const char *at = named->name; *at; at++)
        buffer_printf(&text, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    buffer_printf(&text, "\" && duration > %.10gms", (double)named->least_slow / NS_PER_MS);
    TRY(buffer_check(&text));
    TRY_ALLOC(*out = arena_copy(&summary->arena, text.data, text.size));
    return NULL;
}

static pk_error *tell(struct summary *summary, struct slow_regions *regions,
                      const struct named_regions *named)
{
    CLEANUP(causes_deinit) struct causes causes = {0};
    TRY(find_causes(regions, &summary->times, &named->slow, &causes));
    const struct cause *cause = causes.list.items;
    uint64_t count = named->slow.intervals.count;
    /* It then takes longer in each than two usual regions do in all, so it is what differs. */
    if (!causes.list.count || cause->time < LEAST_CAUSE_NS ||
        cause->time < CAUSE_PART * named->slow_time ||
        cause->time < 2 * named->median * (double)count)
        return NULL;
    AUTO_BUFFER struct buffer text = {0};
    char words[4][QUANTITY_TEXT_SIZE];
    double share = MIN(cause->time / named->slow_time, 1);
    bool is_lone = named->count < LEAST_REGIONS;
    if (named->count == 1)
        buffer_printf(&text, "the only %s region", named->name);
    else
        buffer_printf(&text, "%s of %s %s regions", format_count(count, words[0]),
                      format_count(named->count, words[1]), named->name);
    bool is_exact = is_lone && count == 1;
    buffer_printf(
        &text, " %s %s%s%s, ", count == 1 ? "takes" : "take", is_exact ? "" : "over ",
        format_duration(is_exact ? named->slow_time : (double)named->least_slow, words[2]),
        named->was_preempted ? " apart from waits for a processor" : "");
    if (!is_lone)
        buffer_printf(&text, "where the median is %s, ", format_duration(named->median, words[3]));
    buffer_append_string(&text, count == 1 ? "and spends " : "and spend ");
    append_percent(&text, share);
    buffer_append_string(&text, " of that time");
    struct cause_names names;
    TRY(append_where(&text, cause, &names));
    struct sentence sentence;
    bool is_blocked = cause->activities[0]->state == THREAD_BLOCKED;
    TRY(sentence_about(summary, cause, &names, is_blocked ? "waits" : "inclusive", &sentence));
    sentence.kind = "regions";
    sentence.share = share;
    sentence.weight =
        named->slow_time >= SERIOUS_PART * named->time ? SERIOUS_WEIGHT : NOTABLE_WEIGHT;
    sentence.explains_others = true;
    sentence.is_last_resort = is_lone;
    sentence.more.focus = NULL;
    TRY(name_slow_ones(summary, named, &sentence.more.inside));
    /* Regions within each other have one cause. */
    for (size_t i = 0; i < summary->sentences.count; i++) {
        const struct sentence *other = &summary->sentences.items[i];
        if (other->more.inside && other->is_last_resort <= is_lone &&
            other->frame->function == sentence.frame->function)
            return NULL;
    }
    return summary_add(summary, sentence, &text);
}

static int compare_slow_times(const void *left, const void *right)
{
    const struct named_regions *a = *(struct named_regions *const *)left,
                               *b = *(struct named_regions *const *)right;
    return COMPARE(a->count < LEAST_REGIONS, b->count < LEAST_REGIONS) ?: COMPARE(b->slow_time, a->slow_time) ?: strcmp(a->name, b->name);
}

static pk_error *conclude(struct summary *summary, void *state)
{
    struct slow_regions *regions = state;
    for (size_t i = 0; i < regions->names.count && summary->times.threads.count; i++)
        TRY(choose_slow(regions, regions->names.items[i]));
    ARRAY_SORT(&regions->names, compare_slow_times);
    for (size_t i = 0; i < MIN(regions->names.count, MOST_NAMES); i++) {
        struct named_regions *named = regions->names.items[i];
        TRY(named->slow_time > 0 ? drop_preempted(regions, named) : NULL);
        if (named->slow_time > 0 && named->slow_time >= NOTABLE_PART * named->time)
            TRY(tell(summary, regions, named));
    }
    return NULL;
}

const struct summary_rule rule_slow_regions = {
    .table = &table_regions,
    .columns = {"name"},
    .state_size = sizeof(struct slow_regions),
    .without_stacks = true,
    .deinit = deinit,
    .take = take,
    .follow = follow,
    .conclude = conclude,
};
