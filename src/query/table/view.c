/* The first step of grouping, which every row goes through. */
#include "query/table/view.h"

struct time_axis time_axis_of(struct time_range whole, struct time_range range, int64_t step,
                              size_t most)
{
    static const int64_t tenths[] = {10, 15, 20, 25, 30, 40, 50, 60, 80};
    int64_t start = MIN(MAX(whole.from, range.from), whole.to);
    int64_t end = MAX(MIN(whole.to, range.to), start), length;
    if (__builtin_sub_overflow(end, start, &length))
        length = INT64_MAX;
    length = MAX(length, 1);
    int64_t least = (length - 1) / (int64_t)MAX(most, 4) + 1;
    for (int64_t scale = 10; !step; scale *= step ? 1 : 10) {
        for (size_t i = 0; !step && i < COUNT_OF(tenths); i++)
            step = tenths[i] * scale >= least ? tenths[i] * scale : 0;
    }
    return (struct time_axis){.origin = whole.from,
                              .start = start,
                              .end = end,
                              .step = step,
                              .count = (size_t)((length - 1) / step + 1)};
}

/* The start of the time's interval, from the origin. */
static int64_t interval_start(const struct time_axis *axis, int64_t time)
{
    int64_t offset;
    if (time == NO_NUMBER || __builtin_sub_overflow(time, axis->start, &offset) ||
        offset < -INT64_MAX / 2)
        return NO_NUMBER;
    int64_t into = offset % axis->step;
    uint64_t floor = (uint64_t)(offset - into) - (uint64_t)(into < 0 ? axis->step : 0);
    return (int64_t)(floor + (uint64_t)axis->start - (uint64_t)axis->origin);
}

static pk_error *add_any(struct view *view, const union cell *row)
{
    union cell *key = view->pending[0].key;
    for (size_t i = 0; i < view->groups.key_words; i++)
        key[i] = row[view->sources[i]];
    for (uint32_t left = view->time_words; left; left &= left - 1) {
        union cell *time = &key[__builtin_ctz(left)];
        time->number = interval_start(&view->axis, time->number);
    }
    union cell *entry = tuples_get(&view->groups, key);
    TRY_ALLOC(entry);
    entry->bits = 1;
    TRY_ALLOC(totals_add_row(view_totals(view, entry), view->plan, &view->axis, row));
    return NULL;
}

static ALWAYS_INLINE void flush_pending(struct view *view, size_t words)
{
    bool has_sum = view->plan->tally_count > 1;
    for (size_t i = 0; i < view->pending_count; i++) {
        const struct pending_row *row = &view->pending[i];
        union cell *entry = tuples_probe(&view->groups, row->key, words, row->home);
        entry->bits = 1;
        entry[1 + words].real += (double)row->count;
        if (has_sum)
            sum_add((union total *)&entry[2 + words], row->amount);
    }
    view->pending_count = 0;
}

/* For the usual plan, which has a count and at most one sum of a plain cell. */
static ALWAYS_INLINE pk_error *add_summed(struct view *view, const union cell *row, size_t words)
{
    int64_t amount =
        view->plan->tally_count > 1 ? row[view->plan->tallies[1].column.cell].number : 0;
    amount = amount == NO_NUMBER ? 0 : amount;
    struct pending_row *pending = &view->pending[view->pending_count];
    if (!view->pending_count) {
        TRY_ALLOC(tuples_reserve(&view->groups, VIEW_BATCH));
    } else if (!amount) {
        /* Rows that are only counted often come in runs. */
        uint64_t difference = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < words; i++)
            difference |= pending[-1].key[i].bits ^ row[view->sources[i]].bits;
        if (!difference) {
            pending[-1].count++;
            return NULL;
        }
    }
    uint64_t hash = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < words; i++) {
        pending->key[i] = row[view->sources[i]];
        hash = tuples_mix(hash, pending->key[i].bits);
    }
    pending->home = tuples_home(&view->groups, hash);
    const union cell *entry = tuples_at(&view->groups, pending->home);
    __builtin_prefetch(entry, 1);
    __builtin_prefetch(entry + words + 3, 1);
    pending->amount = amount;
    pending->count = 1;
    if (++view->pending_count == VIEW_BATCH)
        flush_pending(view, words);
    return NULL;
}

#define DEFINE_ADD(words)                                                         \
    static pk_error *add_summed_##words(struct view *view, const union cell *row) \
    {                                                                             \
        return add_summed(view, row, words);                                      \
    }

DEFINE_ADD(1)
DEFINE_ADD(2)
DEFINE_ADD(3)
DEFINE_ADD(4)
DEFINE_ADD(5)

static void choose_add(struct view *view)
{
    static pk_error *(*const summed[])(struct view *, const union cell *) = {
        add_any, add_summed_1, add_summed_2, add_summed_3, add_summed_4, add_summed_5};
    const struct plan *plan = view->plan;
    const struct tally *sum = &plan->tallies[1];
    bool is_summed =
        plan->tally_count == 1 || (sum->kind == TALLY_SUM && plan->tally_count == 1 + sum->words &&
                                   !sum->column.derive && sum->column.type != CELL_REAL);
    size_t words = view->groups.key_words;
    view->add =
        is_summed && !view->time_words && words < COUNT_OF(summed) ? summed[words] : add_any;
}

size_t view_word_of(const struct view *view, unsigned cell)
{
    for (size_t i = 0; i < view->groups.key_words; i++) {
        if (view->sources[i] == cell)
            return 1 + i;
    }
    return 0;
}

static void add_source(struct view *view, unsigned cell, bool is_time)
{
    if (view_word_of(view, cell))
        return;
    view->time_words |= (uint32_t)is_time << view->groups.key_words;
    view->sources[view->groups.key_words++] = cell;
}

pk_error *view_init(struct view *view, const struct plan *plan, const struct time_axis *axis)
{
    *view = (struct view){.plan = plan, .axis = *axis};
    if (plan->series && axis->count > VIEW_MAX_INTERVALS)
        return error_usage("--step: that makes %zu intervals, and a timeline has at most %d; --by "
                           "time has no limit",
                           axis->count, VIEW_MAX_INTERVALS);
    for (size_t i = 0; i < plan->key_count; i++)
        add_source(view, plan->keys[i].cell, plan->keys[i].type == CELL_TIME);
    if (plan->query.focus || plan->is_compared || plan->query.folds_idle_waits)
        add_source(view, ROW_STACK, false);
    view->groups.entry_words = 1 + view->groups.key_words + plan->tally_count;
    choose_add(view);
    return NULL;
}

void view_flush(struct view *view)
{
    flush_pending(view, view->groups.key_words);
}

uint64_t view_cells_used(const struct view *view)
{
    uint64_t used = view->plan->series ? 1 << ROW_TIME | 1 << ROW_DURATION : 0;
    for (size_t i = 0; i < view->groups.key_words; i++)
        used |= UINT64_C(1) << view->sources[i];
    for (size_t i = 1; i < view->plan->tally_count; i++) {
        const struct table_column *column = &view->plan->tallies[i].column;
        used |= (uint64_t)(column->type == CELL_REAL ? 3 : 1) << column->cell;
    }
    return used;
}

void view_deinit(struct view *view)
{
    for (size_t i = 0; i < view->groups.capacity; i++) {
        union cell *entry = tuples_at(&view->groups, i);
        if (entry->bits)
            totals_deinit(view_totals(view, entry), view->plan);
    }
    tuples_deinit(&view->groups);
}
