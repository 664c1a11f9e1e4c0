/* A view's groups as a sorted tree, in which stacks are expanded. Printers draw only this. */
#pragma once

#include "base/array.h"
#include "base/pair_map.h"
#include "query/table/text_pool.h"
#include "query/table/view.h"

/* A result is of one view, or of its difference from a base. */
enum side {
    SIDE_NEW,
    SIDE_BASE,
    SIDE_CHANGE /* new less base; the same as SIDE_NEW without a base */
};

struct group {
    struct group *parent;
    struct group *children; /* the first, in order */
    struct group *next;
    /*
     * The cells of the plan's keys from `key` on, as many as plan_level_size says. Texts are never
     * NULL, and a time counts from the trace's start. A frame has its function and its module,
     * either of which may be ""; both are NULL for the rows that have no stack.
     */
    union cell cells[2];
    double self[2]; /* by side: the measure of the rows whose innermost frame this is */
    double size;    /* of the measure; in a difference, of the largest change in or under it */
    double order;
    uint32_t mark;
    uint8_t key;
    bool is_frame;
    bool is_kernel;
    bool is_crowded;      /* while placing: its children are in a hash table */
    union total totals[]; /* the plan's tallies, for each side */
};

struct result_options {
    const struct view *base; /* with the same plan and the same intervals; or NULL */
    bool invert;             /* stacks start at the innermost frame, or at the focus, and go out */
    bool flat; /* a group has only the rows that are in none under it, and `rows` is filled in */
    /* Rows whose stack is in here, by its address and 0, with the value 1, are left out; or NULL.
     */
    const struct pair_map *hidden_stacks;
};

struct result {
    const struct plan *plan;
    struct time_axis axis;
    struct result_options options;
    struct group *root;
    ARRAY(struct group *) groups; /* all; a parent is before its children */
    ARRAY(struct group *) rows;   /* when flat: those with rows of their own, sorted */
    /* By side, and whatever the focus: the measure, the rows, and those whose stack is cut. */
    struct amount exact_whole[2];
    double whole[2];
    double row_count[2];
    double cut_count;
    double cut_measure;
    const char *pairing; /* in words, how a base's names and lines were matched; or NULL */
    struct text_pool texts;
    struct arena arena;
};

/*
 * The views must be flushed, and may give any number of results. Their plan must outlive the
 * result. A focus that is in no stack is an error.
 */
pk_error *result_init(struct result *result, const struct view *view,
                      const struct result_options *options);
/* Also after result_init failed, or on a zeroed result. */
void result_deinit(struct result *result);

/* Of one of the plan's aggregates. NaN if there is none. */
struct amount result_amount(const struct result *result, const struct group *group,
                            size_t aggregate, enum side side);
/* The double that is nearest to that. */
double result_value(const struct result *result, const struct group *group, size_t aggregate,
                    enum side side);
/* The measure in each of the axis's intervals. The plan must have a timeline. */
void result_series(const struct result *result, const struct group *group, enum side side,
                   double *out);
/* The group's `size` as a percentage of the whole. */
double result_share(const struct result *result, double size);

/* The group or ancestor that holds a key; for a stack, its last frame. NULL if there is none. */
const struct group *group_at_key(const struct result *result, const struct group *group,
                                 size_t key);
/* Orders two groups by their cells of a key. It is 0 unless both have it. */
int result_compare_key(const struct result *result, const struct group *a, const struct group *b,
                       size_t key);
/* The next group when each comes before its children, skipping those if `descend` is false. */
const struct group *group_following(const struct group *group, bool descend, size_t *depth);

/* Within src/query/table: the steps of result_init. */
pk_error *result_place(struct result *result, const struct view *const *views, size_t count);
pk_error *result_sort(struct result *result);
