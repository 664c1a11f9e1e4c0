/* Resolves the columns, aggregates and order that a query names. */
#include "query/table/plan.h"

#include "base/text.h"
#include "query/filter.h"
#include "query/table/columns.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static const struct table_aggregate common_aggregates[] = {
    {"count", "Count", AGGREGATE_COUNT},
    {"percent", "%", AGGREGATE_PERCENT},
    {NULL},
};

static const char *const function_names[] = {
    [AGGREGATE_SUM] = "sum",
    [AGGREGATE_MIN] = "min",
    [AGGREGATE_MAX] = "max",
    [AGGREGATE_MEAN] = "mean",
};

/* Takes the text up to a comma that is outside brackets and quotes. *out is NULL at the end. */
static pk_error *next_item(const char **list, struct arena *arena, char **out)
{
    const char *start = *list + strspn(*list, ", \t"), *at = start;
    char quote = 0;
    for (int depth = 0; *at && (*at != ',' || depth > 0 || quote); at++) {
        if (quote)
            quote = *at == quote ? 0 : quote;
        else if (*at == '"' || *at == '\'')
            quote = *at;
        else
            depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    }
    *list = at;
    while (at > start && isspace((unsigned char)at[-1]))
        at--;
    *out = NULL;
    if (at > start)
        TRY_ALLOC(*out = arena_copy(arena, start, (size_t)(at - start)));
    return NULL;
}

/* A column of the table, or else an expression, which gets a cell of the given type. */
static pk_error *resolve_column(struct plan *plan, const char *name, enum cell_type type,
                                struct table_column *out)
{
    const struct table_column *column = columns_find(plan->columns, name);
    for (size_t i = 0; !column && i < plan->computed_count; i++) {
        if (plan->computed[i].type == type && strcmp(plan->computed[i].name, name) == 0)
            column = &plan->computed[i];
    }
    if (column) {
        *out = *column;
        return NULL;
    }
    struct filter *filter;
    TRY(filter_create_for_rows(name, plan->table, plan->columns, &filter));
    struct filter_needs needs = filter_needs(filter);
    filter_destroy(filter);
    if (needs.column) {
        *out = *needs.column;
        out->name = name;
        return NULL;
    }
    size_t cell = plan->table->cell_count + plan->computed_cells;
    plan->computed_cells += type == CELL_REAL ? 2 : 1;
    if (plan->table->cell_count + plan->computed_cells > ROW_MAX_CELLS ||
        plan->computed_count == COUNT_OF(plan->computed))
        return error_usage("too many columns");
    plan->keys_need_event |= needs.event && type == CELL_VALUE;
    *out = plan->computed[plan->computed_count++] =
        (struct table_column){name, type, (unsigned)cell};
    return NULL;
}

static int find_key(const struct plan *plan, const char *name)
{
    for (size_t i = 0; i < plan->key_count; i++) {
        if (strcmp(plan->keys[i].name, name) == 0)
            return (int)i;
    }
    return -1;
}

static pk_error *resolve_keys(struct plan *plan, const char *list)
{
    for (;;) {
        char *name;
        TRY(next_item(&list, &plan->arena, &name));
        if (!name)
            return NULL;
        if (find_key(plan, name) >= 0)
            return error_usage("%s is named twice", name);
        if (plan->key_count == PLAN_MAX_KEYS)
            return error_usage("more than %d columns", PLAN_MAX_KEYS);
        struct table_column *key = &plan->keys[plan->key_count];
        TRY(resolve_column(plan, name, CELL_VALUE, key));
        plan->key_count++;
        plan->has_tree |= key->type == CELL_STACK && !key->is_each_frame;
    }
}

static size_t add_tally(struct plan *plan, enum tally_kind kind, struct table_column column)
{
    for (size_t i = 1; i < plan->tally_count; i++) {
        const struct tally *tally = &plan->tallies[i];
        if (tally->kind == kind && tally->column.cell == column.cell &&
            tally->column.derive == column.derive)
            return i;
    }
    size_t first = plan->tally_count;
    unsigned words = kind == TALLY_SUM                        ? 2 + (column.type == CELL_REAL)
                     : kind == TALLY_MIN || kind == TALLY_MAX ? 2
                                                              : 1;
    for (size_t i = 0; i < words; i++)
        plan->tallies[plan->tally_count++] =
            (struct tally){.kind = i ? TALLY_CONTINUED : kind, .words = words, .column = column};
    return first;
}

