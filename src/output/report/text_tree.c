/*
 * Nested groups as text. Calls are indented only where they branch, and a run of functions that
 * only pass the time on shares a line.
 */
#include "output/report/page.h"

#include "base/text.h"

#include <math.h>

enum {
    MOST_RUN_LINES = 3,
    LEAST_NAME_ROOM = 28,
    LONGEST_IN_RUN = 36,
    BRANCH_WIDTH = 3,
    SKIP_WIDTH = sizeof "(9999 more) >"
};

/* A frame passes the time on if one callee has this much of what the run began with. */
static const double PASSED_SHARE = 0.985;

/* A group whose children are being drawn. */
struct level {
    const struct group *next;
    size_t left; /* of the children that are shown */
    struct rest rest;
    bool branches;
    size_t margin_size; /* of the margin before these children's connectors */
};

/* Frames that share lines. */
struct run {
    const struct group *frame;
    const struct group *end; /* the one after the last */
    bool is_tail;            /* of callers, which go on to the start of the thread */
    const char *arrow;
    struct buffer item;
};

struct tree {
    struct page *page;
    ARRAY(struct level) levels;
    struct buffer margin;
    const char *connector; /* for the next line, in place of the margin's last part */
};

static bool shows(const struct page *page, const struct group *group, size_t rank)
{
    return report_shows(&page->report, group, rank);
}

/* Returns the room that is left. A margin that takes too much of it loses its start. */
static size_t append_margin(struct tree *tree)
{
    struct page *page = tree->page;
    AUTO_BUFFER struct buffer text = {0};
    size_t size = tree->connector ? tree->levels.items[tree->levels.count - 1].margin_size
                                  : tree->margin.size;
    buffer_append(&text, tree->margin.data, size);
    buffer_append_string(&text, tree->connector ? tree->connector : "");
    tree->connector = NULL;
    const char *margin = buffer_string(&text);
    size_t width = text_width(bytes_of_string(margin));
    size_t most = MAX(page->room, LEAST_NAME_ROOM + 3 * BRANCH_WIDTH) - LEAST_NAME_ROOM;
    bool is_cut = width > most;
    for (; is_cut && width >= most; width--)
        margin += *margin == ' ' ? 1 : strlen("│");
    page_styled(page, DIM, is_cut ? "…" : "");
    page_styled(page, DIM, margin);
    page->out->failed |= text.failed;
    return page->room - width - is_cut;
}

static bool is_same_function(const struct group *a, const struct group *b)
{
    return b && b->is_frame && a->key == b->key && a->cells[0].bits == b->cells[0].bits &&
           a->cells[1].bits == b->cells[1].bits;
}

static void draw_line(struct tree *tree, const struct group *group, const char *module_before)
{
    struct page *page = tree->page;
    const struct plan *plan = page->report.result->plan;
    page_figures(page, group);
    size_t room = append_margin(tree);
    page_style(page, group->is_frame   ? (group->is_kernel ? CYAN : "")
                     : group->children ? BOLD
                                       : "");
    size_t start = page->out->size;
    append_label(page->out, plan, group);
    room -= fit_cell_in_place(page->out, start, room, &plan->keys[group->key]);
    page_style(page, NULL);
    const char *module = group->is_frame ? frame_module(group) : "";
    /* A stripped function is named by its module and its offset. */
    bool is_named = *module && starts_with(group->cells[0].text, module);
    if (*module && module != module_before && !is_named && strlen(module) + 4 <= room) {
        page_style(page, DIM);
        buffer_append_string(page->out, *module == '[' ? "  " : "  [");
        start = page->out->size;
        buffer_append_string(page->out, module);
        fit_in_place(page->out, start, room - 4);
        buffer_append_string(page->out, *module == '[' ? "" : "]");
        page_style(page, NULL);
    }
    page_end_line(page);
}

static void draw_chain(struct tree *tree, const struct group *group)
{
    struct page *page = tree->page;
    const char *text = group->cells[0].text;
    for (const char *step = text, *next; step; step = next ? next + 1 : NULL) {
        next = strstr(step, CHAIN_ARROW);
        step == text ? page_figures(page, group) : page_no_figures(page);
        size_t room = append_margin(tree), start = page->out->size;
        buffer_append(page->out, step, next ? (size_t)(next - step) : strlen(step));
        fit_in_place(page->out, start, room);
        page_end_line(page);
    }
}

