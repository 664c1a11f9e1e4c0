/*
 * Tallies rows, from any supplier, by the cells that a plan's keys come from. Texts and stacks
 * count by their pointers here; result.h joins the equal ones and expands the stacks.
 */
#pragma once

#include "query/table/tally.h"
#include "query/table/tuples.h"

enum {
    VIEW_BATCH = 32,
    VIEW_MAX_WORDS = PLAN_MAX_KEYS + 1,
    VIEW_MAX_INTERVALS = 10000 /* of a timeline */
};

/* A row on its way in: looking several up at once overlaps their cache misses. */
struct pending_row {
    size_t home;
    int64_t amount;
    int64_t count; /* of rows */
    union cell key[VIEW_MAX_WORDS];
};

struct view {
    const struct plan *plan;
    struct time_axis axis;
    /* An entry is 1, then the cells named in `sources`, then the totals. */
    struct tuples groups;
    unsigned sources[VIEW_MAX_WORDS];
    uint32_t time_words; /* a bit for each source that is cut into intervals */

    pk_error *(*add)(struct view *view, const union cell *row);
    size_t pending_count;
    struct pending_row pending[VIEW_BATCH];
};

/*
 * Cuts the part of `whole` that is in the range into intervals of `step`. If that is 0 they are of
 * a round length, and at most `most`.
 */
struct time_axis time_axis_of(struct time_range whole, struct time_range range, int64_t step,
                              size_t most);

/* The plan must outlive the view. */
pk_error *view_init(struct view *view, const struct plan *plan, const struct time_axis *axis);
/* Also on a zeroed view. */
void view_deinit(struct view *view);

/* The row has the table's cells and then the plan's computed ones. */
static inline pk_error *view_add(struct view *view, const union cell *row)
{
    return view->add(view, row);
}

/* Call it after the last row, before reading the groups. */
void view_flush(struct view *view);

/* Where an entry holds that cell; 0 if it does not. */
size_t view_word_of(const struct view *view, unsigned cell);
/* A bit for each cell that view_add reads. */
uint64_t view_cells_used(const struct view *view);

static inline union total *view_totals(const struct view *view, union cell *entry)
{
    return (union total *)(entry + 1 + view->groups.key_words);
}
