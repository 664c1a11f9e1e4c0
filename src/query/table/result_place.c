/* Finds each of a view's entries its place in the tree: by name, and frame by frame. */
#include "query/table/result.h"

#include "base/text.h"
#include "query/frame_match.h"
#include "query/table/pairing.h"

/* What is known of one of a reader's frames. */
struct frame_name {
    const char *function; /* NULL until it is first seen */
    const char *module;
    bool is_focus;
};

enum {
    FEW_CHILDREN = 4
};

struct ranked_entry {
    uint32_t rank;
    union cell *entry;
};

struct placer {
    struct result *result;
    struct tuples children; /* of crowded parents: (parent + key, two cells) gives the child */
    struct tuples paths;    /* (group + key, stack) gives the group of its innermost frame */
    size_t level_sizes[PLAN_MAX_KEYS];
    size_t words[PLAN_MAX_KEYS];    /* where each key's source is in an entry */
    ARRAY(struct frame_name) names; /* by frame id */
    ARRAY(const struct stack *) nodes;
    ARRAY(union cell *) new_paths;
    ARRAY(struct ranked_entry) entries;
    enum name_kind kinds[PLAN_MAX_KEYS];
    struct pairing pairing; /* it has a result only in a difference */
    struct suggestion nearest;
    bool has_focused;
    uint32_t mark;

    const struct view *view;
    enum side side;
    union cell *entry;
    double measure;
    const struct stack *focus; /* the entry's outermost frame that is the focus */
};

static void placer_deinit(struct placer *placer)
{
    tuples_deinit(&placer->children);
    tuples_deinit(&placer->paths);
    ARRAY_DEINIT(&placer->names);
    ARRAY_DEINIT(&placer->nodes);
    ARRAY_DEINIT(&placer->new_paths);
    ARRAY_DEINIT(&placer->entries);
    pairing_deinit(&placer->pairing);
}

static pk_error *add_group(struct result *result, struct group **out)
{
    size_t totals = result->plan->tally_count * (result->options.base ? 2 : 1);
    TRY_ALLOC(*out = arena_alloc(&result->arena, 1, sizeof **out + totals * sizeof(union total)));
    TRY_ALLOC(ARRAY_PUSH(&result->groups, *out));
    return NULL;
}

static pk_error *add_child(struct result *result, struct group *parent, size_t key,
                           const union cell *cells, struct group **out)
{
    TRY(add_group(result, out));
    **out =
        (struct group){parent, .next = parent->children, .cells = {cells[0], cells[1]},
                       .key = (uint8_t)key, .is_frame = result->plan->keys[key].type == CELL_STACK};
    parent->children = *out;
    return NULL;
}

static union cell *child_entry(struct placer *placer, const struct group *parent, size_t key,
                               const union cell *cells)
{
    return tuples_get(&placer->children,
                      (union cell[]){{.bits = (uintptr_t)parent + key}, cells[0], cells[1]});
}

static pk_error *index_children(struct placer *placer, struct group *parent)
{
    parent->is_crowded = true;
    for (const struct group *child = parent->children; child; child = child->next) {
        union cell *entry = child_entry(placer, parent, child->key, child->cells);
        TRY_ALLOC(entry);
        entry->text = (const char *)child;
    }
    return NULL;
}

/* Moves *group to its child with these cells. Most groups have too few to be worth hashing. */
static pk_error *descend(struct placer *placer, struct group **group, size_t key,
                         const union cell *cells)
{
    struct group *parent = *group;
    if (!parent->is_crowded) {
        size_t count = 0;
        for (struct group *child = parent->children; child; child = child->next, count++) {
            if (child->cells[0].bits == cells[0].bits && child->cells[1].bits == cells[1].bits &&
                child->key == key) {
                *group = child;
                return NULL;
            }
        }
        if (count < FEW_CHILDREN)
            return add_child(placer->result, parent, key, cells, group);
        TRY(index_children(placer, parent));
    }
    union cell *entry = child_entry(placer, parent, key, cells);
    TRY_ALLOC(entry);
    if (!entry->bits) {
        TRY(add_child(placer->result, parent, key, cells, group));
        entry->text = (const char *)*group;
    }
    *group = (struct group *)entry->text;
    return NULL;
}

