/* A table's largest lines, for the saved page. */
#include "viewer/saved/saved.h"

#include "base/cleanup.h"
#include "viewer/routes/outline.h"

#include <math.h>

/* Lines above `size` are kept, and so many that are equal to it. */
struct cut {
    double size;
    size_t ties;
    size_t line_count; /* kept or not */
};

typedef ARRAY(double) size_list;

static int compare_descending(const void *left, const void *right)
{
    return COMPARE(*(const double *)right, *(const double *)left);
}

static void keep_largest(size_list *sizes, size_t most, struct cut *cut)
{
    if (sizes->count <= most)
        return;
    ARRAY_SORT(sizes, compare_descending);
    sizes->count = most;
    cut->size = sizes->items[most - 1];
}

/* It takes the groups in the order that they have in memory, since a tree may have millions. */
static pk_error *find_cut(const struct outline *outline, size_t most, struct cut *out)
{
    const struct result *result = &outline->answer->result;
    bool is_flat = result->options.flat;
    struct group *const *groups = is_flat ? result->rows.items : result->groups.items;
    AUTO_ARRAY size_list sizes = {0};
    *out = (struct cut){-1};
    for (size_t i = 0; i < (is_flat ? result->rows.count : result->groups.count); i++) {
        if (!is_flat && !outline_has_line(outline, groups[i]))
            continue;
        out->line_count++;
        if (fabs(groups[i]->size) > out->size)
            TRY_ALLOC(ARRAY_PUSH(&sizes, fabs(groups[i]->size)));
        if (sizes.count == 2 * most)
            keep_largest(&sizes, most, out);
    }
    keep_largest(&sizes, most, out);
    for (size_t i = 0; i < sizes.count; i++)
        out->ties += sizes.items[i] == out->size;
    return NULL;
}

static bool keeps(struct cut *cut, struct line line)
{
    bool is_tie = fabs(line.group->size) == cut->size && cut->ties;
    cut->ties -= is_tie;
    return is_tie || fabs(line.group->size) > cut->size;
}

struct key_order {
    const struct result *result;
    size_t key;
};

static int compare_by_key(const void *a, const void *b, void *context)
{
    const struct key_order *order = context;
    return result_compare_key(order->result, *(const struct group *const *)a,
                              *(const struct group *const *)b, order->key);
}

/* The ids of the lines that have the key, in its order. Those that are equal share a list. */
static void put_order(struct json *out, struct key_order order, const struct group **lines,
                      size_t count)
{
    size_t keyed = 0;
    for (size_t i = 0; i < count; i++) {
        const struct group *line = lines[i];
        if (!group_at_key(order.result, line, order.key))
            continue;
        lines[i] = lines[keyed];
        lines[keyed++] = line;
    }
    qsort_r(lines, keyed, sizeof(const struct group *), compare_by_key, &order);
    put_array(out, order.result->plan->keys[order.key].name);
    for (size_t i = 0; i < keyed;) {
        put_array(out, NULL);
        do
            put_unsigned(out, NULL, lines[i++]->mark);
        while (i < keyed && !compare_by_key(&lines[i - 1], &lines[i], &order));
        end_array(out);
    }
    end_array(out);
}

pk_error *saved_tree_put(struct json *out, const struct cached_result *answer, size_t most)
{
    struct cut cut;
    CLEANUP(outline_deinit) struct outline outline = {0};
    AUTO_BUFFER struct buffer text = {0};
    TRY(outline_init(&outline, answer, ""));
    TRY(find_cut(&outline, most, &cut));
    /* By depth: where the hot path goes from the last line above. */
    AUTO_FREE const struct group **hot = calloc(most + 1, sizeof(const struct group *));
    AUTO_FREE const struct group **lines = calloc(most + 1, sizeof(const struct group *));
    TRY_ALLOC(hot && lines);
    hot[0] = hot_path_next(&answer->result, answer->result.root);
    put_object(out, NULL);
    put_headings(out, answer);
    put_array(out, "rows");
    size_t gap_depth = SIZE_MAX;
    int64_t kept = 0;
    for (struct line line = outline_first(&outline); line.group;) {
        bool is_kept = keeps(&cut, line);
        if (is_kept) {
            put_object(out, NULL);
            put_line_keys(out, &outline, line, &text);
            if (line.group == hot[line.depth])
                put_bool(out, "is_hot", true);
            hot[line.depth + 1] = hot_path_next(&answer->result, line.group);
            end_object(out);
            gap_depth = SIZE_MAX;
            lines[kept++] = line.group;
        } else if (line.depth != gap_depth) {
            put_object(out, NULL);
            put_integer(out, "gap", (int64_t)(gap_depth = line.depth));
            end_object(out);
        }
        line = is_kept ? outline_next(&outline, line, true) : outline_skip(&outline, line);
    }
    end_array(out);
    put_object(out, "orders");
    for (size_t key = 0; key < answer->plan.key_count; key++) {
        if (answer->plan.keys[key].type != CELL_STACK)
            put_order(out, (struct key_order){&answer->result, key}, lines, (size_t)kept);
    }
    end_object(out);
    put_integer(out, "kept", kept);
    put_integer(out, "total", (int64_t)cut.line_count);
    end_object(out);
    return buffer_check(&text);
}
