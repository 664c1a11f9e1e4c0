/* Chooses a timeline's lanes and scales. */
#include "output/report/timeline.h"

#include <math.h>
#include <stdio.h>

static bool add_lanes(const struct report *report, const struct group *parent, size_t depth,
                      lane_list *out)
{
    size_t rank = 0;
    for (const struct group *group = parent->children; group; group = group->next) {
        if (!report_shows(report, group, rank))
            continue;
        rank++;
        /* A stack is too deep for lanes, so only its first frames get one. */
        if (!ARRAY_PUSH(out, (struct lane){group, depth}) ||
            (!group->is_frame && !add_lanes(report, group, depth + 1, out)))
            return false;
    }
    return true;
}

bool timeline_lanes(const struct report *report, lane_list *out)
{
    return add_lanes(report, report->result->root, 0, out);
}

static bool is_of_time(const struct result *result)
{
    const struct plan *plan = result->plan;
    return plan->aggregates[plan->measure].type == CELL_DURATION && plan->table->span != SPAN_HELD;
}

double timeline_read(const struct result *result, const struct group *group, size_t joined,
                     double *values)
{
    const struct time_axis *axis = &result->axis;
    bool is_level = result->plan->table->span == SPAN_HELD;
    double greatest = 0;
    result_series(result, group, SIDE_NEW, values);
    for (size_t first = 0, at = 0; first < axis->count; first += joined) {
        double value = 0;
        for (size_t i = first; i < MIN(first + joined, axis->count); i++)
            value = is_level ? fmax(value, values[i]) : value + values[i];
        if (is_of_time(result))
            value /= (double)joined * (double)axis->step;
        values[at++] = value;
        greatest = fmax(greatest, value);
    }
    return greatest;
}

double timeline_top(const struct result *result, double greatest)
{
    /* An interval may catch one sample too many, which is no reason to double the scale. */
    if (is_of_time(result) && greatest > 0.25)
        return fmax(1, ceil(greatest - 0.25));
    return greatest > 0 ? greatest : 1;
}

char *timeline_format(const struct result *result, double value, char *text)
{
    if (!is_of_time(result))
        return format_amount(result->plan->aggregates[result->plan->measure].type, value, text);
    if (result->plan->table->span == SPAN_INSTANT)
        snprintf(text, QUANTITY_TEXT_SIZE, "%.3g CPU%s", value, value == 1 ? "" : "s");
    else
        snprintf(text, QUANTITY_TEXT_SIZE, "%.3g at once", value);
    return text;
}