static const char *own_text(struct placer *placer, enum name_kind kind, const char *text)
{
    if (placer->pairing.result)
        return pairing_name(&placer->pairing, placer->side, kind, text);
    return text_pool_add(&placer->result->texts, bytes_of_string(text ? text : ""));
}

static pk_error *name_frame(struct placer *placer, const struct stack_frame *frame)
{
    TRY_ALLOC(ARRAY_RESERVE(&placer->names, (size_t)frame->id + 1));
    struct frame_name *name = &placer->names.items[frame->id];

    if (LIKELY(name->function))
        return NULL;
    TRY_ALLOC(name->module =
                  own_text(placer, NAME_MODULE, frame->module ? frame->module->name : NULL));
    TRY_ALLOC(name->function = own_text(placer, NAME_FUNCTION, frame->function));
    const char *focus = placer->result->plan->query.focus;
    name->is_focus = focus && frame_matches(frame, focus, true);
    return NULL;
}

static pk_error *descend_frame(struct placer *placer, struct group **group, size_t key,
                               const struct stack *node)
{
    TRY(name_frame(placer, node->frame));
    const struct frame_name *name = &placer->names.items[node->frame->id];
    /* Nothing tells apart the nameless functions of a module, so a tree has one frame for a run. */
    const struct group *at = *group;
    if (!*name->function && !placer->result->options.flat && at->is_frame && at->key == key &&
        at->cells[0].text == name->function && at->cells[1].text == name->module)
        return NULL;
    TRY(descend(placer, group, key,
                (union cell[]){{.text = name->function}, {.text = name->module}}));
    (*group)->is_kernel = node->frame->flags & FRAME_KERNEL;
    return NULL;
}

/* From the outermost frame in. Stacks share their callers, so each node is followed only once. */
static pk_error *descend_whole(struct placer *placer, struct group **group, size_t key,
                               const struct stack *stack)
{
    union cell path[] = {{.bits = (uintptr_t)*group + key}, {.stack = stack}};
    size_t count = 0;
    TRY_ALLOC(tuples_reserve(&placer->paths, stack->depth));
    TRY_ALLOC(ARRAY_RESERVE(&placer->new_paths, stack->depth));
    union cell **entries = placer->new_paths.items;
    for (; path[1].stack; path[1].stack = path[1].stack->caller) {
        union cell *entry = tuples_probe(&placer->paths, path, 2,
                                         tuples_home(&placer->paths, tuples_hash(path, 2)));
        if (entry->bits) {
            *group = (struct group *)entry->text;
            break;
        }
        entry->bits = 1;
        entries[count++] = entry;
    }
    while (count--) {
        TRY(descend_frame(placer, group, key, entries[count][2].stack));
        entries[count]->text = (const char *)*group;
    }
    return NULL;
}

static pk_error *descend_stack(struct placer *placer, struct group **group, size_t key,
                               const struct stack *stack)
{
    const struct stack *focus =
        placer->result->plan->keys[key].cell == ROW_STACK ? placer->focus : NULL;
    if (placer->result->options.invert) {
        for (const struct stack *node = focus ? focus : stack; node; node = node->caller) {
            TRY(descend_frame(placer, group, key, node));
            (*group)->self[placer->side] += node == stack ? placer->measure : 0;
        }
        return NULL;
    }
    if (focus) {
        placer->nodes.count = 0;
        for (const struct stack *node = stack; node != focus->caller; node = node->caller)
            TRY_ALLOC(ARRAY_PUSH(&placer->nodes, node));
        while (placer->nodes.count)
            TRY(descend_frame(placer, group, key, placer->nodes.items[--placer->nodes.count]));
    } else {
        TRY(descend_whole(placer, group, key, stack));
    }
    (*group)->self[placer->side] += placer->measure;
    return NULL;
}

