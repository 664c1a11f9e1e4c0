/* The summary's rules for I/O, sleeping, slow peers, locks and too few processors. */
#include "base/text.h"
#include "sources/waits/tables/reasons.h"

/* Threads lack processors if they wait for one this much; by their own doing if this many a one. */
static const double STARVED = 0.3, CROWDED = 1.5;

enum {
    MANY_WAITS = 20
};

enum {
    REASON,
    CALL,
    LOCK,
    IS_SLEEP,
    WAKER_PID,
    WAKER_TID,
    WAKER_STACK,
    READY
};

struct waiting {
    blocking_list blockings;
    /* These two have the bits of a double, by an activity's index and... */
    struct pair_map wakers_time;  /* ...a waker */
    struct pair_map holders_time; /* ...the stack that released the lock */
    struct pair_map releases;     /* when a lock last woke a thread, by pid and address */
    struct pair_map processors;   /* the same sums of the waits for each, by its number and 0 */
};

extern const struct table table_waits;

static void deinit(void *state)
{
    struct waiting *waiting = state;
    ARRAY_DEINIT(&waiting->blockings);
    pair_map_deinit(&waiting->wakers_time);
    pair_map_deinit(&waiting->holders_time);
    pair_map_deinit(&waiting->releases);
    pair_map_deinit(&waiting->processors);
}

static pk_error *add_to(struct pair_map *sums, uint64_t first, uint64_t second, double time,
                        double *out)
{
    union cell sum = {.bits = pair_map_get(sums, first, second)};
    *out = sum.real += time;
    TRY_ALLOC(!sum.bits || pair_map_put(sums, first, second, sum.bits));
    return NULL;
}

/* Threads that queue for a lock wake each other, so each answers only for the time since the last.
 */
static pk_error *add_holder(struct waiting *waiting, const struct activity *activity,
                            const union cell *row, const union cell *values)
{
    uint64_t start = row[ROW_TIME].bits, ready = (uint64_t)MAX(values[READY].number, 0);
    uint64_t end = start + row[ROW_DURATION].bits - MIN(ready, row[ROW_DURATION].bits);
    uint64_t last = pair_map_get(&waiting->releases, row[ROW_PID].bits, values[LOCK].bits);
    if (end <= MAX(start, last))
        return NULL;
    TRY_ALLOC(pair_map_put(&waiting->releases, row[ROW_PID].bits, values[LOCK].bits, end));
    return add_to(&waiting->holders_time, activity->index, values[WAKER_STACK].bits,
                  (double)(end - MAX(start, last)), &(double){0});
}

static pk_error *take(struct summary *summary, void *state, const union cell *row,
                      const union cell *values)
{
    struct waiting *waiting = state;
    struct activity *activity;
    bool is_blocked = *values[REASON].text == 'b';
    const char *call =
        is_blocked && values[CALL].text && *values[CALL].text ? values[CALL].text : NULL;
    double time = (double)MAX(row[ROW_DURATION].number, 0), sum;
    TRY(summary_add_time(summary, row, is_blocked ? THREAD_BLOCKED : THREAD_READY, call,
                         row[ROW_DURATION].number, &activity));
    if (!is_blocked) {
        activity->kind = "processors";
        return row[ROW_CPU].number < 0
                   ? NULL
                   : add_to(&waiting->processors, row[ROW_CPU].bits, 0, time, &sum);
    }
    TRY_ALLOC(ARRAY_RESERVE(&waiting->blockings, activity->index + 1));
    struct blocking *blocking = &waiting->blockings.items[activity->index];
    blocking->is_lock |= values[LOCK].number != NO_NUMBER;
    blocking->sleep_time += values[IS_SLEEP].number ? time : 0;
    if (values[WAKER_TID].number == NO_NUMBER)
        return NULL;
    uint64_t waker = values[WAKER_PID].bits << 32 | (uint32_t)values[WAKER_TID].bits;
    TRY(add_to(&waiting->wakers_time, activity->index, waker, time, &sum));
    blocking->woken_time += time;
    if (sum > blocking->waker_time) {
        blocking->waker_time = sum;
        blocking->waker = waker;
    }
    return values[LOCK].number != NO_NUMBER ? add_holder(waiting, activity, row, values) : NULL;
}

static pk_error *weigh(struct summary *summary, void *state)
{
    struct waiting *waiting = state;
    const struct time_spent *times = &summary->times;
    if (!times->has_waits)
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(&waiting->blockings, times->activities.count));
    return waits_weigh(summary, waiting->blockings.items, &waiting->wakers_time);
}

