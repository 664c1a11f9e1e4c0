/* Puts a result's groups in order. Ties go by name, so the same rows always give the same report.
 */
#include "query/table/result.h"

#include <math.h>

static int compare_texts(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_cells(enum cell_type type, union cell a, union cell b)
{
    if (a.bits == b.bits)
        return 0;
    if (type == CELL_VALUE && *a.text == TAG_NUMBER && *b.text == TAG_NUMBER) {
        long double left = strtold(a.text + 1, NULL), right = strtold(b.text + 1, NULL);
        if (left != right)
            return COMPARE(left, right);
    }
    if (type >= CELL_TEXT)
        return compare_texts(a.text, b.text);
    return type == CELL_REAL      ? COMPARE(a.real, b.real)
           : type == CELL_ADDRESS ? COMPARE(a.bits, b.bits)
                                  : COMPARE(a.number, b.number);
}

static int compare_names(const struct plan *plan, const struct group *a, const struct group *b)
{
    /* Under a frame, the frames that it calls come before the next column's groups. */
    if (a->key != b->key)
        return COMPARE(a->key, b->key);
    int order = compare_cells(plan->keys[a->key].type, a->cells[0], b->cells[0]);
    if (order || a->cells[1].bits == b->cells[1].bits)
        return order;
    return compare_cells(plan->keys[a->key + !a->is_frame].type, a->cells[1], b->cells[1]);
}

int result_compare_key(const struct result *result, const struct group *a, const struct group *b,
                       size_t key)
{
    const struct group *left = group_at_key(result, a, key);
    const struct group *right = left ? group_at_key(result, b, key) : NULL;
    return right ? compare_cells(result->plan->keys[key].type, left->cells[key - left->key],
                                 right->cells[key - right->key])
                 : 0;
}

/* By the key that the plan sorts by, and then by the aggregate. */
static int compare_planned(const struct result *result, const struct group *a,
                           const struct group *b)
{
    const struct plan *plan = result->plan;
    int order = plan->sort_key < 0 ? 0 : result_compare_key(result, a, b, (size_t)plan->sort_key);
    if (order)
        return plan->is_reversed ? -order : order;
    /* Groups whose time is unknown, as on a network, go by their other sums, the last first. */
    bool is_untimed = !a->order && !b->order && plan->aggregates[plan->sort_aggregate].divisor;
    for (size_t i = plan->shown_count; is_untimed && !order && i-- > 0;) {
        if (plan->aggregates[i].function <= AGGREGATE_SUM)
            order = COMPARE(result_value(result, b, i, SIDE_CHANGE),
                            result_value(result, a, i, SIDE_CHANGE));
    }
    if (order)
        return order;
    if (a->order != b->order || fabs(a->order) < 0x1p53)
        return COMPARE(b->order, a->order);
    /* Integers this large may differ by less than a double shows. */
    __int128 first = result_amount(result, a, plan->sort_aggregate, SIDE_CHANGE).integer;
    __int128 second = result_amount(result, b, plan->sort_aggregate, SIDE_CHANGE).integer;
    return plan->is_reversed && plan->sort_key < 0 ? COMPARE(first, second)
                                                   : COMPARE(second, first);
}

static int compare_siblings(const void *left, const void *right, void *context)
{
    const struct result *result = context;
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    int order = result->options.flat ? 0 : compare_planned(result, a, b);
    return order ? order : compare_names(result->plan, a, b);
}

static int compare_rows(const void *left, const void *right, void *result)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    int order = compare_planned(result, a, b);
    return order ? order : COMPARE(a->mark, b->mark);
}

static double order_of(const struct result *result, const struct group *group)
{
    const struct plan *plan = result->plan;
    double value = result_value(result, group, plan->sort_aggregate, SIDE_CHANGE);
    if (result->options.base && !plan->query.sort)
        value = group->size;
    return isnan(value) ? -INFINITY : plan->is_reversed && plan->sort_key < 0 ? -value : value;
}

/* `rows` is the scratch space. */
static pk_error *sort_children(struct result *result, struct group *parent)
{
    for (struct group *child = parent->children; child; child = child->next)
        TRY_ALLOC(ARRAY_PUSH(&result->rows, child));
    qsort_r(result->rows.items, result->rows.count, sizeof(struct group *), compare_siblings,
            result);
    for (parent->children = NULL; result->rows.count;) {
        struct group *child = result->rows.items[--result->rows.count];
        child->next = parent->children;
        parent->children = child;
    }
    return NULL;
}

static pk_error *list_rows(struct result *result)
{
    size_t base = result->options.base ? result->plan->tally_count : 0, depth = 0;
    for (struct group *group = result->root; group;
         group = (struct group *)group_following(group, true, &depth)) {
        group->mark = (uint32_t)result->rows.count;
        if (group->totals[0].number || group->totals[base].number)
            TRY_ALLOC(ARRAY_PUSH(&result->rows, group));
    }
    if (result->rows.count)
        qsort_r(result->rows.items, result->rows.count, sizeof(struct group *), compare_rows,
                result);
    return NULL;
}

pk_error *result_sort(struct result *result)
{
    for (size_t i = result->groups.count; i--;) {
        struct group *group = result->groups.items[i];
        group->order = order_of(result, group);
        if (group->children && group->children->next)
            TRY(sort_children(result, group));
    }
    return result->options.flat ? list_rows(result) : NULL;
}
