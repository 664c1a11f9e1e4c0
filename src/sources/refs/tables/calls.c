/* Builds the tree of calls, and measures how near two calls are in it. */
#include "sources/refs/tables/calls.h"

#include "sources/refs/tables/names.h"

#include <ctype.h>
#include <xxhash.h>

void call_table_deinit(struct call_table *table)
{
    pair_map_deinit(&table->by_stack);
    pair_map_deinit(&table->by_site);
    pair_map_deinit(&table->by_place);
    pair_map_deinit(&table->callees);
    arena_deinit(&table->arena);
}

static uint64_t hash_text(struct bytes text)
{
    return text.size ? XXH3_64bits(text.data, text.size) : 0;
}

static uint64_t combine(uint64_t a, uint64_t b)
{
    return XXH3_64bits((uint64_t[]){a, b}, 2 * sizeof a) | 1;
}

static struct bytes owner_of(const char *function)
{
    struct bytes name = function_home(function), scope = function_scope(name);
    const uint8_t *end = name.size ? memchr(name.data, '_', name.size) : NULL;
    enum {
        LEAST_PREFIX = 3
    }; /* "g_" and "NS_" say nothing */
    if (scope.size || !end || end - name.data < LEAST_PREFIX)
        return scope;
    return bytes_of(name.data, (size_t)(end - name.data));
}

static struct bytes topic_of(const char *function)
{
    struct bytes name = class_short_name(function_home(function));
    size_t start = name.size;
    while (start && name.data[start - 1] != '_' &&
           !(start < name.size && isupper(name.data[start])))
        start--;
    return bytes_of(name.data + start, start ? name.size - start : 0);
}

static const struct call no_call = {.path = {1, 2, 3, 4}};

static pk_error *push(struct call_table *table, const struct stack *stack, const struct call **call)
{
    const struct stack_frame *frame = stack->frame;
    const struct call *caller = *call;
    uint64_t function = frame->function ? (uintptr_t)frame->function
                                        : combine((uintptr_t)frame->module, frame->address);
    uint64_t offset = frame->address - (frame->module ? frame->module->bias : 0);
    uint64_t place =
        combine(function, frame->line ? combine((uintptr_t)frame->file, frame->line) : offset);
    if (!(*call = (const void *)pair_map_get(&table->by_place, (uintptr_t)caller, place))) {
        struct call made = {caller,
                            stack,
                            caller->depth + 1,
                            function,
                            frame->function ? hash_text(owner_of(frame->function)) : 0,
                            frame->function ? hash_text(topic_of(frame->function)) : 0,
                            (uintptr_t)frame->file,
                            {place},
                            frame->function ? hash_text(function_home(frame->function)) : 0,
                            frame->function && function_is_lambda(frame->function)};
        for (size_t i = 1; i < CALL_LEVELS; i++)
            made.path[i] = combine(place, caller->path[i - 1]);
        TRY_ALLOC(*call = arena_copy(&table->arena, &made, sizeof made));
        TRY_ALLOC(pair_map_put(&table->by_place, (uintptr_t)caller, place, (uintptr_t)*call));
    }
    TRY_ALLOC(pair_map_put(&table->by_stack, (uintptr_t)stack, 0, (uintptr_t)*call));
    return NULL;
}

pk_error *call_table_site(struct call_table *table, const struct stack *stack,
                          const struct call **out)
{
    if ((*out = (const void *)pair_map_get(&table->by_site, (uintptr_t)stack, 0)))
        return NULL;
    const struct stack *path[STACK_MAX_DEPTH];
    size_t count = 0;
    for (const struct stack *at = stack_site(stack); at && count < STACK_MAX_DEPTH;
         at = at->caller) {
        if ((*out = (const void *)pair_map_get(&table->by_stack, (uintptr_t)at, 0)))
            break;
        path[count++] = at;
    }
    *out = *out ? *out : &no_call;
    while (count--)
        TRY(push(table, path[count], out));
    TRY_ALLOC(pair_map_put(&table->by_site, (uintptr_t)stack, 0, (uintptr_t)*out));
    return NULL;
}

pk_error *call_table_note_add(struct call_table *table, const struct stack *stack)
{
    for (; stack && stack->caller && !pair_map_get(&table->callees, (uintptr_t)stack->caller, 0);
         stack = stack->caller)
        TRY_ALLOC(pair_map_put(&table->callees, (uintptr_t)stack->caller, 0, (uintptr_t)stack));
    return NULL;
}

