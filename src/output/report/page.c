/* Lays out a report's title, columns of figures and notes. */
#include "output/report/page.h"

#include "base/escape.h"

#include <math.h>

enum {
    GAP = 2,
    LEAST_ROOM = 20
};

void page_style(struct page *page, const char *style)
{
    if (page->report.colour)
        buffer_append_string(page->out, style ? style : "\033[0m");
}

void page_styled(struct page *page, const char *style, const char *text)
{
    page_style(page, style);
    buffer_append_string(page->out, text);
    page_style(page, NULL);
}

void page_end_line(struct page *page)
{
    struct buffer *out = page->out;
    while (out->size && out->data[out->size - 1] == ' ')
        out->size--;
    buffer_append_byte(out, '\n');
    page->line_count++;
}

static void add_column(struct page *page, const char *heading, size_t aggregate, enum side side)
{
    page->columns[page->column_count++] = (struct figure_column){heading, aggregate, side};
}

/* SIZE_MAX as the aggregate is the percentage, which text always has. */
static void choose_columns(struct page *page)
{
    const struct result *result = page->report.result;
    const struct plan *plan = result->plan;
    bool has_frames = false;
    for (size_t i = 0; i < plan->key_count; i++)
        has_frames |= plan->keys[i].type == CELL_STACK;
    add_column(page, result->options.base ? "Change" : "%", SIZE_MAX, SIDE_CHANGE);
    if (has_frames && !result->options.flat && !result->options.invert && !result->options.base) {
        add_column(page, "Self", SIZE_MAX, SIDE_CHANGE);
        page->columns[1].is_self = true;
    }
    for (size_t i = 0; i < plan->aggregate_count; i++) {
        if (plan->aggregates[i].function != AGGREGATE_PERCENT &&
            (i < plan->shown_count || i == plan->sort_aggregate))
            add_column(page, plan->aggregates[i].heading, i, SIDE_CHANGE);
    }
    if (result->options.base) {
        add_column(page, "Before", plan->measure, SIDE_BASE);
        add_column(page, "After", plan->measure, SIDE_NEW);
    }
}

static const struct aggregate *aggregate_of(const struct page *page,
                                            const struct figure_column *column)
{
    static const struct aggregate percent = {.function = AGGREGATE_PERCENT};
    return column->aggregate == SIZE_MAX
               ? &percent
               : &page->report.result->plan->aggregates[column->aggregate];
}

static struct amount value_of(const struct page *page, const struct figure_column *column,
                              const struct group *group)
{
    const struct result *result = page->report.result;
    if (column->aggregate != SIZE_MAX)
        return result_amount(result, group, column->aggregate, column->side);
    double whole = result->whole[result->options.base ? SIDE_BASE : SIDE_NEW];
    double part =
        column->is_self
            ? group->self[SIDE_NEW]
            : amount_value(result_amount(result, group, result->plan->measure, SIDE_CHANGE));
    return amount_of_real(!whole || (column->is_self && !part) ? NAN : 100 * part / whole);
}

static void append_in_column(struct page *page, struct figure_column *column, const char *text)
{
    size_t width = text_width(bytes_of_string(text));
    page->is_too_narrow |= width > column->width;
    column->width = MAX(column->width, width);
    append_right(page->out, text, column->width);
    append_spaces(page->out, GAP);
}

static void append_figure(struct page *page, struct figure_column *column, struct amount amount)
{
    double value = amount_value(amount);
    bool is_change = page->report.result->options.base && column->side == SIDE_CHANGE;
    bool is_first = column == page->columns;
    const char *style = is_change && value ? (value > 0 ? "\033[31m" : "\033[32m")
                        : !is_change && (is_first || column->is_self) && value >= 10
                            ? (is_first ? BOLD : "\033[1;31m")
                            : NULL;
    if (style)
        page_style(page, style);
    append_in_column(page, column,
                     format_figure(aggregate_of(page, column), amount, is_change, QUANTITY_ROOM));
    if (style)
        page_style(page, NULL);
}

void page_figures(struct page *page, const struct group *group)
{
    for (size_t i = 0; i < page->column_count; i++)
        append_figure(page, &page->columns[i], value_of(page, &page->columns[i], group));
}

void page_no_figures(struct page *page)
{
    for (size_t i = 0; i < page->column_count; i++)
        append_spaces(page->out, page->columns[i].width + GAP);
}

