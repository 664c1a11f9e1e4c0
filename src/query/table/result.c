/* Sums a result's tree from the leaves up, and reads its figures. */
#include "query/table/result.h"

#include <math.h>

static size_t side_count(const struct result *result)
{
    return result->options.base ? 2 : 1;
}

static pk_error *sum_upwards(struct result *result)
{
    const struct plan *plan = result->plan;
    for (size_t i = result->groups.count; i--;) {
        struct group *group = result->groups.items[i], *parent = group->parent;
        group->size =
            MAX(group->size, fabs(result_value(result, group, plan->measure, SIDE_CHANGE)));
        if (!parent || result->options.flat)
            continue;
        if (result->options.base)
            parent->size = MAX(parent->size, group->size);
        /* These overlap, so their parent was given each row itself. */
        if (plan->keys[group->key].is_each_frame)
            continue;
        for (size_t at = 0; at < side_count(result) * plan->tally_count; at += plan->tally_count)
            TRY_ALLOC(totals_merge(parent->totals + at, group->totals + at, plan, &result->axis));
    }
    return NULL;
}

pk_error *result_init(struct result *result, const struct view *view,
                      const struct result_options *options)
{
    *result = (struct result){view->plan, view->axis, *options};
    TRY(result_place(result, (const struct view *[]){view, options->base}, side_count(result)));
    TRY(sum_upwards(result));
    return result_sort(result);
}

void result_deinit(struct result *result)
{
    for (size_t i = 0; i < result->groups.count; i++) {
        for (size_t side = 0; side < side_count(result); side++)
            totals_deinit(result->groups.items[i]->totals + side * result->plan->tally_count,
                          result->plan);
    }
    ARRAY_DEINIT(&result->groups);
    ARRAY_DEINIT(&result->rows);
    text_pool_deinit(&result->texts);
    arena_deinit(&result->arena);
}

double result_value(const struct result *result, const struct group *group, size_t aggregate,
                    enum side side)
{
    const struct plan *plan = result->plan;
    if (side == SIDE_CHANGE && !result->options.base)
        side = SIDE_NEW;
    if (plan->aggregates[aggregate].function == AGGREGATE_PERCENT) {
        /* A change is measured against what there was before. */
        double whole = result->whole[side == SIDE_NEW ? SIDE_NEW : SIDE_BASE];
        return whole ? 100 * result_value(result, group, plan->measure, side) / whole : NAN;
    }
    const struct aggregate *which = &plan->aggregates[aggregate];
    const union total *base = group->totals + plan->tally_count;
    if (side == SIDE_CHANGE)
        return amount_value(
            amount_subtract(totals_amount(group->totals, which), totals_amount(base, which)));
    return totals_value(side == SIDE_BASE ? base : group->totals, which);
}

/* A sum over rows of which none has a number. Sorting and drawing take it for 0. */
static bool is_unknown(const union total *totals, const struct aggregate *sum)
{
    return sum->divisor && totals->number && !totals[sum->divisor].number;
}

struct amount result_amount(const struct result *result, const struct group *group,
                            size_t aggregate, enum side side)
{
    const struct aggregate *which = &result->plan->aggregates[aggregate];
    const union total *base = group->totals + result->plan->tally_count;
    const struct aggregate *source = which->function == AGGREGATE_PERCENT
                                         ? &result->plan->aggregates[result->plan->measure]
                                         : which;
    if ((side != SIDE_BASE && is_unknown(group->totals, source)) ||
        (side != SIDE_NEW && result->options.base && is_unknown(base, source)))
        return amount_of_real(NAN);
    if (which->function == AGGREGATE_PERCENT)
        return amount_of_real(result_value(result, group, aggregate, side));
    struct amount amount = totals_amount(side == SIDE_BASE ? base : group->totals, which);
    return side == SIDE_CHANGE && result->options.base
               ? amount_subtract(amount, totals_amount(base, which))
               : amount;
}

void result_series(const struct result *result, const struct group *group, enum side side,
                   double *out)
{
    const struct plan *plan = result->plan;
    const double *series = group->totals[side * plan->tally_count + plan->series].series;
    for (size_t i = 0; i < result->axis.count; i++)
        out[i] = (series ? series[i] : 0) + (i && plan->table->span == SPAN_HELD ? out[i - 1] : 0);
}

double result_share(const struct result *result, double size)
{
    double whole = MAX(fabs(result->whole[SIDE_NEW]), fabs(result->whole[SIDE_BASE]));
    return whole ? 100 * size / whole : 100;
}

const struct group *group_at_key(const struct result *result, const struct group *group, size_t key)
{
    while (group->parent && group->key > key)
        group = group->parent;
    return group->parent && key < group->key + plan_level_size(result->plan, group->key) ? group
                                                                                         : NULL;
}

const struct group *group_following(const struct group *group, bool descend, size_t *depth)
{
    if (descend && group->children) {
        ++*depth;
        return group->children;
    }
    for (; !group->next && group->parent; group = group->parent)
        --*depth;
    return group->next;
}
