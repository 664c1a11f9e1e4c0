/* Computes results, and keeps the latest. */
#include "viewer/routes/result_cache.h"

#include "base/cleanup.h"
#include "query/table/pairing.h"

#include <xxhash.h>

enum {
    KEPT_GROUPS = 500000 /* over all but the latest */
};

static void cached_result_destroy(struct cached_result **address)
{
    struct cached_result *answer = *address;
    if (!answer)
        return;
    result_deinit(&answer->result);
    plan_deinit(&answer->plan);
    table_request_deinit(&answer->asked);
    buffer_deinit(&answer->key);
    free(answer);
    *address = NULL;
}

void result_cache_deinit(void *state)
{
    for (size_t i = 0; i < KEPT_RESULTS; i++)
        cached_result_destroy(&((struct result_cache *)state)->latest[i]);
}

static const struct viewer_part cache_part = {sizeof(struct result_cache), result_cache_deinit};

static void append_key(struct buffer *key, const struct table_request *asked)
{
    const struct query *query = &asked->query;
    const char *texts[] = {asked->table->name, asked->grouped, asked->listed, asked->where,
                           asked->selected,    query->name,    query->where,  query->inside,
                           query->show,        query->sort,    query->focus};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_append_sized(key, bytes_of_string(texts[i] ? texts[i] : ""));
    bool flags[] = {query->invert, query->flat, query->without_idle, asked->has_base};
    buffer_append(key, flags, sizeof flags);
}

static void number_groups(struct result *result)
{
    const struct plan *plan = result->plan;
    result->root->mark = 0;
    for (size_t i = 1; i < result->groups.count; i++) {
        struct group *group = result->groups.items[i];
        uint64_t hash = group->parent->mark;
        for (size_t at = 0; at < (group->is_frame ? 2 : plan_level_size(plan, group->key)); at++) {
            union cell cell = group->cells[at];
            bool is_text =
                cell.text && (group->is_frame || plan->keys[group->key + at].type >= CELL_TEXT);
            hash = is_text ? XXH3_64bits_withSeed(cell.text, strlen(cell.text), hash)
                           : XXH3_64bits_withSeed(&cell, sizeof cell, hash);
        }
        group->mark = MAX((uint32_t)hash, 1);
    }
}

static pk_error *compute(struct cached_result *answer, struct viewer *viewer)
{
    const struct table_request *asked = &answer->asked;
    struct table_run *runs = answer->runs;
    TRY(plan_init(&answer->plan, asked->table, &asked->query));
    answer->plan.is_compared = asked->has_base && pairing_needs_stacks(&answer->plan);
    TRY(table_request_run(asked, viewer, &answer->plan, SIDE_NEW, &runs[SIDE_NEW]));
    if (asked->has_base)
        TRY(table_request_run(asked, viewer, &answer->plan, SIDE_BASE, &runs[SIDE_BASE]));
    answer->idle_count = runs[SIDE_NEW].pipeline.idle_count;
    struct result_options options = {asked->has_base ? &runs[SIDE_BASE].pipeline.view : NULL,
                                     asked->query.invert, asked->query.flat};
    TRY(result_init(&answer->result, &runs[SIDE_NEW].pipeline.view, &options));
    number_groups(&answer->result);
    return NULL;
}

/* Puts it first. The place `at` is free. */
static void remember(struct result_cache *cache, struct cached_result *answer, size_t at)
{
    for (; at; at--)
        cache->latest[at] = cache->latest[at - 1];
    cache->latest[0] = answer;
    size_t groups = 0;
    for (size_t i = 1; i < KEPT_RESULTS; i++) {
        groups += cache->latest[i] ? cache->latest[i]->result.groups.count : 0;
        if (groups > KEPT_GROUPS)
            cached_result_destroy(&cache->latest[i]);
    }
}

