/* Keeps calls in a set-associative cache, which gives up the object that is longest unused. */
#include "sources/waits/probe/history.h"

#include "base/macros.h"

#include <string.h>

enum {
    SETS = 1 << 13,
    WAYS = 4,
    MOST_CALLS = 32, /* on one object */
};

struct history_set {
    int64_t unknown_until; /* for the objects that it does not have */
    struct object_history ways[WAYS];
};

void history_deinit(struct history *history)
{
    for (size_t i = 0; history->sets && i < (size_t)SETS * WAYS; i++)
        ARRAY_DEINIT(&history->sets[i / WAYS].ways[i % WAYS].calls);
    free(history->sets);
}

static size_t set_of(uint64_t object)
{
    return (object >> PK_OBJECT_FLAG_BITS) % SETS;
}

struct object_history *history_find(const struct history *history, uint64_t object)
{
    struct history_set *set = history->sets ? &history->sets[set_of(object)] : NULL;
    for (size_t i = 0; set && i < WAYS; i++) {
        if (set->ways[i].object == object)
            return &set->ways[i];
    }
    return NULL;
}

pk_error *history_of(struct history *history, uint64_t object, int64_t now,
                     struct object_history **out)
{
    TRY_ALLOC(history->sets || (history->sets = calloc(SETS, sizeof *history->sets)));
    struct history_set *set = &history->sets[set_of(object)];
    struct object_history *way = set->ways, *oldest = way;
    for (; way < set->ways + WAYS && way->object != object; way++)
        oldest = way->used_at < oldest->used_at ? way : oldest;
    if (way == set->ways + WAYS) {
        way = oldest;
        int64_t unknown_until = set->unknown_until;
        set->unknown_until = MAX(set->unknown_until, way->used_at);
        for (size_t i = 0; i < way->calls.count; i++)
            set->unknown_until = way->calls.items[i].end == STILL_OPEN ? now : set->unknown_until;
        way->object = object;
        way->unknown_until = unknown_until;
        way->unread = 0;
        way->calls.count = 0;
    }
    way->used_at = now;
    *out = way;
    return NULL;
}

void history_remove(struct object_history *object, struct past_call *call)
{
    const struct past_call *end = object->calls.items + object->calls.count--;
    memmove(call, call + 1, (size_t)(end - call - 1) * sizeof *call);
}

pk_error *history_add(struct object_history *object, struct past_call call)
{
    struct past_call *calls = object->calls.items;
    size_t count = object->calls.count, oldest = 0;
    while (oldest < count && calls[oldest].end == STILL_OPEN)
        oldest++;
    if (count >= MOST_CALLS) {
        oldest = oldest < count ? oldest : 0;
        object->unknown_until = MAX(object->unknown_until, MIN(calls[oldest].end, call.start));
        history_remove(object, &calls[oldest]);
    }
    TRY_ALLOC(ARRAY_PUSH(&object->calls, call));
    return NULL;
}

static bool is_like(const struct past_call *a, const struct past_call *b)
{
    return a->thread == b->thread && a->role == b->role;
}

void history_compact(struct object_history *object, struct past_call *call)
{
    if (call - object->calls.items < 2 || !is_like(call, call - 1) || !is_like(call, call - 2))
        return;
    struct past_call *run = call - 1;
    run->end = call->end;
    run->amount = (uint32_t)MIN((uint64_t)run->amount + call->amount, PK_UNCOUNTED);
    run->stack = run->stack == call->stack ? run->stack : 0;
    run->is_many = true;
    history_remove(object, call);
}
