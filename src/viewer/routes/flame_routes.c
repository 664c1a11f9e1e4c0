/* The route flame: the boxes of a flame graph that are wide enough to see. */
#include "output/report/words.h"
#include "viewer/routes/result_cache.h"
#include "viewer/server/routes.h"

#include <math.h>

enum {
    MOST_BOXES = 30000
};

struct box {
    const struct group *group;
    size_t depth;
    double left; /* as shares of the graph's width */
    double width;
};

struct flame {
    const struct result *result;
    const char *search;
    double least_width;
    ARRAY(struct box) boxes;
    struct buffer label;
};

static void flame_deinit(struct flame *flame)
{
    ARRAY_DEINIT(&flame->boxes);
    buffer_deinit(&flame->label);
}

static double measure_of(const struct result *result, const struct group *group, enum side side)
{
    return result_value(result, group, result->plan->measure, side);
}

/* In a difference both sides count, so that what has gone still shows. */
static double breadth_of(const struct result *result, const struct group *group)
{
    return fabs(measure_of(result, group, SIDE_NEW)) +
           (result->options.base ? fabs(measure_of(result, group, SIDE_BASE)) : 0);
}

static bool spell_and_match(struct flame *flame, const struct group *group)
{
    buffer_clear(&flame->label);
    append_label(&flame->label, flame->result->plan, group);
    return group->parent && flame->search &&
           strcasestr(buffer_string(&flame->label), flame->search);
}

/* Children may add up to more than their parent, when amounts of both signs cancel. */
static pk_error *add_children(struct flame *flame, struct box parent)
{
    double sum = 0;
    for (const struct group *child = parent.group->children; child; child = child->next)
        sum += breadth_of(flame->result, child);
    double scale = sum ? parent.width / MAX(sum, breadth_of(flame->result, parent.group)) : 0;
    struct box box = {NULL, parent.depth + 1, parent.left};
    for (box.group = parent.group->children; box.group; box.group = box.group->next) {
        box.width = breadth_of(flame->result, box.group) * scale;
        if (box.width >= flame->least_width && flame->boxes.count < MOST_BOXES)
            TRY_ALLOC(ARRAY_PUSH(&flame->boxes, box));
        box.left += box.width;
    }
    return NULL;
}

static pk_error *lay_out(struct flame *flame, const struct group *zoomed)
{
    size_t depth = 0;
    for (const struct group *group = zoomed; group->parent; group = group->parent)
        depth++;
    size_t above = depth;
    for (const struct group *group = zoomed->parent; group; group = group->parent)
        TRY_ALLOC(ARRAY_PUSH(&flame->boxes, (struct box){group, --above, 0, 1}));
    TRY_ALLOC(ARRAY_PUSH(&flame->boxes, (struct box){zoomed, depth, 0, 1}));
    for (size_t i = depth; i < flame->boxes.count; i++)
        TRY(add_children(flame, flame->boxes.items[i]));
    return NULL;
}

/* A match under a match counts once. Boxes that are too narrow to draw count too. */
static double matched_measure(struct flame *flame)
{
    double sum = 0;
    size_t depth = 0;
    for (const struct group *group = flame->result->root; flame->search && group;) {
        bool is_match = spell_and_match(flame, group);
        sum += is_match ? measure_of(flame->result, group, SIDE_NEW) : 0;
        group = group_following(group, !is_match, &depth);
    }
    return sum;
}

static void put_box(struct json *out, struct flame *flame, const struct box *box)
{
    const struct group *group = box->group;
    put_object(out, NULL);
    put_integer(out, "id", group->mark);
    put_integer(out, "depth", (int64_t)box->depth);
    put_real(out, "left", round(box->left * 1e5) / 1e5);
    put_real(out, "width", round(box->width * 1e5) / 1e5);
    if (spell_and_match(flame, group))
        put_bool(out, "is_match", true);
    put_bytes(out, "label", buffer_bytes(&flame->label));
    if (group->is_frame) {
        put_text(out, "function", group->cells[0].text);
        put_text(out, "module", group->cells[1].text);
        put_real(out, "self", group->self[SIDE_NEW]);
    }
    if (group->is_kernel)
        put_bool(out, "is_kernel", true);
    put_real(out, "value", measure_of(flame->result, group, SIDE_NEW));
    if (flame->result->options.base)
        put_real(out, "base", measure_of(flame->result, group, SIDE_BASE));
    end_object(out);
}

pk_error *answer_flame(struct viewer *viewer, const struct request *request, struct json *out)
{
    int64_t zoom = 0, pixels = 1200;
    TRY(request_integer(request, "zoom", 0, UINT32_MAX, &zoom));
    TRY(request_integer(request, "width", 1, 16384, &pixels));
    const struct cached_result *answer;
    TRY(cached_result_of_request(viewer, request, &answer));
    const struct result *result = &answer->result;
    CLEANUP(flame_deinit)
    struct flame flame = {result, request_text(request, "search", NULL), 1 / (double)pixels};
    const struct group *zoomed = cached_result_find(answer, (uint32_t)zoom);
    TRY(lay_out(&flame, zoomed ? zoomed : result->root));
    put_object(out, NULL);
    put_text(out, "table", answer->plan.table->name);
    put_text(out, "view", answer->plan.query.name);
    put_bool(out, "invert", answer->plan.query.invert);
    put_text(out, "unit", aggregate_unit(&answer->plan.aggregates[answer->plan.measure]));
    put_real(out, "whole", result->whole[SIDE_NEW]);
    put_real(out, "count", result->row_count[SIDE_NEW] + result->row_count[SIDE_BASE]);
    put_real(out, "matched", matched_measure(&flame));
    put_array(out, "boxes");
    for (size_t i = 0; i < flame.boxes.count; i++)
        put_box(out, &flame, &flame.boxes.items[i]);
    end_array(out);
    end_object(out);
    return buffer_check(&flame.label);
}