static pk_error *resolve_spec(struct plan *plan, const struct table_aggregate *spec,
                              struct aggregate *out)
{
    static const enum tally_kind kinds[] = {
        [AGGREGATE_SUM] = TALLY_SUM,
        [AGGREGATE_MIN] = TALLY_MIN,
        [AGGREGATE_MAX] = TALLY_MAX,
        [AGGREGATE_MEAN] = TALLY_SUM,
        [AGGREGATE_PERCENTILE] = TALLY_DISTRIBUTION,
    };
    *out = (struct aggregate){spec->name, spec->heading ? spec->heading : spec->name,
                              spec->function, spec->percentile};
    if (spec->function == AGGREGATE_COUNT || spec->function == AGGREGATE_PERCENT)
        return NULL;
    struct table_column column = {0};
    TRY(resolve_column(plan, spec->column, CELL_REAL, &column));
    if (column.type == CELL_ADDRESS || column.type == CELL_TIME || column.type > CELL_REAL)
        return error_usage("%s is not an amount", spec->column);
    out->type =
        spec->function == AGGREGATE_MEAN && column.type == CELL_INTEGER ? CELL_REAL : column.type;
    out->has_reals = column.type == CELL_REAL;
    out->tally = add_tally(plan, kinds[spec->function], column);
    /* Such a table's rows may have no duration, and a sum of none of them is not 0. */
    bool may_be_unknown = spec->function == AGGREGATE_SUM && column.cell == ROW_DURATION &&
                          plan->table->span == SPAN_WHOLE;
    if (spec->function == AGGREGATE_MEAN || may_be_unknown)
        out->divisor = add_tally(plan, TALLY_PRESENT, column);
    return NULL;
}

static pk_error *add_aggregate(struct plan *plan, const struct table_aggregate *spec)
{
    return resolve_spec(plan, spec, &plan->aggregates[plan->aggregate_count++]);
}

/* Reads "sum(COLUMN)" or "p99.9(COLUMN)". */
static pk_error *parse_call(struct plan *plan, const char *text, struct table_aggregate *out)
{
    size_t size = strlen(text), name_size = strcspn(text, "(");
    *out = (struct table_aggregate){text, text};
    for (enum aggregate_function i = AGGREGATE_SUM; i <= AGGREGATE_MEAN; i++) {
        if (bytes_equal(bytes_of(text, name_size), bytes_of_string(function_names[i])))
            out->function = i;
    }
    if (*text == 'p' && isdigit((unsigned char)text[1])) {
        char *end;
        out->percentile = strtod(text + 1, &end);
        if (*end == '(' && out->percentile <= 100)
            out->function = AGGREGATE_PERCENTILE;
    }
    if (!out->function || text[size - 1] != ')')
        return error_usage(
            "cannot read \"%s\" (there are sum, min, max, mean and p0 to p100, as in p99(COLUMN))",
            text);
    TRY_ALLOC(out->column = arena_copy(&plan->arena, text + name_size + 1, size - name_size - 2));
    return NULL;
}

/* "weight" means weight_ms too. */
static bool is_named(const char *aggregate, const char *typed)
{
    size_t size = strlen(typed);
    return strncasecmp(aggregate, typed, size) == 0 &&
           (!aggregate[size] || strcmp(aggregate + size, "_ms") == 0);
}

static pk_error *add_named_aggregate(struct plan *plan, const char *name, struct suggestion nearest)
{
    struct table_aggregate call;
    if (strchr(name, '(')) {
        TRY(parse_call(plan, name, &call));
        return add_aggregate(plan, &call);
    }
    AUTO_BUFFER struct buffer names = {0};
    const struct table_aggregate *lists[] = {plan->table->aggregates, common_aggregates};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct table_aggregate *spec = lists[i]; spec && spec->name; spec++) {
            if (is_named(spec->name, name))
                return add_aggregate(plan, spec);
            suggestion_offer(&nearest, spec->name);
            buffer_printf(&names, "%s, ", spec->name);
        }
    }
    if (nearest.best)
        return error_suggest(error_usage("unknown aggregate \"%s\"", name), nearest.best, "");
    return error_usage("unknown aggregate \"%s\" (the table %s has %sand such as sum(COLUMN))",
                       name, plan->table->name, buffer_string(&names));
}