static bool passes_on(const struct page *page, const struct group *head, const struct group *frame)
{
    const struct result *result = page->report.result;
    const struct group *callee = frame->children;
    if (!frame->is_frame || !callee || callee->key != frame->key || !shows(page, callee, 0))
        return false;
    for (const struct group *other = callee->next; other; other = other->next) {
        if (shows(page, other, 0))
            return false;
    }
    for (enum side side = SIDE_NEW; side <= (result->options.base ? SIDE_BASE : SIDE_NEW); side++) {
        double first = result_value(result, head, result->plan->measure, side);
        if (fabs(result_value(result, callee, result->plan->measure, side)) <
            PASSED_SHARE * fabs(first))
            return false;
    }
    return true;
}

/* Spells the frame, with a count if it repeats, and moves on. Returns the width. */
static size_t take_run_item(struct buffer *item, const struct group **frame,
                            const struct group *end, size_t room)
{
    buffer_clear(item);
    append_frame_name(item, *frame);
    size_t width = fit_in_place(item, 0, MIN(LONGEST_IN_RUN, room - 8)), repeats = 1;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a run meets `end` before NULL */
    for (; (*frame)->children != end && is_same_function(*frame, (*frame)->children); repeats++)
        *frame = (*frame)->children;
    *frame = (*frame)->children;
    size_t size = item->size;
    if (repeats > 1)
        buffer_printf(item, " ×%zu", repeats);
    return width + (repeats > 1 ? item->size - size - 1 : 0) + 2;
}

/* Skips as few frames as lets the others fit on one line, and says how many. */
static size_t skip_to_fit(struct buffer *item, const struct group **frame, const struct group *end,
                          size_t room)
{
    for (size_t skipped = 0;; skipped++, *frame = (*frame)->children) {
        size_t needed = skipped ? SKIP_WIDTH : 0;
        for (const struct group *at = *frame; at != end && needed <= room + 1;)
            needed += take_run_item(item, &at, end, room) + 1;
        if (needed <= room + 1 || *frame == end)
            return skipped;
    }
}

/* Appends as many frames as fit, and moves on. `reserve` is kept free unless the run ends here. */
static void fill_run_line(struct page *page, struct run *run, size_t room, size_t used,
                          size_t reserve)
{
    while (run->frame != run->end) {
        const struct group *after = run->frame;
        size_t width = take_run_item(&run->item, &after, run->end, room);
        if (used && used + width + (after == run->end ? 0 : reserve) > room)
            return;
        buffer_printf(page->out, "%s%s ", buffer_string(&run->item),
                      after == run->end && run->is_tail ? "" : run->arrow);
        used += width + 1;
        run->frame = after;
    }
}

static size_t frames_left(const struct run *run)
{
    size_t count = 0;
    for (const struct group *frame = run->frame; frame != run->end; frame = frame->children)
        count++;
    return count;
}

/* What comes before main is the same in every program, so a run that is long starts there. */
static size_t skip_to_main(struct run *run, size_t room)
{
    const struct group *first_to_fit = run->frame;
    if (!skip_to_fit(&run->item, &first_to_fit, run->end, room))
        return 0;
    size_t skipped = 0;
    for (const struct group *frame = run->frame; frame != run->end;
         frame = frame->children, skipped++) {
        if (strcmp(frame->cells[0].text, "main") == 0) {
            run->frame = frame;
            return skipped;
        }
    }
    return 0;
}

/* A long run loses its middle, or its end if it is a tail. With no least share, nothing is lost. */
static void draw_run(struct tree *tree, struct run run)
{
    struct page *page = tree->page;
    size_t most_lines =
        page->report.most_lines || run.is_tail ? MOST_RUN_LINES - 1 : MOST_RUN_LINES;
    run.arrow = page->report.result->options.invert ? " ←" : " →";
    for (size_t line = 0; run.frame != run.end; line++) {
        line ? page_no_figures(page) : page_figures(page, run.frame);
        size_t room = append_margin(tree);
        bool is_last = line + 1 == most_lines && page->report.min_percent;
        page_style(page, DIM);
        size_t skipped =
            is_last && !run.is_tail ? skip_to_fit(&run.item, &run.frame, run.end, room) : 0;
        if (!line && page->report.min_percent && !page->report.result->options.invert)
            skipped = skip_to_main(&run, room);
        if (skipped)
            buffer_printf(page->out, "(%zu more)%s ", skipped, run.arrow);
        fill_run_line(page, &run, room, skipped && !line ? SKIP_WIDTH : 0,
                      is_last && run.is_tail ? SKIP_WIDTH : 0);
        if (is_last && run.frame != run.end) {
            buffer_printf(page->out, "(%zu more)", frames_left(&run));
            run.frame = run.end;
        }
        page_style(page, NULL);
        page_end_line(page);
    }
    page->out->failed |= run.item.failed;
    buffer_deinit(&run.item);
}

