/* A flame graph: each group is a box as wide as its measure, on top of its parent's. */
#include "output/report/svg.h"

#include <math.h>

enum {
    ROW_HEIGHT = 18,
    BOXES_WIDTH = SVG_WIDTH - 2 * SVG_MARGIN
};

static const double NARROWEST = 0.4; /* pixels */

struct box {
    const struct group *group;
    double x;
    double width;
    size_t depth;
};

typedef ARRAY(struct box) box_list;

static double measure_of(const struct result *result, const struct group *group, enum side side)
{
    return fmax(0, result_value(result, group, result->plan->measure, side));
}

static bool lay_out(const struct report *report, box_list *boxes)
{
    const struct result *result = report->result;
    if (!ARRAY_PUSH(boxes, (struct box){result->root, SVG_MARGIN, BOXES_WIDTH}))
        return false;
    for (size_t i = 0; i < boxes->count; i++) {
        struct box parent = boxes->items[i];
        /* Groups that overlap, as those of the column `frame` do, share their parent's width. */
        double sum = 0, x = parent.x;
        for (const struct group *child = parent.group->children; child; child = child->next)
            sum += measure_of(result, child, SIDE_NEW);
        double scale = parent.width / fmax(sum, measure_of(result, parent.group, SIDE_NEW));
        size_t rank = 0;
        for (const struct group *child = parent.group->children; sum && child;
             child = child->next) {
            double width = scale * measure_of(result, child, SIDE_NEW);
            if (width >= NARROWEST && report_shows(report, child, rank++) &&
                !ARRAY_PUSH(boxes, (struct box){child, x, width, parent.depth + 1}))
                return false;
            x += width;
        }
    }
    return true;
}

static unsigned hash_of(const char *text)
{
    unsigned hash = 2166136261U;
    for (; text && *text; text++)
        hash = (hash ^ (uint8_t)*text) * 16777619U;
    return hash >> 8;
}

/* A module has one warm hue, and its functions differ in shade. The kernel is blue. */
static void append_colour(struct buffer *out, const struct result *result,
                          const struct group *group)
{
    const char *function = group->is_frame ? group->cells[0].text : NULL;
    if (result->options.base) {
        double now = measure_of(result, group, SIDE_NEW),
               before = measure_of(result, group, SIDE_BASE);
        double change = now == before ? 0 : (now - before) / fmax(now, before);
        buffer_printf(out, "hsl(%d,%d%%,%.0f%%)", change > 0 ? 6 : 212, change ? 80 : 0,
                      92 - 28 * fabs(change));
    } else if (!function || strcmp(function, CUT_FRAME_NAME) == 0) {
        buffer_printf(out, "hsl(30,8%%,%d%%)", group->parent ? 84 : 90);
    } else {
        unsigned shade = hash_of(function);
        unsigned hue = group->is_kernel ? 200 : 14 + hash_of(group->cells[1].text) % 5 * 8;
        buffer_printf(out, "hsl(%u,%d%%,%u%%)", hue + shade % 9, group->is_kernel ? 60 : 88,
                      66 + shade / 9 % 12);
    }
}

void svg_flame(struct buffer *out, const struct report *report)
{
    const struct result *result = report->result;
    AUTO_ARRAY box_list boxes = {0};
    if (!lay_out(report, &boxes)) {
        out->failed = true;
        return;
    }
    size_t deepest = boxes.items[boxes.count - 1].depth;
    svg_begin(out, report, SVG_TOP + (deepest + 1) * ROW_HEIGHT + SVG_MARGIN);
    buffer_printf(out, "<text class=\"note\" x=\"%d\" y=\"50\" text-anchor=\"end\">%s</text>\n",
                  SVG_WIDTH - SVG_MARGIN,
                  result->options.base ? "Red grew and blue shrank"
                                       : "Point at a box for its figures");
    for (const struct box *box = boxes.items; box < boxes.items + boxes.count; box++) {
        /* An inverted graph hangs from the top, so that callers are still below their callees. */
        size_t y =
            SVG_TOP + (result->options.invert ? box->depth : deepest - box->depth) * ROW_HEIGHT;
        buffer_append_string(out, "<g>");
        svg_tip(out, result, box->group);
        buffer_printf(out,
                      "<rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" rx=\"2\" fill=\"",
                      box->x, y, box->width - (box->width > 3 ? 0.8 : 0), ROW_HEIGHT - 1);
        append_colour(out, result, box->group);
        buffer_append_string(out, "\"/>");
        svg_label(out, result->plan, box->group, box->x + 4, (double)y + 12.5, box->width - 7);
        buffer_append_string(out, "</g>\n");
    }
}
