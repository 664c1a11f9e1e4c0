/* One JSON object: the rows that CSV has and, for stacks, the tree with inclusive figures. */
#include "base/escape.h"
#include "output/report/words.h"

static void append_key(struct buffer *out, const char *prefix, const char *name)
{
    if (out->size && out->data[out->size - 1] != '{')
        buffer_append_string(out, ", ");
    buffer_printf(out, "\"%s", prefix);
    escape_json(out, bytes_of_string(name));
    buffer_append_string(out, "\": ");
}

static void append_figure(struct buffer *out, const struct aggregate *aggregate, double value)
{
    size_t start = out->size;
    append_exact_figure(out, aggregate, value);
    buffer_append_string(out, out->size == start ? "null" : "");
}

static void append_value(struct buffer *out, enum cell_type type, union cell cell)
{
    AUTO_BUFFER struct buffer text = {0};
    bool is_number = append_exact_cell(&text, type, cell);
    if (!text.size && !(type == CELL_VALUE && *cell.text))
        buffer_append_string(out, "null");
    else if (is_number)
        buffer_append(out, text.data, text.size);
    else
        escape_json_string(out, buffer_string(&text));
    out->failed |= text.failed;
}

static void append_frame_members(struct buffer *out, const struct group *frame)
{
    static const char *const names[] = {"function", "module"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = frame->cells[i].text;
        append_key(out, "", names[i]);
        escape_json_string(out, text && *text ? text : NULL);
    }
}

/* Innermost first, as in dump. */
static void append_stack(struct buffer *out, const struct result *result, const struct group *last)
{
    ARRAY(const struct group *) frames = {0};
    for (const struct group *at = last; last->cells[0].text && at->parent && at->key == last->key;
         at = at->parent)
        out->failed |= !ARRAY_PUSH(&frames, at);
    buffer_append_byte(out, '[');
    for (size_t i = 0; i < frames.count; i++) {
        buffer_append_string(out, i ? ", {" : "{");
        append_frame_members(out, frames.items[result->options.invert ? frames.count - 1 - i : i]);
        buffer_append_byte(out, '}');
    }
    buffer_append_byte(out, ']');
    ARRAY_DEINIT(&frames);
}

static void append_figures(struct buffer *out, const struct result *result,
                           const struct group *group)
{
    static const char *const prefixes[] = {
        [SIDE_NEW] = "new_", [SIDE_BASE] = "base_", [SIDE_CHANGE] = ""};
    const struct plan *plan = result->plan;
    for (int side = SIDE_CHANGE; side >= (result->options.base ? SIDE_NEW : SIDE_CHANGE); side--) {
        for (size_t i = 0; i < plan->shown_count; i++) {
            append_key(out, prefixes[side], plan->aggregates[i].name);
            append_figure(out, &plan->aggregates[i],
                          result_value(result, group, i, (enum side)side));
        }
    }
}

static void append_series(struct buffer *out, const struct result *result,
                          const struct group *group)
{
    double series[VIEW_MAX_INTERVALS];
    result_series(result, group, SIDE_NEW, series);
    append_key(out, "", "series");
    for (size_t i = 0; i < result->axis.count; i++) {
        buffer_append_string(out, i ? ", " : "[");
        append_figure(out, &result->plan->aggregates[result->plan->measure], series[i]);
    }
    buffer_append_byte(out, ']');
}

static void append_row(struct buffer *out, const struct result *result, const struct group *group)
{
    const struct plan *plan = result->plan;
    for (size_t key = 0; key < plan->key_count; key++) {
        const struct group *holder = group_at_key(result, group, key);
        append_key(out, "", plan->keys[key].name);
        if (plan->keys[key].is_each_frame) {
            buffer_append_byte(out, '{');
            append_frame_members(out, holder);
            buffer_append_byte(out, '}');
        } else if (holder->is_frame) {
            append_stack(out, result, holder);
        } else {
            append_value(out, plan->keys[key].type, group_cell(holder, key));
        }
    }
    append_figures(out, result, group);
    if (plan->series)
        append_series(out, result, group);
}