/* Draws a group and the run that it starts. Returns the run's last frame. */
static const struct group *draw_group(struct tree *tree, const struct group *head)
{
    const struct result *result = tree->page->report.result;
    const struct group *last = head, *parent = head->parent;
    const char *module = parent->is_frame && parent->key == head->key ? frame_module(parent) : NULL;
    if (result->plan->keys[head->key].is_chain && *head->cells[0].text) {
        draw_chain(tree, head);
        return head;
    }
    /* Read from the inside out, the first frame is the one that matters. */
    bool stands_alone = !module && (result->options.invert || result->plan->query.focus);
    size_t count = 0;
    for (; !stands_alone && passes_on(tree->page, head, last); count++)
        last = last->children;
    if (count < 2) {
        draw_line(tree, head, module);
        return head;
    }
    bool is_tail = result->options.invert && !last->children;
    draw_run(tree, (struct run){head, is_tail ? NULL : last, is_tail});
    if (!is_tail)
        draw_line(tree, last, module);
    return last;
}

static bool open_level(struct tree *tree, const struct group *parent)
{
    const struct page *page = tree->page;
    const struct group *first = parent->children;
    struct level level = {first};
    for (const struct group *child = first; child; child = child->next) {
        if (shows(page, child, level.left))
            level.left++;
        else
            page_rest_add(page, &level.rest, child);
    }
    bool are_calls = first->is_frame && parent->is_frame && parent->key == first->key;
    bool is_stack = first->is_frame && !page->report.result->plan->keys[first->key].is_each_frame;
    bool is_slight = result_share(page->report.result, level.rest.size) < page->report.min_percent;
    level.branches = is_stack && level.left > 1;
    /* The parent's figures already tell of the rest, so it gets a line only where that helps. */
    if ((is_stack && level.left == 1) || (parent->parent && (!level.left || is_slight)) ||
        (are_calls && page->report.most_lines))
        level.rest.count = 0;
    if (parent->parent && !are_calls)
        buffer_append_string(&tree->margin, "  ");
    level.margin_size = tree->margin.size;
    return ARRAY_PUSH(&tree->levels, level);
}

static void start_child(struct tree *tree, const struct level *level, bool is_last)
{
    tree->margin.size = level->margin_size;
    if (!level->branches)
        return;
    tree->connector = is_last ? "└─ " : "├─ ";
    buffer_append_string(&tree->margin, is_last ? "   " : "│  ");
}

/* False when it is done. */
static bool draw_next(struct tree *tree)
{
    struct level *level = &tree->levels.items[tree->levels.count - 1];
    if (!level->left) {
        if (level->rest.count) {
            start_child(tree, level, true);
            page_rest_figures(tree->page, &level->rest);
            append_margin(tree);
            page_rest_words(tree->page, &level->rest);
        }
        return --tree->levels.count;
    }
    while (!shows(tree->page, level->next, 0))
        level->next = level->next->next;
    const struct group *group = level->next;
    level->next = group->next;
    start_child(tree, level, !--level->left && !level->rest.count);
    group = draw_group(tree, group);
    tree->page->out->failed |= (group->children && !open_level(tree, group)) || tree->margin.failed;
    return !tree->page->out->failed;
}

void page_draw_tree(struct page *page)
{
    const struct group *root = page->report.result->root;
    page_headings(page);
    page_key_names(page, page->room);
    page_end_line(page);
    struct tree tree = {page};
    if (!root->children) {
        page_figures(page, root);
        page_end_line(page);
    } else if (open_level(&tree, root)) {
        while (draw_next(&tree))
            continue;
    } else {
        page->out->failed = true;
    }
    ARRAY_DEINIT(&tree.levels);
    buffer_deinit(&tree.margin);
}
