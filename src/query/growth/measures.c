/* Reads bounds, and takes the rows of the profile and of the regions that they are about. */
#include "query/growth/measures.h"

#include "base/text.h"
#include "query/own_frames.h"
#include "query/table/columns.h"
#include "symbols/symbolizer.h"
#include "wire/hash.h"

#include <math.h>

enum {
    MOST_TIMES = 1 << 17 /* of one name on one side */
};

void growth_deinit(struct growth *growth)
{
    for (size_t side = 0; side < 2; side++) {
        ARRAY_DEINIT(&growth->sides[side].stacks);
        pair_map_deinit(&growth->sides[side].stack_numbers);
        for (size_t i = 0; i < growth->regions.count; i++)
            ARRAY_DEINIT(&growth->regions.items[i]->sides[side].values);
    }
    ARRAY_DEINIT(&growth->bounds);
    ARRAY_DEINIT(&growth->findings);
    ARRAY_DEINIT(&growth->functions);
    ARRAY_DEINIT(&growth->regions);
    map_deinit(&growth->by_function);
    map_deinit(&growth->by_region);
    arena_deinit(&growth->arena);
}

/* A bare number would be ambiguous for a region, which may grow by a part or by a time. */
static bool parse_amount(const char *text, struct growth_bound *bound)
{
    char *unit;
    double number = strtod(text, &unit);
    if (unit == text || !isfinite(number) || number < 0)
        return false;
    if (strcmp(unit, "%") == 0 || (!*unit && !bound->percentile)) {
        bound->amount = number / 100;
        return bound->percentile || number < 100;
    }
    return bound->percentile && *unit && parse_duration(text + (*text == '+'), &bound->duration);
}

pk_error *growth_add_bound(struct growth *growth, const char *text)
{
    struct growth_bound bound = {.text = text};
    char *figure = arena_strdup(&growth->arena, text);
    TRY_ALLOC(figure);
    char *amount = strrchr(figure, '='), *end = figure;
    if (amount)
        *amount++ = 0;
    char *glob = strchr(figure, ':');
    if (glob)
        *glob++ = 0;
    bound.glob = glob;
    if (*figure == 'p')
        bound.percentile = strtod(figure + 1, &end);
    bool is_known =
        strcmp(figure, "share") == 0 || (!*end && bound.percentile > 0 && bound.percentile < 100);
    if (!is_known || !amount || (glob && !*glob) || !parse_amount(amount, &bound))
        return error_usage("--max-growth takes a bound such as share=5, share:FUNCTION=2, p99=20%% "
                           "or p50:REGION=5ms, not \"%s\"",
                           text);
    TRY_ALLOC(ARRAY_PUSH(&growth->bounds, bound));
    return NULL;
}

/* Each trace of a side is one run. */
static size_t run_at(const struct growth_side *side, int64_t time)
{
    for (size_t i = 1; i < side->run_count; i++) {
        const struct trace_summary *trace = reader_trace(side->reader, i);
        if (time >= trace->start && time <= trace->end)
            return i;
    }
    return 0;
}

static pk_error *take_sample(struct row_consumer *consumer, const union cell *row,
                             const struct event *event)
{
    (void)event;
    struct growth_side *side = CONTAINER_OF(consumer, struct growth_side, samples);
    double weight = (double)row[side->weight_cell].number;
    if (weight <= 0 || (side->idle_cell && row[side->idle_cell].number))
        return NULL;
    struct weighed_stack one = {.stack = row[ROW_STACK].stack,
                                .run = run_at(side, row[ROW_TIME].number)};
    uint64_t number = pair_map_get(&side->stack_numbers, (uintptr_t)one.stack, one.run);
    if (!number)
        TRY_ALLOC(ARRAY_PUSH(&side->stacks, one) &&
                  pair_map_put(&side->stack_numbers, (uintptr_t)one.stack, one.run,
                               number = side->stacks.count));
    side->stacks.items[number - 1].weight += weight;
    side->run_weights[one.run] += weight;
    side->weight += weight;
    side->squares += weight * weight;
    return NULL;
}

/* At random, since a fixed stride could fall in step with the program's own pattern. */
static pk_error *keep_time(struct kept_times *kept, double value)
{
    if (pk_hash_word(0, kept->seen++) & ((UINT64_C(1) << kept->thinning) - 1))
        return NULL;
    TRY_ALLOC(ARRAY_PUSH(&kept->values, value));
    if (kept->values.count < MOST_TIMES)
        return NULL;
    kept->values.count = 0;
    kept->thinning++;
    for (size_t i = 0; i < MOST_TIMES; i++) {
        if (pk_hash_word(kept->thinning, i) & 1)
            kept->values.items[kept->values.count++] = kept->values.items[i];
    }
    return NULL;
}

