/* A line for each whole key, with a column for each of its parts. */
#include "output/report/page.h"

enum {
    GAP = 2,
    LEAST_WIDTH = 8
};

static size_t append_key(struct page *page, const struct group *group, size_t key, size_t room)
{
    const struct result *result = page->report.result;
    const struct group *holder = group ? group_at_key(result, group, key) : NULL;
    size_t start = page->out->size;
    if (!holder)
        buffer_append_string(page->out, result->plan->keys[key].name);
    else if (holder->is_frame)
        append_path(page->out, holder, " → ");
    else
        append_cell(page->out, &result->plan->keys[key], group_cell(holder, key));
    return fit_cell_in_place(page->out, start, room, &result->plan->keys[key]);
}

/* With no group, the keys' names. */
static void append_keys(struct page *page, const struct group *group, const size_t *widths)
{
    for (size_t key = 0; key < page->report.result->plan->key_count; key++) {
        size_t width = append_key(page, group, key, widths[key]);
        append_spaces(page->out, widths[key] - MIN(width, widths[key]) + GAP);
    }
}

static void widen(struct page *page, const struct group *group, size_t *widths)
{
    size_t start = page->out->size;
    for (size_t key = 0; key < page->report.result->plan->key_count;
         key++, page->out->size = start) {
        size_t width = append_key(page, group, key, page->room);
        widths[key] = MAX(widths[key], width);
    }
}

/* The first column matters most, so it gives way later. */
static size_t claim(const size_t *widths, size_t index)
{
    return widths[index] <= LEAST_WIDTH ? 0 : widths[index] * (index ? 3 : 2);
}

/* Takes from the widest column until they fit. */
static void narrow(size_t *widths, size_t count, size_t room)
{
    for (;;) {
        size_t total = 0, widest = 0;
        for (size_t i = 0; i < count; i++) {
            total += widths[i] + GAP;
            widest = claim(widths, i) > claim(widths, widest) ? i : widest;
        }
        if (total <= room + GAP || widths[widest] <= LEAST_WIDTH)
            return;
        widths[widest]--;
    }
}

void page_draw_flat(struct page *page)
{
    const struct result *result = page->report.result;
    size_t widths[PLAN_MAX_KEYS] = {0};
    widen(page, NULL, widths);
    for (size_t i = 0, shown = 0; i < result->rows.count; i++) {
        if (report_shows(&page->report, result->rows.items[i], shown) && ++shown)
            widen(page, result->rows.items[i], widths);
    }
    narrow(widths, result->plan->key_count, page->room);

    page_headings(page);
    page_style(page, DIM);
    append_keys(page, NULL, widths);
    page_style(page, NULL);
    page_end_line(page);
    struct rest rest = {0};
    for (size_t i = 0; i < result->rows.count; i++) {
        const struct group *group = result->rows.items[i];
        if (!report_shows(&page->report, group, i - rest.count)) {
            page_rest_add(page, &rest, group);
            continue;
        }
        page_figures(page, group);
        append_keys(page, group, widths);
        page_end_line(page);
    }
    if (rest.count) {
        page_rest_figures(page, &rest);
        page_rest_words(page, &rest);
    }
}