static void append_rows(struct buffer *out, const struct report *report)
{
    const struct result *result = report->result;
    buffer_append_string(out, ",\n\"rows\": [");
    for (size_t i = 0, shown = 0; i < result->rows.count; i++) {
        if (!report_shows(report, result->rows.items[i], shown))
            continue;
        buffer_append_string(out, shown++ ? ",\n{" : "\n{");
        append_row(out, result, result->rows.items[i]);
        buffer_append_byte(out, '}');
    }
    buffer_append_string(out, "\n]");
}

static void append_node(struct buffer *out, const struct result *result, const struct group *group)
{
    const struct plan *plan = result->plan;
    if (group->is_frame) {
        append_frame_members(out, group);
        append_key(out, "", "self");
        append_figure(out, &plan->aggregates[plan->measure],
                      group->self[SIDE_NEW] - group->self[SIDE_BASE]);
    }
    for (size_t i = 0; !group->is_frame && i < plan_level_size(plan, group->key); i++) {
        append_key(out, "", plan->keys[group->key + i].name);
        append_value(out, plan->keys[group->key + i].type, group->cells[i]);
    }
    append_figures(out, result, group);
}

/* A list with depths, since JSON readers refuse nesting as deep as a stack. */
static void append_tree(struct buffer *out, const struct report *report)
{
    const char *separator = "";
    size_t depth = 0;
    buffer_append_string(out, ",\n\"tree\": [");
    for (const struct group *group = report->tree->root->children; group;) {
        bool is_shown = report_shows(report, group, 0);
        if (is_shown) {
            buffer_printf(out, "%s\n{\"depth\": %zu", separator, depth);
            append_node(out, report->tree, group);
            buffer_append_byte(out, '}');
            separator = ",";
        }
        group = group_following(group, is_shown, &depth);
    }
    buffer_append_string(out, "\n]");
}

static void append_facts(struct buffer *out, const struct report *report)
{
    const struct result *result = report->result;
    const struct plan *plan = result->plan;
    append_key(out, "", "table");
    escape_json_string(out, plan->table->name);
    append_key(out, "", "view");
    escape_json_string(out, plan->query.name);
    buffer_append_string(out, ", \"by\": [");
    for (size_t i = 0; i < plan->key_count; i++) {
        buffer_append_string(out, i ? ", " : "");
        escape_json_string(out, plan->keys[i].name);
    }
    buffer_append_string(out, "], \"measure\": ");
    escape_json_string(out, plan->aggregates[plan->measure].name);
    append_key(out, "", "total");
    append_figure(out, &plan->aggregates[plan->measure], result->whole[SIDE_NEW]);
    buffer_printf(out, ", \"count\": %.0f, \"idle\": %llu", result->row_count[SIDE_NEW],
                  (unsigned long long)report->idle_count);
    if (plan->has_tree)
        buffer_printf(out, ", \"incomplete_stacks\": %.0f", result->cut_count);
    if (!plan->series)
        return;
    append_key(out, "", "series_start");
    append_value(out, CELL_TIME, (union cell){result->axis.start - result->axis.origin});
    append_key(out, "", "series_step");
    append_value(out, CELL_TIME, (union cell){result->axis.step});
}

void report_append_json(struct buffer *out, const struct report *report)
{
    buffer_append_byte(out, '{');
    append_facts(out, report);
    buffer_append_string(out, ", \"notes\": [");
    for (const char *line = report->notes, *end; (end = strchr(line, '\n')); line = end + 1) {
        buffer_append_string(out, line == report->notes ? "\"" : ", \"");
        escape_json(out, bytes_of(line, (size_t)(end - line)));
        buffer_append_byte(out, '"');
    }
    buffer_append_byte(out, ']');
    append_rows(out, report);
    if (report->tree)
        append_tree(out, report);
    buffer_append_string(out, "}\n");
}
