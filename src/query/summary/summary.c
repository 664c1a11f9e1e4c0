/* Runs the rules of all sources, and keeps the weightiest sentences. */
#include "query/summary/summary.h"

#include "base/cleanup.h"
#include "query/frame_match.h"
#include "query/store/store.h"
#include "query/table/columns.h"
#include "sources/source.h"

#include <ctype.h>

enum {
    STACK_IDLE = 1,
    STACK_HELD_UP
};

struct running_rule {
    struct row_consumer consumer;
    const struct summary_rule *rule;
    struct summary *summary;
    void *state;
    const struct table_column *columns[RULE_COLUMNS];
    size_t column_count;
    struct plan plan;
    struct pipeline pipeline;
};

void summary_deinit(struct summary *summary)
{
    for (size_t i = 0; i < summary->rule_count; i++) {
        struct running_rule *running = summary->rules[i];
        if (running->rule->deinit)
            running->rule->deinit(running->state);
        pipeline_deinit(&running->pipeline);
        plan_deinit(&running->plan);
    }
    time_spent_deinit(&summary->times);
    ARRAY_DEINIT(&summary->sentences);
    pair_map_deinit(&summary->parents);
    pair_map_deinit(&summary->waiting_stacks);
    arena_deinit(&summary->arena);
}

static pk_error *take(struct row_consumer *consumer, const union cell *row,
                      const struct event *event)
{
    (void)event;
    const struct running_rule *running = CONTAINER_OF(consumer, struct running_rule, consumer);
    union cell values[RULE_COLUMNS];
    for (size_t i = 0; i < running->column_count; i++)
        values[i] = column_read(running->columns[i], row);
    return running->rule->take(running->summary, running->state, row, values);
}

static pk_error *add_rule(struct summary *summary, const struct summary_rule *rule)
{
    if (summary->rule_count == MOST_RULES)
        return error_new("more than %d rules for the summary", MOST_RULES);
    struct running_rule *running = ARENA_NEW(&summary->arena, struct running_rule, 1);
    TRY_ALLOC(running && (running->state = arena_alloc(&summary->arena, 1, rule->state_size + 1)));
    if (rule->shares_state)
        running->state = summary->rules[summary->rule_count - 1]->state;
    running->consumer = (struct row_consumer){.take = take, .cells = (2 << ROW_STACK) - 1};
    running->consumer.cells &= ~((uint64_t)rule->without_stacks << ROW_STACK);
    running->rule = rule;
    running->summary = summary;
    summary->rules[summary->rule_count++] = running;
    if (rule->follow) {
        summary->follower = rule;
        summary->follower_state = running->state;
    }
    struct query query = {.by = "pid", .where = rule->where, .without_idle = true};
    TRY(plan_init(&running->plan, rule->table, &query));
    TRY(pipeline_init(&running->pipeline, &running->plan));
    running->pipeline.consumer = &running->consumer;
    for (size_t i = 0; i < RULE_COLUMNS && rule->columns[i]; i++) {
        if (!(running->columns[i] = columns_find(running->plan.columns, rule->columns[i])))
            return error_new("the table %s has no column %s", rule->table->name, rule->columns[i]);
        running->consumer.cells |= UINT64_C(1) << running->columns[running->column_count++]->cell;
    }
    return NULL;
}

static pk_error *add_rules(struct summary *summary)
{
    for (const struct source *const *source = all_sources; *source; source++) {
        for (const struct summary_rule *const *rule = (*source)->rules; rule && *rule; rule++)
            TRY(add_rule(summary, *rule));
    }
    return NULL;
}

pk_error *summary_begin(struct summary *summary, struct scan *scan)
{
    TRY(add_rules(summary));
    for (size_t i = 0; i < summary->rule_count; i++)
        TRY(scan_add_pipeline(scan, &summary->rules[i]->pipeline));
    return NULL;
}

pk_error *summary_of_store(struct summary *summary, const struct store *store,
                           struct time_range range)
{
    TRY(add_rules(summary));
    AUTO_FREE bool *kept = malloc(store->threads.count + 1);
    TRY_ALLOC(kept);
    memset(kept, true, store->threads.count + 1);
    struct time_axis axis =
        time_axis_of((struct time_range){.from = store->start, .to = store->end}, range, 0, 1);
    /* A rule that follows the threads' time first gets its own rows. */
    for (int turn = 0; turn < 2; turn++) {
        for (size_t i = 0; i < summary->rule_count; i++) {
            struct running_rule *running = summary->rules[i];
            if ((running->rule->follow != NULL) != (turn == 0))
                continue;
            TRY(pipeline_begin(&running->pipeline, &axis, range, NULL));
            TRY(store_supply(store, &running->pipeline, kept));
        }
    }
    return summary_finish(summary);
}

pk_error *summary_add_time(struct summary *summary, const union cell *row, enum thread_state state,
                           const char *call, int64_t time, struct activity **out)
{
    TRY(activity_add(&summary->times, row, state, call, time, out));
    return summary->follower ? summary->follower->follow(summary->follower_state, *out,
                                                         row[ROW_TIME].number, time)
                             : NULL;
}

