/* What the text layouts share: columns of figures at the left, and the rest of the line. */
#pragma once

#include "output/report/fit.h"
#include "output/report/words.h"

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define CYAN "\033[36m"

struct figure_column {
    const char *heading;
    size_t aggregate;
    enum side side;
    bool is_self; /* the share that is in the frame itself */
    size_t width;
};

struct page {
    struct buffer *out;
    struct report report; /* its `result` is the one being drawn */
    struct figure_column columns[PLAN_MAX_AGGREGATES + 4];
    size_t column_count;
    size_t room; /* for what follows the figures */
    size_t line_count;
    bool is_too_narrow; /* a column has grown, so the page must be drawn again */
};

/* The groups under one parent that are not shown. */
struct rest {
    size_t count;
    double size;
    struct amount sums[PLAN_MAX_AGGREGATES + 4]; /* by column */
};

void page_rest_add(const struct page *page, struct rest *rest, const struct group *group);

/* Each of these starts a line. */
void page_headings(struct page *page);
void page_figures(struct page *page, const struct group *group);
void page_rest_figures(struct page *page, const struct rest *rest);
void page_no_figures(struct page *page);

/* Starts a style, or with NULL ends it. Nothing happens without colour. */
void page_style(struct page *page, const char *style);
/* Text of ours, not of the trace. */
void page_styled(struct page *page, const char *style, const char *text);
/* "… 12 more", which ends the line. */
void page_rest_words(struct page *page, const struct rest *rest);
void page_end_line(struct page *page);

void page_draw_tree(struct page *page);
void page_draw_flat(struct page *page);
void page_draw_timeline(struct page *page);
/* The keys' names as a heading, in so many columns. Returns its width. */
size_t page_key_names(struct page *page, size_t room);