static pk_error *add_entry(struct placer *placer, struct group *group)
{
    const struct plan *plan = placer->result->plan;
    TRY_ALLOC(totals_merge(group->totals + placer->side * plan->tally_count,
                           view_totals(placer->view, placer->entry), plan, &placer->result->axis));
    return NULL;
}

static pk_error *place(struct placer *placer, struct group *group, size_t key);

/* Once under each distinct function, however often recursion repeats it. */
static pk_error *place_in_each(struct placer *placer, struct group *parent, size_t key,
                               const struct stack *stack)
{
    if (!placer->result->options.flat)
        TRY(add_entry(placer, parent));
    uint32_t mark = ++placer->mark;
    const struct stack *node = stack;
    do {
        struct group *group = parent;
        TRY(node ? descend_frame(placer, &group, key, node)
                 : descend(placer, &group, key, (union cell[2]){0}));
        if (group->mark == mark)
            continue;
        group->mark = mark;
        group->self[placer->side] += node == stack ? placer->measure : 0;
        TRY(place(placer, group, key + 1));
    } while (node && (node = node->caller));
    return NULL;
}

static pk_error *read_cells(struct placer *placer, size_t key, union cell *cells)
{
    for (size_t i = 0; i < placer->level_sizes[key]; i++) {
        const struct table_column *column = &placer->result->plan->keys[key + i];
        union cell source = placer->entry[placer->words[key + i]];
        cells[i] = column->derive ? column->derive(source) : source;
        if (column->type == CELL_TEXT || column->type == CELL_VALUE)
            TRY_ALLOC(cells[i].text = own_text(placer, placer->kinds[key + i], cells[i].text));
        else if (placer->kinds[key + i] == NAME_LINE && placer->pairing.moves.count)
            TRY(pairing_line(&placer->pairing, placer->side,
                             placer->entry[view_word_of(placer->view, ROW_STACK)].stack,
                             &cells[i].number));
    }
    return NULL;
}

static pk_error *place(struct placer *placer, struct group *group, size_t key)
{
    const struct plan *plan = placer->result->plan;
    for (; key < plan->key_count; key += placer->level_sizes[key]) {
        union cell cells[2] = {0};
        TRY(read_cells(placer, key, cells));
        if (plan->keys[key].is_each_frame)
            return place_in_each(placer, group, key, cells[0].stack);
        if (plan->keys[key].type == CELL_STACK && cells[0].stack)
            TRY(descend_stack(placer, &group, key, cells[0].stack));
        else
            TRY(descend(placer, &group, key, cells));
    }
    return add_entry(placer, group);
}

static pk_error *find_focus(struct placer *placer, const struct stack *stack)
{
    for (placer->focus = NULL; stack; stack = stack->caller) {
        TRY(name_frame(placer, stack->frame));
        placer->focus = placer->names.items[stack->frame->id].is_focus ? stack : placer->focus;
    }
    placer->has_focused |= placer->focus != NULL;
    return NULL;
}

/* The peaks of several processes add up, but those of several intervals do not. */
static bool is_highest_over_time(const struct plan *plan)
{
    bool is_highest = plan->aggregates[plan->measure].function == AGGREGATE_MAX;
    for (size_t i = 0; is_highest && i < plan->key_count; i++) {
        if (plan->keys[i].type == CELL_TIME)
            return true;
    }
    return false;
}

static pk_error *place_entry(struct placer *placer)
{
    struct result *result = placer->result;
    const struct plan *plan = result->plan;
    const union total *totals = view_totals(placer->view, placer->entry);
    size_t word = view_word_of(placer->view, ROW_STACK);
    const struct stack *stack = word ? placer->entry[word].stack : NULL;
    struct amount measure = totals_amount(totals, &plan->aggregates[plan->measure]);
    placer->measure = amount_value(measure);
    struct amount *whole = &result->exact_whole[placer->side];
    if (!is_highest_over_time(plan))
        *whole = amount_add(*whole, measure);
    else if (placer->measure > amount_value(*whole))
        *whole = measure;
    double count = amount_value(totals_amount(totals, &plan->count));
    result->row_count[placer->side] += count;
    if (stack && stack->is_cut && placer->side == SIDE_NEW) {
        result->cut_count += count;
        result->cut_measure += amount_value(measure);
    }
    if (plan->query.focus)
        TRY(find_focus(placer, stack));
    return plan->query.focus && !placer->focus ? NULL : place(placer, result->root, 0);
}

