/* Puts objects that went wrong in the same way together, and the likeliest cause first. */
#include "sources/refs/tables/blame_context.h"

const char *fault_kind_name(enum fault_kind kind)
{
    static const char *const names[FAULT_KINDS] = {[FAULT_EXTRA_RELEASE] = "extra-release",
                                                   [FAULT_LEAK] = "leak",
                                                   [FAULT_CYCLE] = "cycle",
                                                   [FAULT_UNDESTROYED] = "undestroyed",
                                                   [FAULT_UNEXPLAINED] = "unexplained",
                                                   [FAULT_HELD] = "held"};
    return names[kind];
}

const char *suspect_reason_name(enum suspect_reason reason)
{
    static const char *const names[REASONS] = {[REASON_HOLDER] = "holder",
                                               [REASON_USUAL_PARTNER] = "habit",
                                               [REASON_NOVEL] = "novel",
                                               [REASON_SCOPE] = "scope",
                                               [REASON_ALTERNATIVE] = "alternative",
                                               [REASON_CREATED] = "created"};
    return names[reason];
}

struct rank {
    enum fault_kind kind;
    bool is_undone_by_destructor; /* in a cycle, such a hold is not the one that should end it */
    bool is_part; /* a library made it, in the call that made another leaked object further up */
    bool is_doubtful;
    size_t size;
    size_t first; /* the position of its first fault */
    size_t filled;
};

static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = *(const struct rank *const *)left,
                      *b = *(const struct rank *const *)right;
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    if (a->is_undone_by_destructor != b->is_undone_by_destructor)
        return COMPARE(a->is_undone_by_destructor, b->is_undone_by_destructor);
    if (a->is_part != b->is_part)
        return COMPARE(a->is_part, b->is_part);
    if (a->is_doubtful != b->is_doubtful)
        return COMPARE(a->is_doubtful, b->is_doubtful);
    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->first, b->first);
}

static pk_error *count_groups(struct blame *blame, struct rank *ranks, size_t *count)
{
    CLEANUP(pair_map_deinit) struct pair_map known = {0};
    for (size_t i = 0; i < blame->faults.count; i++) {
        struct fault *fault = &blame->faults.items[i];
        const struct suspect *first = fault->suspect_count ? fault->suspects : NULL;
        uint64_t class = (uintptr_t)fault->object->class | fault->kind,
                 key = first ? first->key : 0;
        if (!pair_map_get(&known, class, key)) {
            ranks[*count] = (struct rank){fault->kind,
                                          fault->kind == FAULT_CYCLE && first && first->owner_class,
                                          .is_doubtful = !fault->is_certain, .first = i};
            TRY_ALLOC(pair_map_put(&known, class, key, ++*count));
        }
        fault->group = pair_map_get(&known, class, key) - 1;
        ranks[fault->group].size++;
    }
    return NULL;
}

static pk_error *mark_parts(const struct blame *blame, struct rank *ranks, size_t count)
{
    CLEANUP(pair_map_deinit) struct pair_map least_depths = {0};
    for (size_t i = 0; i < 2 * count; i++) {
        struct rank *rank = &ranks[i % count];
        const struct fault *fault = &blame->faults.items[rank->first];
        const struct suspect *first = fault->suspects;
        if (!fault->suspect_count || !first->site)
            continue;
        uint64_t least = pair_map_get(&least_depths, (uintptr_t)first->site, 0);
        if (!least || first->stack->depth < least)
            TRY_ALLOC(pair_map_put(&least_depths, (uintptr_t)first->site, 0, first->stack->depth));
        rank->is_part = least && first->stack->depth > least;
    }
    return NULL;
}

pk_error *blame_group(struct blame *blame)
{
    size_t total = blame->faults.count, count = 0;
    AUTO_ARENA struct arena arena = {0};
    struct rank *ranks = ARENA_NEW(&arena, struct rank, total + 1);
    struct rank **order = ARENA_NEW(&arena, struct rank *, total + 1);
    TRY_ALLOC(ranks && order);
    TRY(count_groups(blame, ranks, &count));
    TRY(mark_parts(blame, ranks, count));
    const struct fault *unsorted =
        arena_copy(&arena, blame->faults.items, total * sizeof *unsorted);
    TRY_ALLOC(unsorted);
    for (size_t i = 0; i < count; i++)
        order[i] = &ranks[i];
    qsort(order, count, sizeof(struct rank *), compare_ranks);
    for (size_t i = 0, start = 0; i < count; start += order[i++]->size) {
        TRY_ALLOC(ARRAY_PUSH(&blame->groups,
                             (struct fault_group){blame->faults.items + start, order[i]->size}));
        order[i]->filled = start;
        order[i]->first = i;
    }
    for (size_t i = 0; i < total; i++) {
        struct rank *rank = &ranks[unsorted[i].group];
        struct fault *fault = &blame->faults.items[rank->filled++];
        *fault = unsorted[i];
        fault->group = rank->first;
    }
    return NULL;
}