/* The function that held the lock for over half of the time that the cause's threads waited. */
static pk_error *find_holder(const struct waiting *waiting, const struct cause *cause,
                             const struct stack_frame **out)
{
    CLEANUP(pair_map_deinit) struct pair_map members = {0};
    CLEANUP(pair_map_deinit) struct pair_map by_function = {0};
    double woken = 0, all = 0, most = 0, sum;
    for (size_t i = 0; i < cause->count; i++) {
        TRY_ALLOC(pair_map_put(&members, cause->activities[i]->index, 0, 1));
        woken += waiting->blockings.items[cause->activities[i]->index].woken_time;
    }
    *out = NULL;
    for (size_t i = 0; i < waiting->holders_time.capacity; i++) {
        const struct pair_entry *entry = &waiting->holders_time.entries[i];
        if (!entry->value || !pair_map_get(&members, entry->first, 0))
            continue;
        struct place place = place_of((union cell){.bits = entry->second}.stack, true);
        double time = (union cell){.bits = entry->value}.real;
        all += time;
        TRY(add_to(&by_function, (uintptr_t)place_function(&place), 0, time, &sum));
        *out = sum > most ? place.frame : *out;
        most = MAX(most, sum);
    }
    *out = 2 * most > all && 2 * woken > cause->time ? *out : NULL;
    return NULL;
}

/* ", waiting for the thread db (12), which spends 90% of the time in ..." */
static pk_error *append_peer(struct buffer *text, const struct time_spent *times,
                             const struct waiting *waiting, const struct cause *cause,
                             struct sentence *sentence)
{
    const struct blocking *longest = &waiting->blockings.items[cause->activities[0]->index];
    double time = 0;
    for (size_t i = 0; i < cause->count; i++) {
        const struct blocking *one = &waiting->blockings.items[cause->activities[i]->index];
        longest = one->waker_time > longest->waker_time ? one : longest;
    }
    for (size_t i = 0; i < cause->count; i++) {
        const struct blocking *one = &waiting->blockings.items[cause->activities[i]->index];
        time += one->waker == longest->waker ? one->waker_time : 0;
    }
    const struct timed_thread *peer = blocking_waker(times, longest);
    if (!peer || 2 * time <= cause->time)
        return NULL;
    buffer_printf(text, ", %swaiting for ", time < 0.95 * cause->time ? "mostly " : "");
    append_thread_words(text, times, peer);
    sentence->more = (struct query){.name = "wakers"};
    CLEANUP(causes_deinit) struct causes own = {0};
    TRY(causes_of_thread(&own, times, peer));
    if (!own.list.count || 2 * own.list.items[0].time <= own.list.items[0].own_time)
        return NULL;
    buffer_append_string(text, ", which spends");
    append_share(text, times, &own.list.items[0]);
    return append_where(text, &own.list.items[0], &(struct cause_names){0});
}

static pk_error *tell(struct summary *summary, const struct waiting *waiting,
                      const struct cause *cause)
{
    AUTO_BUFFER struct buffer text = {0};
    bool is_lock = strcmp(cause->kind, "lock") == 0, is_sleep = strcmp(cause->kind, "sleep") == 0;
    append_subject(&text, &summary->times, cause,
                   is_lock    ? "waits"
                   : is_sleep ? "sleeps"
                              : "is blocked",
                   is_lock    ? "wait"
                   : is_sleep ? "sleep"
                              : "are blocked");
    double share = append_share(&text, &summary->times, cause);
    buffer_append_string(&text, is_lock ? " for a lock" : "");
    struct cause_names names;
    TRY(append_where(&text, cause, &names));
    struct sentence sentence;
    TRY(sentence_about(summary, cause, &names, "waits", &sentence));
    sentence.share = share;
    const struct stack_frame *holder = NULL;
    if (is_lock && starts_with(cause->activities[0]->call, "futex"))
        sentence.more = (struct query){.name = "locks"};
    if (is_lock)
        TRY(find_holder(waiting, cause, &holder));
    if (holder) {
        buffer_append_string(&text, "; it is mostly held by ");
        append_frame_words(&text, holder);
        sentence.frame = holder;
    }
    sentence.explains_others = is_lock;
    if (strcmp(cause->kind, "peer") == 0) {
        sentence.kind = "io";
        TRY(append_peer(&text, &summary->times, waiting, cause, &sentence));
    } else if (!is_lock) {
        append_waiter(&text, cause);
    }
    return summary_add(summary, sentence, &text);
}

/* The threads of one program that wait much for a processor, as one cause. */
static pk_error *find_starved(const struct time_spent *times, struct causes *out,
                              struct arena *arena)
{
    for (size_t i = 0; i < times->threads.count; i++) {
        struct timed_thread *thread = times->threads.items[i];
        if (thread->times[THREAD_READY] < STARVED * thread_lifetime(times, thread))
            continue;
        struct activity *all = ARENA_NEW(arena, struct activity, 1);
        TRY_ALLOC(all && ARRAY_PUSH(&out->activities, all));
        *all = (struct activity){.thread = thread,
                                 .state = THREAD_READY,
                                 .time = thread->times[THREAD_READY],
                                 .kind = "processors",
                                 .factor = 1};
    }
    return causes_group(out, times, true);
}