/* Offers the functions of the view just placed, whose frames `names` holds. */
static pk_error *offer_functions(struct placer *placer)
{
    for (size_t i = 0; i < placer->names.capacity; i++) {
        const char *function = placer->names.items[i].function;
        if (!function || !*function)
            continue;
        TRY_ALLOC(function = text_pool_add(&placer->result->texts,
                                           bytes_of(function, function_stem_size(function))));
        suggestion_offer(&placer->nearest, function);
        if (!placer->nearest.best && strcasestr(function, placer->nearest.typed))
            placer->nearest =
                (struct suggestion){placer->nearest.typed, function, strlen(function)};
    }
    return NULL;
}

static int compare_ranks(const void *left, const void *right)
{
    return COMPARE(((const struct ranked_entry *)left)->rank,
                   ((const struct ranked_entry *)right)->rank);
}

/* By stack: those that were made together lie together, and have much of their paths in common. */
static pk_error *list_entries(struct placer *placer)
{
    const struct tuples *groups = &placer->view->groups;
    size_t word = view_word_of(placer->view, ROW_STACK);
    const struct pair_map *hidden = placer->result->options.hidden_stacks;
    placer->entries.count = 0;
    for (size_t i = 0; i < groups->capacity; i++) {
        union cell *entry = tuples_at(groups, i);
        if (!entry->bits || (hidden && word && pair_map_get(hidden, entry[word].bits, 0) == 1))
            continue;
        uint32_t rank = word && entry[word].stack ? entry[word].stack->id : 0;
        TRY_ALLOC(ARRAY_PUSH(&placer->entries, (struct ranked_entry){rank, entry}));
    }
    if (word)
        ARRAY_SORT(&placer->entries, compare_ranks);
    return NULL;
}

static pk_error *place_view(struct placer *placer)
{
    const struct plan *plan = placer->result->plan;
    for (size_t i = 0; i < plan->key_count; i++) {
        placer->level_sizes[i] = plan_level_size(plan, i);
        placer->kinds[i] = name_kind_of(&plan->keys[i]);
        placer->words[i] = view_word_of(placer->view, plan->keys[i].cell);
    }
    TRY(list_entries(placer));
    for (size_t i = 0; i < placer->entries.count; i++) {
        placer->entry = placer->entries.items[i].entry;
        TRY(place_entry(placer));
    }
    if (plan->query.focus && !placer->has_focused)
        TRY(offer_functions(placer));
    ARRAY_DEINIT(&placer->names);
    tuples_deinit(&placer->paths);
    return NULL;
}

pk_error *result_place(struct result *result, const struct view *const *views, size_t count)
{
    const char *focus = result->plan->query.focus;
    CLEANUP(placer_deinit) struct placer placer = {result, {3, 4}, {2, 3}, .nearest = {focus}};
    TRY(add_group(result, &result->root));
    if (result->options.base) {
        placer.pairing.result = result;
        TRY(pairing_learn(&placer.pairing, views));
    }
    for (placer.side = SIDE_NEW; placer.side < count; placer.side++) {
        placer.view = views[placer.side];
        TRY(place_view(&placer));
        result->whole[placer.side] = amount_value(result->exact_whole[placer.side]);
    }
    if (!focus || placer.has_focused || !result->row_count[SIDE_NEW])
        return NULL;
    return error_suggest(error_new("--focus: no stack has \"%s\"", focus), placer.nearest.best,
                         "; --by frame lists the functions");
}