pk_error *result_cache_get(struct result_cache *cache, struct viewer *viewer,
                           struct table_request *asked, const struct cached_result **out)
{
    CLEANUP(cached_result_destroy) struct cached_result *answer = calloc(1, sizeof *answer);
    TRY_ALLOC(answer);
    answer->asked = *asked;
    *asked = (struct table_request){0};
    append_key(&answer->key, &answer->asked);
    TRY(buffer_check(&answer->key));
    for (size_t i = 0; i < KEPT_RESULTS; i++) {
        struct cached_result *old = cache->latest[i];
        if (old && bytes_equal(buffer_bytes(&old->key), buffer_bytes(&answer->key))) {
            remember(cache, old, i);
            *out = old;
            return NULL;
        }
    }
    pk_error *error = compute(answer, viewer);
    table_run_deinit(&answer->runs[SIDE_NEW]);
    table_run_deinit(&answer->runs[SIDE_BASE]);
    TRY(error);
    cached_result_destroy(&cache->latest[KEPT_RESULTS - 1]);
    *out = answer;
    remember(cache, TAKE_POINTER(answer), KEPT_RESULTS - 1);
    return NULL;
}

pk_error *cached_result_for(struct viewer *viewer, struct table_request *asked,
                            const struct cached_result **out)
{
    struct result_cache *cache = viewer_part(viewer, &cache_part);
    TRY_ALLOC(cache);
    return result_cache_get(cache, viewer, asked, out);
}

pk_error *cached_result_of_request(struct viewer *viewer, const struct request *request,
                                   const struct cached_result **out)
{
    CLEANUP(table_request_deinit) struct table_request asked = {0};
    TRY(table_request_init(&asked, viewer, request));
    return cached_result_for(viewer, &asked, out);
}

const struct group *cached_result_find(const struct cached_result *answer, uint32_t id)
{
    for (size_t i = 0; i < answer->result.groups.count; i++) {
        if (answer->result.groups.items[i]->mark == id)
            return answer->result.groups.items[i];
    }
    return NULL;
}

const char *unit_of(enum cell_type type)
{
    return type == CELL_DURATION ? "duration" : type == CELL_BYTES ? "bytes" : "number";
}

const char *aggregate_unit(const struct aggregate *aggregate)
{
    return aggregate->function == AGGREGATE_PERCENT ? "percent" : unit_of(aggregate->type);
}

void group_function(const struct result *result, const struct group *group, const char **function,
                    const char **module)
{
    *function = group->is_frame ? group->cells[0].text : NULL;
    *module = group->is_frame ? group->cells[1].text : NULL;
    for (size_t key = 0; !group->is_frame && key < result->plan->key_count; key++) {
        const char *name = result->plan->keys[key].name;
        const char **wanted = strcmp(name, "function") == 0 ? function
                              : strcmp(name, "module") == 0 ? module
                                                            : NULL;
        const struct group *holder = wanted ? group_at_key(result, group, key) : NULL;
        if (holder && result->plan->keys[key].type == CELL_TEXT)
            *wanted = holder->cells[key - holder->key].text;
    }
}

static bool is_same_text(const char *own, const char *wanted)
{
    return strcmp(own ? own : "", wanted) == 0;
}

static bool has_frame(const struct stack *stack, const struct group *group)
{
    if (!group->cells[0].text)
        return !stack;
    for (; stack; stack = stack->caller) {
        const struct code_module *module = stack->frame->module;
        if (is_same_text(stack->frame->function, group->cells[0].text) &&
            is_same_text(module ? module->name : NULL, group->cells[1].text))
            return true;
    }
    return false;
}

bool group_holds_row(const struct result *result, const struct group *group, const union cell *row)
{
    for (; group->parent; group = group->parent) {
        for (size_t at = 0; at < plan_level_size(result->plan, group->key); at++) {
            const struct table_column *column = &result->plan->keys[group->key + at];
            union cell own = column_read(column, row), wanted = group->cells[at];
            if (group->is_frame             ? !has_frame(own.stack, group)
                : column->type >= CELL_TEXT ? !is_same_text(own.text, wanted.text)
                                            : own.bits != wanted.bits)
                return false;
        }
    }
    return true;
}