pk_error *call_table_release(struct call_table *table, const struct stack *stack,
                             const struct call **out)
{
    const struct stack *callee = (const void *)pair_map_get(&table->callees, (uintptr_t)stack, 0);
    /* Without addresses, two calls on one line look like one. */
    if (!callee || !stack->frame->module)
        return call_table_site(table, stack, out);
    const struct call *inside;
    TRY(call_table_site(table, callee, &inside));
    if (!inside->stack || inside->function != (uintptr_t)callee->frame->function)
        return call_table_site(table, stack, out);
    uint64_t place = combine(inside->function, 0);
    if ((*out = (const void *)pair_map_get(&table->by_place, (uintptr_t)inside->caller, place)))
        return NULL;
    struct call made = *inside;
    for (size_t i = 0; i < CALL_LEVELS; i++)
        made.path[i] = i ? combine(place, inside->caller->path[i - 1]) : place;
    TRY_ALLOC(*out = arena_copy(&table->arena, &made, sizeof made));
    TRY_ALLOC(pair_map_put(&table->by_place, (uintptr_t)inside->caller, place, (uintptr_t)*out));
    return NULL;
}

enum {
    NEAR_FRAMES = 3 /* names further from the site than this say little about it */
};

/* What it costs that a reference passes through so many frames on the way to their common one. */
static const float passing_costs[] = {0, 0.5F, 1.0F, 1.6F, 2.0F, 2.2F};
static const float unrelated_cost = 2.0F, same_topic_cost = 0.3F, same_file_cost = 1.6F;
static const float detour_cost = 0.35F; /* for each frame before the names that agree */
static const float hand_over_cost = 0.8F, callers_weight = 0.7F;

static float scope_distance(const struct call *a, const struct call *b)
{
    size_t last = COUNT_OF(passing_costs) - 1, up_a = 0, up_b = 0;
    for (; a->depth > b->depth; a = a->caller)
        up_a++;
    for (; b->depth > a->depth; b = b->caller)
        up_b++;
    for (; a->depth && (a->caller != b->caller || a->function != b->function); up_a++, up_b++) {
        a = a->caller;
        b = b->caller;
    }
    if (!a->depth)
        return 2 * passing_costs[last];
    return passing_costs[MIN(up_a, last)] + passing_costs[MIN(up_b, last)];
}

static bool share_through_lambda(const struct call *a, const struct call *b)
{
    return a->is_lambda != b->is_lambda && a->home == b->home;
}

static bool are_related(const struct call *a, const struct call *b)
{
    return a->function == b->function || share_through_lambda(a, b) ||
           (a->owner && a->owner == b->owner);
}

static float name_distance(const struct call *a, const struct call *b)
{
    float best = unrelated_cost;
    const struct call *from = a;
    for (unsigned i = 0; i < NEAR_FRAMES && from->depth; i++, from = from->caller) {
        const struct call *to = b;
        for (unsigned j = 0; j < NEAR_FRAMES && to->depth; j++, to = to->caller) {
            float detour = detour_cost * (float)(i + j);
            if (are_related(from, to))
                best = MIN(best, detour);
            else if (from->topic && from->topic == to->topic)
                best = MIN(best, detour + same_topic_cost);
            else if (from->file && from->file == to->file)
                best = MIN(best, detour + same_file_cost);
        }
    }
    return best;
}

float calls_distance(const struct call *a, const struct call *b)
{
    /* Who runs a lambda says nothing of what it captured. */
    if (share_through_lambda(a, b))
        return hand_over_cost;
    float names = name_distance(a, b), scope = scope_distance(a, b);
    /* A helper's two functions are kin whoever uses them, so their callers must tell. */
    float callers = a->depth > 1 && b->depth > 1 && scope ? name_distance(a->caller, b->caller) : 0;
    /* Methods of one class may hand a reference on wherever they are called from. */
    return names + callers_weight * callers + MIN(scope, hand_over_cost + 2 * names);
}

bool calls_share_function(const struct call *a, const struct call *b)
{
    uint64_t above_a = a->depth ? a->caller->function : 0,
             above_b = b->depth ? b->caller->function : 0;
    return a->function == b->function || a->function == above_b || above_a == b->function ||
           (above_a == above_b && a->depth > 1 && b->depth > 1 &&
            a->caller->caller == b->caller->caller);
}

unsigned calls_meeting(const struct call *a, const struct call *b)
{
    for (unsigned i = 0; i < NEAR_FRAMES && a->depth; i++, a = a->caller) {
        const struct call *to = b;
        for (unsigned j = 0; j < NEAR_FRAMES && to->depth; j++, to = to->caller) {
            if (are_related(a, to))
                return i + 1;
        }
    }
    return 0;
}
