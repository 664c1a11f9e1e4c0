/* Finds objects that hold each other, by Tarjan's algorithm. A chain may be too long to recurse. */
#include "sources/refs/tables/ownership.h"

#include "base/cleanup.h"

struct visit {
    size_t number; /* from 1, in the order of the walk; SIZE_MAX once its component is done */
    size_t lowest;
    size_t next_hold;
    struct visit *parent;
    struct visit *below; /* on the stack of those whose component is not done */
};

struct cycle_search {
    struct live_object *live_objects;
    struct visit *visits;
    struct visit *top;
    size_t count;
};

/* Every owner outside a component is done before it. */
static void close_component(struct cycle_search *search, const struct visit *first)
{
    bool is_kept = false, is_cycle = search->top != first;
    const struct visit *end = first->below;
    for (const struct visit *visit = search->top; visit != end; visit = visit->below) {
        const struct live_object *member = &search->live_objects[visit - search->visits];
        is_kept |= member->is_kept;
        for (size_t i = 0; i < member->hold_count; i++) {
            const struct hold *hold = &member->holds[i];
            is_kept |= hold->owner && hold->owner->is_kept;
            is_cycle |= hold->owner == member && !hold->is_guess;
        }
    }
    size_t cycle = is_cycle ? first->number : 0;
    for (; search->top != end; search->top = search->top->below) {
        struct live_object *member = &search->live_objects[search->top - search->visits];
        member->is_kept = is_kept;
        member->cycle = cycle;
        search->top->number = SIZE_MAX;
    }
}

static struct visit *enter(struct cycle_search *search, struct visit *visit, struct visit *parent)
{
    search->count++;
    *visit = (struct visit){search->count, search->count, 0, parent, search->top};
    return search->top = visit;
}

static void walk_from(struct cycle_search *search, struct visit *start)
{
    for (struct visit *at = enter(search, start, NULL); at;) {
        const struct live_object *live = &search->live_objects[at - search->visits];
        if (at->next_hold < live->hold_count) {
            const struct live_object *owner = live->holds[at->next_hold++].owner;
            struct visit *next = owner ? &search->visits[owner - search->live_objects] : NULL;
            if (next && !next->number)
                at = enter(search, next, at);
            else if (next)
                at->lowest = MIN(at->lowest, next->number);
            continue;
        }
        if (at->lowest == at->number)
            close_component(search, at);
        else if (at->parent)
            at->parent->lowest = MIN(at->parent->lowest, at->lowest);
        at = at->parent;
    }
}

pk_error *cycles_mark(struct live_object *live_objects, size_t count)
{
    AUTO_FREE struct visit *visits = calloc(count + 1, sizeof *visits);
    TRY_ALLOC(visits);
    struct cycle_search search = {live_objects, visits};
    for (size_t i = 0; i < count; i++) {
        if (!visits[i].number)
            walk_from(&search, &visits[i]);
    }
    return NULL;
}
