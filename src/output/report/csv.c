/* A report as CSV (RFC 4180): a row for each group, with its keys and then its aggregates. */
#include "base/escape.h"
#include "output/report/words.h"

static void append_heading(struct buffer *out, const char *prefix, const char *name)
{
    size_t start = out->size;
    buffer_printf(out, "%s%s", prefix, name);
    escape_in_place(out, start, ESCAPE_CSV);
    buffer_append_byte(out, ',');
}

/* In place of the last comma. */
static void end_line(struct buffer *out)
{
    out->size -= !out->failed;
    buffer_append_string(out, "\r\n");
}

static void append_header(struct buffer *out, const struct result *result)
{
    const struct plan *plan = result->plan;
    for (size_t i = 0; i < plan->key_count; i++)
        append_heading(out, "", plan->keys[i].name);
    for (size_t i = 0; i < plan->shown_count; i++)
        append_heading(out, "", plan->aggregates[i].name);
    for (size_t i = 0; result->options.base && i < 2 * plan->shown_count; i++)
        append_heading(out, i < plan->shown_count ? "base_" : "new_",
                       plan->aggregates[i % plan->shown_count].name);
    for (size_t i = 0; plan->series && i < result->axis.count; i++) {
        int64_t time = result->axis.start - result->axis.origin + (int64_t)i * result->axis.step;
        append_exact_cell(out, CELL_TIME, (union cell){time});
        buffer_append_string(out, "s,");
    }
    end_line(out);
}

static void append_keys(struct buffer *out, const struct result *result, const struct group *group)
{
    for (size_t key = 0; key < result->plan->key_count; key++) {
        const struct group *holder = group_at_key(result, group, key);
        size_t start = out->size;
        if (holder->is_frame)
            append_path(out, holder, ";");
        if (holder->is_frame ||
            !append_exact_cell(out, result->plan->keys[key].type, group_cell(holder, key)))
            escape_in_place(out, start, ESCAPE_CSV);
        buffer_append_byte(out, ',');
    }
}

static void append_figures(struct buffer *out, const struct result *result,
                           const struct group *group, enum side side)
{
    for (size_t i = 0; i < result->plan->shown_count; i++) {
        append_exact_figure(out, &result->plan->aggregates[i],
                            result_amount(result, group, i, side));
        buffer_append_byte(out, ',');
    }
}

void report_append_csv(struct buffer *out, const struct report *report)
{
    const struct result *result = report->result;
    const struct plan *plan = result->plan;
    double series[VIEW_MAX_INTERVALS];
    append_header(out, result);
    for (size_t i = 0, shown = 0; i < result->rows.count; i++) {
        const struct group *group = result->rows.items[i];
        if (!report_shows(report, group, shown))
            continue;
        shown++;
        append_keys(out, result, group);
        append_figures(out, result, group, SIDE_CHANGE);
        if (result->options.base) {
            append_figures(out, result, group, SIDE_BASE);
            append_figures(out, result, group, SIDE_NEW);
        }
        if (plan->series)
            result_series(result, group, SIDE_NEW, series);
        for (size_t at = 0; plan->series && at < result->axis.count; at++) {
            append_exact_figure(out, &plan->aggregates[plan->measure], amount_of_real(series[at]));
            buffer_append_byte(out, ',');
        }
        end_line(out);
    }
}
