/* A report as one JSON object: the rows that CSV has and, for stacks, the inclusive tree. */
#include "base/json.h"
#include "output/report/words.h"

#include <math.h>

static void put_figure(struct json *out, const char *key, const struct aggregate *aggregate,
                       struct amount value)
{
    struct buffer *text = put_raw(out, key);
    size_t start = text->size;
    append_exact_figure(text, aggregate, value);
    buffer_append_string(text, text->size == start ? "null" : "");
}

static void put_cell(struct json *out, const char *key, enum cell_type type, union cell cell)
{
    AUTO_BUFFER struct buffer text = {0};
    bool is_number = append_exact_cell(&text, type, cell);
    if (!text.size && !(type == CELL_VALUE && *cell.text))
        put_null(out, key);
    else if (is_number)
        buffer_append(put_raw(out, key), text.data, text.size);
    else
        put_text(out, key, buffer_string(&text));
    out->buffer->failed |= text.failed;
}

static void put_frame_members(struct json *out, const struct group *frame)
{
    static const char *const keys[] = {"function", "module"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *text = frame->cells[i].text;
        put_text(out, keys[i], text && *text ? text : NULL);
    }
}

static void put_frame(struct json *out, const char *key, const struct group *frame)
{
    put_object(out, key);
    put_frame_members(out, frame);
    end_object(out);
}

/* The groups from `last` up to its key's first, innermost first, as in dump. */
static void put_frames(struct json *out, const char *key, const struct result *result,
                       const struct group *last)
{
    ARRAY(const struct group *) frames = {0};
    for (const struct group *at = last; last->cells[0].text && at->parent && at->key == last->key;
         at = at->parent)
        out->buffer->failed |= !ARRAY_PUSH(&frames, at);
    put_array(out, key);
    for (size_t i = 0; i < frames.count; i++)
        put_frame(out, NULL, frames.items[result->options.invert ? frames.count - 1 - i : i]);
    end_array(out);
    ARRAY_DEINIT(&frames);
}

static void put_figures(struct json *out, const struct result *result, const struct group *group)
{
    static const char *const prefixes[] = {
        [SIDE_NEW] = "new_", [SIDE_BASE] = "base_", [SIDE_CHANGE] = ""};
    const struct plan *plan = result->plan;
    AUTO_BUFFER struct buffer key = {0};
    for (int side = SIDE_CHANGE; side >= (result->options.base ? SIDE_NEW : SIDE_CHANGE); side--) {
        for (size_t i = 0; i < plan->shown_count; i++) {
            buffer_clear(&key);
            buffer_printf(&key, "%s%s", prefixes[side], plan->aggregates[i].name);
            put_figure(out, buffer_string(&key), &plan->aggregates[i],
                       result_amount(result, group, i, (enum side)side));
        }
    }
    out->buffer->failed |= key.failed;
}

static void put_row(struct json *out, const struct result *result, const struct group *group)
{
    const struct plan *plan = result->plan;
    put_object(out, NULL);
    for (size_t key = 0; key < plan->key_count; key++) {
        const struct group *holder = group_at_key(result, group, key);
        const char *name = plan->keys[key].name;
        if (plan->keys[key].is_each_frame)
            put_frame(out, name, holder);
        else if (holder->is_frame)
            put_frames(out, name, result, holder);
        else
            put_cell(out, name, plan->keys[key].type, group_cell(holder, key));
    }
    put_figures(out, result, group);
    if (plan->series) {
        double series[VIEW_MAX_INTERVALS];
        result_series(result, group, SIDE_NEW, series);
        put_array(out, "series");
        for (size_t i = 0; i < result->axis.count; i++)
            put_figure(out, NULL, &plan->aggregates[plan->measure], amount_of_real(series[i]));
        end_array(out);
    }
    end_object(out);
}

static void put_rows(struct json *out, const struct report *report)
{
    const struct result *result = report->result;
    out->needs_line = true;
    put_array(out, "rows");
    for (size_t i = 0, shown = 0; i < result->rows.count; i++) {
        if (!report_shows(report, result->rows.items[i], shown))
            continue;
        shown++;
        out->needs_line = true;
        put_row(out, result, result->rows.items[i]);
    }
    end_array(out);
}

static void put_node(struct json *out, const struct result *result, const struct group *group,
                     size_t depth)
{
    const struct plan *plan = result->plan;
    out->needs_line = true;
    put_object(out, NULL);
    put_unsigned(out, "depth", depth);
    if (group->is_frame) {
        put_frame_members(out, group);
        put_figure(out, "self", &plan->aggregates[plan->measure],
                   amount_of_real(group->self[SIDE_NEW] - group->self[SIDE_BASE]));
    }
    for (size_t i = 0; !group->is_frame && i < plan_level_size(plan, group->key); i++)
        put_cell(out, plan->keys[group->key + i].name, plan->keys[group->key + i].type,
                 group->cells[i]);
    put_figures(out, result, group);
    end_object(out);
}

/* A list with depths, since JSON readers refuse nesting as deep as a stack. */
static void put_tree(struct json *out, const struct report *report)
{
    size_t depth = 0;
    out->needs_line = true;
    put_array(out, "tree");
    for (const struct group *group = report->tree->root->children; group;) {
        bool is_shown = report_shows(report, group, 0);
        if (is_shown)
            put_node(out, report->tree, group, depth);
        group = group_following(group, is_shown, &depth);
    }
    end_array(out);
}

static void put_facts(struct json *out, const struct report *report)
{
    const struct result *result = report->result;
    const struct plan *plan = result->plan;
    put_text(out, "table", plan->table->name);
    put_text(out, "view", plan->query.name);
    put_array(out, "by");
    for (size_t i = 0; i < plan->key_count; i++)
        put_text(out, NULL, plan->keys[i].name);
    end_array(out);
    put_text(out, "measure", plan->aggregates[plan->measure].name);
    put_figure(out, "total", &plan->aggregates[plan->measure],
               is_whole_known(result, SIDE_NEW) ? result->exact_whole[SIDE_NEW]
                                                : amount_of_real(NAN));
    put_real(out, "count", rint(result->row_count[SIDE_NEW]));
    put_unsigned(out, "idle", report->idle_count);
    if (plan->has_tree)
        put_real(out, "incomplete_stacks", rint(result->cut_count));
    if (!plan->series)
        return;
    put_cell(out, "series_start", CELL_TIME,
             (union cell){result->axis.start - result->axis.origin});
    put_cell(out, "series_step", CELL_TIME, (union cell){result->axis.step});
}

void report_append_json(struct buffer *buffer, const struct report *report)
{
    struct json *out = &(struct json){.buffer = buffer};
    put_object(out, NULL);
    put_facts(out, report);
    put_array(out, "notes");
    for (const char *line = report->notes, *end; (end = strchr(line, '\n')); line = end + 1)
        put_bytes(out, NULL, bytes_of(line, (size_t)(end - line)));
    end_array(out);
    put_rows(out, report);
    if (report->tree)
        put_tree(out, report);
    end_document(out);
}
