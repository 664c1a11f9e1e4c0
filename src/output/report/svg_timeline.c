/* A timeline as a picture: the whole, and under it a lane for each group. */
#include "output/report/svg.h"
#include "output/report/timeline.h"

#include <math.h>

enum {
    CHART_X = 270,
    CHART_WIDTH = SVG_WIDTH - SVG_MARGIN - CHART_X,
    WHOLE_HEIGHT = 96,
    LANE_HEIGHT = 28,
    AXIS_HEIGHT = 24,
    TICKS = 8
};

static void draw_lane(struct buffer *out, const struct result *result, struct lane lane, size_t y,
                      size_t height, double top)
{
    double values[VIEW_MAX_INTERVALS];
    timeline_read(result, lane.group, 1, values);
    size_t bottom = y + height - 4;
    buffer_append_string(out, "<g>");
    svg_tip(out, result, lane.group);
    double x = SVG_MARGIN + 14 * (double)MIN(lane.depth, 8);
    svg_label(out, result->plan, lane.group, x, (double)bottom - 8, CHART_X - 8 - x);
    buffer_printf(out,
                  "<rect x=\"%d\" y=\"%zu\" width=\"%d\" height=\"%zu\" fill=\"#f2efea\"/><path "
                  "fill=\"%s\" d=\"M%d %zu",
                  CHART_X, y, CHART_WIDTH, height - 4, lane.depth ? "#f2a65e" : "#e8743b", CHART_X,
                  bottom);
    for (size_t i = 0; i < result->axis.count; i++)
        buffer_printf(out, "V%.1fH%.1f",
                      (double)bottom - (double)(height - 4) * fmin(1, fmax(0, values[i] / top)),
                      CHART_X + CHART_WIDTH * (double)(i + 1) / (double)result->axis.count);
    buffer_printf(out, "V%zuZ\"/></g>\n", bottom);
}

static void draw_axis(struct buffer *out, const struct time_axis *axis, size_t y)
{
    size_t every = (axis->count - 1) / TICKS + 1;
    every += every > 5 ? (5 - every % 5) % 5 : 0;
    for (size_t i = 0; i < axis->count - axis->count / 25; i += every)
        buffer_printf(
            out, "<text class=\"note\" x=\"%.1f\" y=\"%zu\">%s</text>\n",
            CHART_X + CHART_WIDTH * (double)i / (double)axis->count, y,
            format_duration((double)(axis->start - axis->origin) + (double)i * (double)axis->step,
                            QUANTITY_ROOM));
}

void svg_timeline(struct buffer *out, const struct report *report)
{
    const struct result *result = report->result;
    double values[VIEW_MAX_INTERVALS], top = 0;
    AUTO_ARRAY lane_list lanes = {0};
    out->failed |= !timeline_lanes(report, &lanes);
    for (size_t i = 0; i < lanes.count; i++)
        top = fmax(top, timeline_read(result, lanes.items[i].group, 1, values));
    top = timeline_top(result, top);
    double whole_top = timeline_top(result, timeline_read(result, result->root, 1, values));

    size_t first = SVG_TOP + WHOLE_HEIGHT + AXIS_HEIGHT;
    svg_begin(out, report, first + lanes.count * LANE_HEIGHT + SVG_MARGIN);
    buffer_printf(out,
                  "<text class=\"note\" x=\"%d\" y=\"50\" text-anchor=\"end\">Full height is %s "
                  "for all, and %s in a lane</text>\n",
                  SVG_WIDTH - SVG_MARGIN, timeline_format(result, whole_top, QUANTITY_ROOM),
                  timeline_format(result, top, QUANTITY_ROOM));
    draw_lane(out, result, (struct lane){result->root}, SVG_TOP, WHOLE_HEIGHT, whole_top);
    draw_axis(out, &result->axis, first - 12);
    for (size_t i = 0; i < lanes.count; i++)
        draw_lane(out, result, lanes.items[i], first + i * LANE_HEIGHT, LANE_HEIGHT, top);
}