void page_headings(struct page *page)
{
    page_style(page, DIM);
    for (size_t i = 0; i < page->column_count; i++)
        append_in_column(page, &page->columns[i], page->columns[i].heading);
    page_style(page, NULL);
}

size_t page_key_names(struct page *page, size_t room)
{
    const struct plan *plan = page->report.result->plan;
    page_style(page, DIM);
    size_t start = page->out->size;
    for (size_t i = 0; i < plan->key_count; i += plan_level_size(plan, i))
        buffer_printf(page->out, "%s%s", i ? " › " : "", plan->keys[i].name);
    size_t width = fit_in_place(page->out, start, room);
    page_style(page, NULL);
    return width;
}

void page_rest_add(const struct page *page, struct rest *rest, const struct group *group)
{
    bool overlaps = false;
    for (const struct group *at = group;
         at->parent && (at == group || page->report.result->options.flat); at = at->parent)
        overlaps |= page->report.result->plan->keys[at->key].is_each_frame;
    rest->count++;
    rest->size += group->size;
    for (size_t i = 0; i < page->column_count; i++) {
        enum aggregate_function function = aggregate_of(page, &page->columns[i])->function;
        bool adds_up = (function <= AGGREGATE_SUM || function == AGGREGATE_PERCENT) &&
                       !page->columns[i].is_self && !overlaps;
        struct amount value =
            adds_up ? value_of(page, &page->columns[i], group) : amount_of_real(NAN);
        if (!adds_up || rest->count == 1 || isnan(rest->sums[i].real))
            rest->sums[i] = value;
        else if (!isnan(value.real))
            rest->sums[i] = amount_add(rest->sums[i], value);
    }
}

void page_rest_figures(struct page *page, const struct rest *rest)
{
    for (size_t i = 0; i < page->column_count; i++)
        append_figure(page, &page->columns[i], rest->sums[i]);
}

void page_rest_words(struct page *page, const struct rest *rest)
{
    page_style(page, DIM);
    buffer_printf(page->out, "… %s more", format_count(rest->count, QUANTITY_ROOM));
    page_style(page, NULL);
    page_end_line(page);
}

/* Draws again until the columns are wide enough and the tree is short enough. */
static void draw(struct buffer *out, const struct report *report, const struct result *result)
{
    struct page page = {out, *report};
    page.report.result = result;
    choose_columns(&page);
    for (size_t start = out->size;; out->size = start) {
        size_t used = 0;
        for (size_t i = 0; i < page.column_count; i++)
            used += page.columns[i].width + GAP;
        page.room = MAX(report->width, used + LEAST_ROOM) - used;
        page.line_count = 0;
        page.is_too_narrow = false;
        (result->options.flat   ? page_draw_flat
         : result->plan->series ? page_draw_timeline
                                : page_draw_tree)(&page);
        if (page.is_too_narrow)
            continue;
        if (!report->most_lines || page.line_count <= report->most_lines ||
            !result->plan->has_tree || page.report.min_percent >= 40)
            return;
        page.report.min_percent = MAX(1.3 * page.report.min_percent, 1);
    }
}

static void append_title(struct page *page)
{
    AUTO_BUFFER struct buffer caption = {0};
    append_caption(&caption, &page->report);
    page_style(page, BOLD);
    size_t start = page->out->size;
    buffer_append_string(page->out, page->report.title);
    size_t width = fit_in_place(page->out, start, page->report.width);
    page_style(page, NULL);
    if (caption.size) {
        buffer_append_string(page->out,
                             width + 2 + caption.size <= page->report.width ? ": " : "\n");
        buffer_append(page->out, caption.data, caption.size);
    }
    page->out->failed |= caption.failed;
    page_end_line(page);
}

void report_append_text(struct buffer *out, const struct report *report)
{
    struct page page = {out, *report};
    const struct result *result = report->result;
    append_title(&page);
    if (report->callers) {
        page_styled(&page, BOLD, "\nCallers\n");
        draw(out, report, report->callers);
        page_styled(&page, BOLD, "\nCallees\n");
    }
    if (result->row_count[SIDE_NEW] || result->row_count[SIDE_BASE])
        draw(out, report, result);
    for (const char *line = report->notes, *end; (end = strchr(line, '\n')); line = end + 1) {
        escape_terminal(out, bytes_of(line, (size_t)(end - line)));
        page_end_line(&page);
    }
}