static pk_error *append_main_work(struct buffer *text, const struct time_spent *times,
                                  const struct cause *starved, struct cause_names *names)
{
    CLEANUP(causes_deinit) struct causes work = {0};
    for (size_t i = 0; i < starved->count; i++) {
        for (struct activity *one = starved->activities[i]->thread->activities; one;
             one = one->next)
            TRY_ALLOC(one->state > THREAD_IN_KERNEL || ARRAY_PUSH(&work.activities, one));
    }
    TRY(causes_group(&work, times, true));
    if (!work.list.count || 2 * work.list.items[0].time <= starved->running_time ||
        !work.list.items[0].activities[0]->place.frame)
        return NULL;
    buffer_append_string(text, "; they mostly run");
    return append_where(text, &work.list.items[0], names);
}

/* Those that threads waited for. One that they met only before they were pinned does not count. */
static size_t count_processors(const struct pair_map *waits)
{
    double most = 0;
    size_t count = 0;
    for (size_t i = 0; i < waits->capacity; i++)
        most = MAX(most, (union cell){.bits = waits->entries[i].value}.real);
    for (size_t i = 0; i < waits->capacity; i++)
        count += (union cell){.bits = waits->entries[i].value}.real > most / 20;
    return count;
}

static pk_error *tell_of_processors(struct summary *summary, const struct waiting *waiting)
{
    const struct time_spent *times = &summary->times;
    CLEANUP(causes_deinit) struct causes starved = {0};
    TRY(find_starved(times, &starved, &summary->arena));
    const struct cause *cause = starved.list.items;
    if (!starved.list.count || !cause_is_large(cause))
        return NULL;
    double demand = 0, used = 0;
    for (size_t i = 0; i < times->threads.count; i++) {
        const struct timed_thread *thread = times->threads.items[i];
        used += thread_running_time(thread) / time_spent_duration(times);
        demand += (thread_running_time(thread) + thread->times[THREAD_READY]) /
                  time_spent_duration(times);
    }
    size_t processors = count_processors(&waiting->processors);
    bool is_crowded = processors && cause->threads > processors &&
                      (cause->time + cause->running_time) / time_spent_duration(times) >=
                          CROWDED * (double)processors;
    AUTO_BUFFER struct buffer text = {0};
    struct cause_names names = {0};
    append_subject(&text, times, cause, "waits", "wait");
    double share = append_share(&text, times, cause);
    buffer_append_string(&text, " for a processor");
    if (is_crowded) {
        buffer_printf(&text, ", as on average %.1f threads compete for %zu", demand, processors);
        TRY(append_main_work(&text, times, cause, &names));
    } else if (used > 0 && used < 0.7 * (double)processors) {
        buffer_printf(&text, ", although the recorded threads use only %.2g processors", used);
    }
    return summary_add(
        summary,
        (struct sentence){.kind = cause->kind,
                          .frame = names.blamed,
                          .share = share,
                          .weight = cause->weight,
                          .explains_others = true,
                          .is_aside = !is_crowded,
                          .more = {.name = "waits-over-time", .where = "reason == \"preempted\""}},
        &text);
}

/* From outside, a brief wait has a stack only if pikes happens to look during it. */
static pk_error *tell_of_unseen(struct summary *summary)
{
    CLEANUP(causes_deinit) struct causes unseen = {0};
    for (size_t i = 0; i < summary->times.activities.count; i++) {
        struct activity *activity = summary->times.activities.items[i];
        TRY_ALLOC(!activity_is_unseen(activity) || activity->count < MANY_WAITS ||
                  ARRAY_PUSH(&unseen.activities, activity));
    }
    TRY(causes_group(&unseen, &summary->times, false));
    struct cause *cause = unseen.list.items;
    if (!unseen.list.count || 2 * cause->time < cause->own_time)
        return NULL;
    AUTO_BUFFER struct buffer text = {0};
    cause->unseen = 0;
    append_subject(&text, &summary->times, cause, "is blocked", "are blocked");
    double share = append_share(&text, &summary->times, cause);
    buffer_append_string(&text, " in waits whose stacks were not recorded, perhaps only for work");
    return summary_add(
        summary,
        (struct sentence){
            .kind = "unknown", .share = share, .is_aside = true, .more.name = "waits"},
        &text);
}

static pk_error *conclude(struct summary *summary, void *state)
{
    static const char *const kinds[] = {"io", "lock", "sleep", "peer"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        CLEANUP(causes_deinit) struct causes causes = {0};
        TRY(causes_of_kind(&causes, &summary->times, kinds[i]));
        for (size_t j = 0; j < causes.list.count; j++) {
            const struct cause *cause = &causes.list.items[j];
            TRY(cause_is_large(cause) ? tell(summary, state, cause) : NULL);
        }
    }
    TRY(tell_of_unseen(summary));
    return tell_of_processors(summary, state);
}

const struct summary_rule rule_waiting = {
    .table = &table_waits,
    .columns = {[REASON] = "reason",
                [CALL] = "call",
                [LOCK] = "lock",
                [IS_SLEEP] = "is_sleep",
                [WAKER_PID] = "waker_pid",
                [WAKER_TID] = "waker_tid",
                [WAKER_STACK] = "waker_stack",
                [READY] = "ready"},
    .state_size = sizeof(struct waiting),
    .deinit = deinit,
    .take = take,
    .weigh = weigh,
    .conclude = conclude,
};
