/* A picture's frame, labels and tips. */
#include "output/report/svg.h"

#include "base/escape.h"
#include "output/report/fit.h"

static const double CHARACTER_WIDTH = 6.7; /* of the 11-pixel monospace font */

void svg_begin(struct buffer *out, const struct report *report, size_t height)
{
    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
                  "viewBox=\"0 0 %d %zu\">\n"
                  "<style>\n"
                  "text { font: 11px ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace; "
                  "fill: #1c1917; pointer-events: none }\n"
                  ".title { font: 600 18px system-ui, sans-serif }\n"
                  ".note { font: 12px system-ui, sans-serif; fill: #6b6560 }\n"
                  "g:hover > rect { stroke: #1c1917 }\n"
                  "</style>\n"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"#fdfcfa\"/>\n"
                  "<text class=\"title\" x=\"%d\" y=\"30\">",
                  SVG_WIDTH, height, SVG_WIDTH, height, SVG_MARGIN);
    escape_xml(out, bytes_of_string(report->title));
    buffer_printf(out, "</text>\n<text class=\"note\" x=\"%d\" y=\"50\">", SVG_MARGIN);
    size_t start = out->size;
    append_caption(out, report);
    escape_in_place(out, start, ESCAPE_XML);
    buffer_append_string(out, "</text>\n");
}

void svg_label(struct buffer *out, const struct plan *plan, const struct group *group, double x,
               double y, double room)
{
    if (room < 4 * CHARACTER_WIDTH)
        return;
    buffer_printf(out, "<text x=\"%.1f\" y=\"%.1f\">", x, y);
    size_t start = out->size;
    append_label(out, plan, group);
    fit_in_place(out, start, (size_t)(room / CHARACTER_WIDTH));
    escape_in_place(out, start, ESCAPE_XML);
    buffer_append_string(out, "</text>");
}

void svg_tip(struct buffer *out, const struct result *result, const struct group *group)
{
    const struct plan *plan = result->plan;
    buffer_append_string(out, "<title>");
    size_t start = out->size;
    append_label(out, plan, group);
    if (group->is_frame && *frame_module(group))
        buffer_printf(out, " [%s]", frame_module(group));
    double measure = result_value(result, group, plan->measure, SIDE_NEW),
           whole = result->whole[SIDE_NEW];
    buffer_printf(out, "\n%.1f%%", whole ? 100 * measure / whole : 0);
    for (size_t i = 0; i < plan->shown_count; i++) {
        const struct aggregate *aggregate = &plan->aggregates[i];
        if (aggregate->function == AGGREGATE_PERCENT)
            continue;
        buffer_printf(out, ", %s %s", aggregate->heading,
                      format_figure(aggregate, result_amount(result, group, i, SIDE_NEW), false,
                                    QUANTITY_ROOM));
        if (result->options.base)
            buffer_printf(out, " (%s)",
                          format_figure(aggregate, result_amount(result, group, i, SIDE_CHANGE),
                                        true, QUANTITY_ROOM));
    }
    escape_in_place(out, start, ESCAPE_XML);
    buffer_append_string(out, "</title>");
}

void report_append_svg(struct buffer *out, const struct report *report)
{
    (report->result->plan->series ? svg_timeline : svg_flame)(out, report);
    buffer_append_string(out, "</svg>\n");
}