static pk_error *take_region(struct row_consumer *consumer, const union cell *row,
                             const struct event *event)
{
    (void)event;
    struct growth_side *side = CONTAINER_OF(consumer, struct growth_side, regions);
    struct growth *growth = side->growth;
    const char *name = column_read(side->name_column, row).text ?: "";
    struct region_times *times = map_get(&growth->by_region, bytes_of_string(name));
    if (!times)
        TRY_ALLOC((times = ARENA_NEW(&growth->arena, struct region_times, 1)) &&
                  (times->name = arena_strdup(&growth->arena, name)) &&
                  ARRAY_PUSH(&growth->regions, times) &&
                  map_put(&growth->by_region, bytes_of_string(name), times));
    return keep_time(&times->sides[side - growth->sides], (double)row[ROW_DURATION].number);
}

static const struct table *table_in_role(enum table_role role)
{
    const struct table *const *table = all_tables;
    while ((*table)->role != role)
        table++;
    return *table;
}

pk_error *growth_watch(struct growth *growth, enum side which, struct scan *scan,
                       const struct reader *reader, const struct row_selection *selection)
{
    const struct table *profile = table_in_role(ROLE_PROFILE),
                       *regions = table_in_role(ROLE_REGIONS);
    struct growth_side *side = &growth->sides[which];
    *side = (struct growth_side){
        .samples = {.take = take_sample, .cells = UINT64_C(1) << ROW_STACK},
        .regions = {.take = take_region},
        .growth = growth,
        .reader = reader,
        .weight_cell = columns_find(profile->columns, profile->tracks->amount)->cell,
        .idle_cell = profile->idle_cell,
        .name_column = columns_find(regions->columns, "name"),
        .run_count = reader_trace_count(reader)};
    bool has_shares = false, has_percentiles = false;
    for (size_t i = 0; i < growth->bounds.count; i++)
        *(growth->bounds.items[i].percentile ? &has_percentiles : &has_shares) = true;
    if (has_shares) {
        TRY_ALLOC(side->run_weights = ARENA_NEW(&growth->arena, double, side->run_count + 1));
        TRY(scan_add_consumer(scan, profile, selection, &side->samples));
    }
    return has_percentiles ? scan_add_consumer(scan, regions, selection, &side->regions) : NULL;
}

/* Parameters come and go with overloads. Code without a name counts for its module, in brackets. */
static pk_error *find_function(struct growth *growth, const struct stack_frame *frame,
                               struct function_shares **out)
{
    const char *module = NULL;
    if (function_is_unnamed(frame->module, frame->function))
        TRY_ALLOC(module = arena_printf(&growth->arena, "[%s]",
                                        frame->module ? frame->module->name : "unknown"));
    struct bytes name = module ? bytes_of_string(module) : function_plain_name(frame->function);
    struct function_shares *function = *out = map_get(&growth->by_function, name);
    if (function)
        return NULL;
    TRY_ALLOC((*out = function = ARENA_NEW(&growth->arena, struct function_shares, 1)) &&
              (function->name = arena_copy(&growth->arena, name.data, name.size)));
    for (size_t i = 0; i < 4; i++)
        TRY_ALLOC(function->weights[i / 2][i % 2] =
                      ARENA_NEW(&growth->arena, double, growth->sides[i / 2].run_count + 1));
    TRY_ALLOC(ARRAY_PUSH(&growth->functions, function) &&
              map_put(&growth->by_function, name, function));
    return NULL;
}

pk_error *growth_sum_functions(struct growth *growth, enum side side)
{
    CLEANUP(pair_map_deinit) struct pair_map by_frame = {0};
    for (size_t i = 0; i < growth->sides[side].stacks.count; i++) {
        const struct weighed_stack *one = &growth->sides[side].stacks.items[i];
        for (const struct stack *at = one->stack; at; at = at->caller) {
            struct function_shares *function = (void *)pair_map_get(&by_frame, at->frame->id, 0);
            if (!function) {
                TRY(find_function(growth, at->frame, &function));
                TRY_ALLOC(pair_map_put(&by_frame, at->frame->id, 0, (uintptr_t)function));
            }
            function->weights[side][true][one->run] += at == one->stack ? one->weight : 0;
            function->weights[side][false][one->run] += function->latest != one ? one->weight : 0;
            function->latest = one;
        }
    }
    return NULL;
}