pk_error *summary_add(struct summary *summary, struct sentence sentence, struct buffer *text)
{
    buffer_append_byte(text, '.');
    TRY(buffer_check(text));
    text->data[0] = (uint8_t)toupper(text->data[0]);
    TRY_ALLOC((sentence.text = arena_copy(&summary->arena, text->data, text->size)) &&
              ARRAY_PUSH(&summary->sentences, sentence));
    buffer_clear(text);
    return NULL;
}

pk_error *sentence_about(struct summary *summary, const struct cause *cause,
                         const struct cause_names *names, const char *view, struct sentence *out)
{
    *out = (struct sentence){.kind = cause->kind,
                             .frame = names->blamed,
                             .weight = cause->weight,
                             .process = cause->activities[0]->thread->process,
                             .more.name = view};
    const char *function = names->frame ? names->frame->function : NULL;
    TRY_ALLOC(!function || (out->more.focus = arena_copy(&summary->arena, function,
                                                         function_stem_size(function))));
    return NULL;
}

static int compare_sentences(const void *left, const void *right)
{
    const struct sentence *a = left, *b = right;
    return COMPARE(a->is_aside, b->is_aside)
               ?: COMPARE(b->weight, a->weight)
               ?: strcmp(a->text, b->text);
}

static bool are_related(const struct sentence *a, const struct sentence *b)
{
    return a->frame && b->frame && a->frame->function == b->frame->function && !a->is_aside &&
           !b->is_aside;
}

static void drop_last_resorts(struct summary *summary)
{
    struct sentence *all = summary->sentences.items;
    bool has_better = false;
    size_t kept = 0;
    for (size_t i = 0; i < summary->sentences.count; i++)
        has_better |= !all[i].is_last_resort && !all[i].is_aside;
    for (size_t i = 0; i < summary->sentences.count; i++) {
        if (!has_better || !all[i].is_last_resort)
            all[kept++] = all[i];
    }
    summary->sentences.count = kept;
}

/* Of each function's sentences, the one that leads gets the weight of them all. */
static void rank(struct summary *summary)
{
    ARRAY_SORT(&summary->sentences, compare_sentences);
    struct sentence *all = summary->sentences.items;
    size_t count = summary->sentences.count;
    for (size_t i = 0; i < count; i++) {
        struct sentence *leader = &all[i];
        double sum = 0;
        bool is_first = true;
        for (size_t j = 0; j < count && is_first; j++) {
            if (j != i && !are_related(&all[i], &all[j]))
                continue;
            is_first = j >= i;
            sum += all[j].weight;
            leader = all[j].explains_others && !leader->explains_others ? &all[j] : leader;
        }
        if (is_first)
            leader->weight = MAX(MIN(sum, 1), all[i].weight + (leader != &all[i]) * 1e-6);
    }
    ARRAY_SORT(&summary->sentences, compare_sentences);
    summary->sentences.count = MIN(count, SUMMARY_SENTENCES);
}

static pk_error *list_waiting_stacks(struct summary *summary)
{
    for (size_t i = 0; i < summary->times.activities.count; i++) {
        const struct activity *activity = summary->times.activities.items[i];
        uint64_t key = (uintptr_t)activity->stack;
        if (activity->state == THREAD_BLOCKED && activity->call &&
            pair_map_get(&summary->waiting_stacks, key, 0) != STACK_HELD_UP)
            TRY_ALLOC(pair_map_put(&summary->waiting_stacks, key, 0,
                                   activity->kind ? STACK_HELD_UP : STACK_IDLE));
    }
    for (size_t i = 0; i < summary->times.threads.count; i++) {
        const struct activity *one = summary->times.threads.items[i]->activities;
        while (one &&
               pair_map_get(&summary->waiting_stacks, (uintptr_t)one->stack, 0) != STACK_IDLE)
            one = one->next;
        summary->idle_threads += one != NULL;
    }
    return NULL;
}

pk_error *summary_finish(struct summary *summary)
{
    for (size_t i = 0; i < summary->rule_count; i++) {
        const struct running_rule *running = summary->rules[i];
        TRY(running->rule->flush ? running->rule->flush(summary, running->state) : NULL);
    }
    TRY(activities_place(&summary->times));
    for (int step = 0; step < 3; step++) {
        for (size_t i = 0; i < summary->rule_count; i++) {
            const struct summary_rule *rule = summary->rules[i]->rule;
            __auto_type run = step == 0 ? rule->mark : step == 1 ? rule->weigh : rule->conclude;
            TRY(run ? run(summary, summary->rules[i]->state) : NULL);
        }
    }
    drop_last_resorts(summary);
    rank(summary);
    return list_waiting_stacks(summary);
}

const char *summary_all_clear(const struct summary *summary)
{
    if (!summary->times.threads.count ||
        (summary->sentences.count && !summary->sentences.items[0].is_aside))
        return NULL;
    return summary->times.has_waits ? "Nothing in the program stands out."
                                    : "Nothing stands out in the processor time.";
}