static pk_error *resolve_aggregate(struct plan *plan, const char *name, struct suggestion nearest,
                                   size_t *index)
{
    for (*index = 0; *index < plan->aggregate_count; ++*index) {
        if (is_named(plan->aggregates[*index].name, name))
            return NULL;
    }
    return add_named_aggregate(plan, name, nearest);
}

static pk_error *resolve_shown(struct plan *plan, const char *list)
{
    for (;;) {
        char *name;
        TRY(next_item(&list, &plan->arena, &name));
        if (!name)
            return plan->shown_count ? NULL : error_usage("name at least one aggregate");
        if (plan->aggregate_count == PLAN_MAX_AGGREGATES)
            return error_usage("more than %d aggregates", PLAN_MAX_AGGREGATES);
        TRY(resolve_aggregate(plan, name, (struct suggestion){name}, &(size_t){0}));
        plan->shown_count = plan->aggregate_count;
    }
}

static pk_error *resolve_order(struct plan *plan, const char *text)
{
    char *name = arena_strdup(&plan->arena, text);
    TRY_ALLOC(name);
    char *colon = strrchr(name, ':');
    bool ascends = colon && strcmp(colon, ":asc") == 0,
         descends = colon && strcmp(colon, ":desc") == 0;
    if (ascends || descends)
        *colon = 0;
    plan->sort_key = find_key(plan, name);
    plan->is_reversed = plan->sort_key >= 0 ? descends : ascends;
    if (plan->sort_key >= 0)
        return NULL;
    struct suggestion nearest = {name};
    for (size_t i = 0; i < plan->key_count; i++)
        suggestion_offer(&nearest, plan->keys[i].name);
    TRY(resolve_aggregate(plan, name, nearest, &plan->sort_aggregate));
    enum aggregate_function function = plan->aggregates[plan->sort_aggregate].function;
    if (function == AGGREGATE_COUNT || function == AGGREGATE_SUM)
        plan->measure = plan->sort_aggregate;
    return NULL;
}

pk_error *plan_init(struct plan *plan, const struct table *table, const struct query *query)
{
    *plan = (struct plan){.query = *query, .table = table, .tally_count = 1, .sort_key = -1};
    TRY_ALLOC(plan->columns = table_all_columns(table, &plan->arena));
    TRY(error_prefix(resolve_keys(plan, query->by ? query->by : ""), "--by"));
    TRY(error_prefix(resolve_shown(plan, query->show ? query->show : table->show), "--show"));
    const char *measure = query->measure ? query->measure : table->measure;
    TRY(resolve_aggregate(plan, measure, (struct suggestion){measure}, &plan->measure));
    plan->sort_aggregate = plan->measure;
    for (const struct table_aggregate *own = table->aggregates; table->sums_its_count && own->name;
         own++) {
        if (strcmp(own->name, "count") == 0)
            TRY(resolve_spec(plan, own, &plan->count));
    }
    if (query->sort) {
        TRY(error_prefix(resolve_order(plan, query->sort), "--sort"));
    } else {
        for (size_t i = plan->key_count; i--;)
            plan->sort_key = plan->keys[i].type == CELL_TIME ? (int)i : plan->sort_key;
    }
    if (query->drawing == DRAW_TIMELINE)
        plan->series = add_tally(plan, TALLY_SERIES,
                                 plan->tallies[plan->aggregates[plan->measure].tally].column);
    return NULL;
}

void plan_deinit(struct plan *plan)
{
    arena_deinit(&plan->arena);
}

size_t plan_level_size(const struct plan *plan, size_t key)
{
    static const char *const pairs[][2] = {
        {"process", "pid"}, {"thread", "tid"}, {"file", "line"}, {"function", "module"}};
    for (size_t i = 0; key + 1 < plan->key_count && i < COUNT_OF(pairs); i++) {
        if (strcmp(plan->keys[key].name, pairs[i][0]) == 0 &&
            strcmp(plan->keys[key + 1].name, pairs[i][1]) == 0)
            return 2;
    }
    return 1;
}
