/* The measure over time: a chart of the whole, and a strip for each group, in block characters. */
#include "output/report/page.h"
#include "output/report/timeline.h"

#include <math.h>

enum {
    FIGURES_WIDTH = 28,
    LEAST_LABEL = 10,
    CHART_LINES = 5,
    TICK_EVERY = 10
};

struct timeline {
    struct page *page;
    size_t label_width;
    size_t joined; /* intervals in one character */
    size_t count;  /* of characters */
    double top;    /* what fills a strip */
    double values[VIEW_MAX_INTERVALS];
};

size_t report_timeline_room(size_t width)
{
    return MAX(width, 60) - FIGURES_WIDTH - MIN(width / 4, 30);
}

/* Fills in `values`, and returns the greatest. */
static double read_values(struct timeline *timeline, const struct group *group)
{
    return timeline_read(timeline->page->report.result, group, timeline->joined, timeline->values);
}

/* The part from `low` to `low + height` of each value. Anything above 0 shows. */
static void append_blocks(struct timeline *timeline, double low, double height)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    page_style(timeline->page, CYAN);
    for (size_t i = 0; i < timeline->count; i++) {
        double eighths = fmin(8, fmax(0, round(8 * (timeline->values[i] - low) / height)));
        buffer_append_string(
            timeline->page->out,
            blocks[!eighths && !low && timeline->values[i] > 0 ? 1 : (size_t)eighths]);
    }
    page_style(timeline->page, NULL);
    page_end_line(timeline->page);
}

static void append_axis_label(struct timeline *timeline, const char *text, const char *tick)
{
    page_style(timeline->page, DIM);
    buffer_printf(timeline->page->out, "%*s %s", (int)timeline->label_width - 1, text, tick);
    page_style(timeline->page, NULL);
}

static void draw_chart(struct timeline *timeline)
{
    const struct result *result = timeline->page->report.result;
    double top = timeline_top(result, read_values(timeline, result->root));
    for (size_t line = CHART_LINES; line--;) {
        bool is_top = line == CHART_LINES - 1;
        page_no_figures(timeline->page);
        append_axis_label(timeline, is_top ? timeline_format(result, top, QUANTITY_ROOM) : "",
                          is_top ? "┤" : "│");
        append_blocks(timeline, top * (double)line / CHART_LINES, top / CHART_LINES);
    }
}

static void draw_headings(struct timeline *timeline)
{
    struct page *page = timeline->page;
    const struct time_axis *axis = &page->report.result->axis;
    page_headings(page);
    append_spaces(page->out,
                  timeline->label_width + 1 - page_key_names(page, timeline->label_width));
    page_style(page, DIM);
    for (size_t i = 0, used = 0; i < timeline->count; i += TICK_EVERY) {
        double time = (double)(axis->start - axis->origin) +
                      (double)(i * timeline->joined) * (double)axis->step;
        const char *text = format_duration(time, QUANTITY_ROOM);
        if (i < used || timeline->label_width + 1 + i + strlen(text) > page->room)
            continue;
        buffer_printf(page->out, "%*s%s", (int)(i - used), "", text);
        used = i + strlen(text);
    }
    page_style(page, NULL);
    page_end_line(page);
}

static size_t append_name(struct timeline *timeline, const struct lane *lane)
{
    struct buffer *out = timeline->page->out;
    size_t indent = MIN(2 * lane->depth, timeline->label_width / 2);
    append_spaces(out, indent);
    size_t start = out->size;
    append_label(out, timeline->page->report.result->plan, lane->group);
    return indent + fit_in_place(out, start, timeline->label_width - indent);
}

static void draw_rest(struct page *page)
{
    struct rest rest = {0};
    size_t rank = 0;
    for (const struct group *group = page->report.result->root->children; group;
         group = group->next) {
        if (!report_shows(&page->report, group, rank++ - rest.count))
            page_rest_add(page, &rest, group);
    }
    if (rest.count) {
        page_rest_figures(page, &rest);
        page_rest_words(page, &rest);
    }
}

void page_draw_timeline(struct page *page)
{
    const struct result *result = page->report.result;
    size_t room = MIN(page->room - LEAST_LABEL - 1, report_timeline_room(page->report.width));
    struct timeline timeline = {page, .joined = 1, .count = result->axis.count};
    while (timeline.count > MAX(room, 1))
        timeline.count = (result->axis.count - 1) / ++timeline.joined + 1;
    timeline.label_width = MIN(page->room - timeline.count - 1, 34);
    AUTO_ARRAY lane_list lanes = {0};
    page->out->failed |= !timeline_lanes(&page->report, &lanes);
    for (size_t i = 0; i < lanes.count; i++)
        timeline.top = fmax(timeline.top, read_values(&timeline, lanes.items[i].group));
    timeline.top = timeline_top(result, timeline.top);

    if (!page->report.most_lines)
        draw_chart(&timeline);
    draw_headings(&timeline);
    for (size_t i = 0; i < lanes.count; i++) {
        page_figures(page, lanes.items[i].group);
        append_spaces(page->out,
                      timeline.label_width + 1 - append_name(&timeline, &lanes.items[i]));
        read_values(&timeline, lanes.items[i].group);
        append_blocks(&timeline, 0, timeline.top);
    }
    draw_rest(page);
    if (page->report.most_lines)
        return;
    page_style(page, DIM);
    buffer_printf(
        page->out, "Each character is %s. In a strip, █ is %s.",
        format_duration((double)result->axis.step * (double)timeline.joined, QUANTITY_ROOM),
        timeline_format(result, timeline.top, QUANTITY_ROOM));
    page_style(page, NULL);
    page_end_line(page);
}
