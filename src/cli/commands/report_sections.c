/* Chooses the table and the preset, and lays the options over it. */
#include "cli/commands/report_sections.h"

#include "query/table/columns.h"

#include <unistd.h>

/* The options that are members of a query. The first eight say what to group and how. */
static const char *const query_options[] = {"table", "by",   "show",   "sort", "focus", "invert",
                                            "flat",  "draw", "inside", "idle", "limit", "min"};

enum {
    SHAPING_OPTIONS = 8
};

static void section_destroy(struct section *section)
{
    pipeline_deinit(&section->pipelines[0]);
    pipeline_deinit(&section->pipelines[1]);
    plan_deinit(&section->plan);
    free(section);
}

void sections_deinit(struct sections *sections)
{
    for (size_t i = 0; i < sections->list.count; i++)
        section_destroy(sections->list.items[i]);
    ARRAY_DEINIT(&sections->list);
    presets_deinit(&sections->presets);
    arena_deinit(&sections->arena);
}

pk_error *sections_load_presets(struct sections *sections, const struct arguments *arguments)
{
    TRY(presets_add_built_in(&sections->presets));
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    const char *path =
        config && *config
            ? arena_printf(&sections->arena, "%s/pikes/presets.ini", config)
            : arena_printf(&sections->arena, "%s/.config/pikes/presets.ini", home ? home : "");
    TRY_ALLOC(path);
    if (access(path, F_OK) == 0)
        TRY(presets_add_file(&sections->presets, path));
    for (size_t position = 0; (path = arguments_next(arguments, "presets", &position));)
        TRY(presets_add_file(&sections->presets, path));
    return NULL;
}

/* A repeated --by or --show adds to the list. */
static pk_error *option_value(const struct arguments *arguments, const char *name,
                              struct arena *arena, const char **out)
{
    bool is_list = strcmp(name, "by") == 0 || strcmp(name, "show") == 0;
    *out = NULL;
    for (size_t i = 0; i < arguments->options.count; i++) {
        const struct given_option *given = &arguments->options.items[i];
        if (strcmp(given->spec->name, name) != 0)
            continue;
        const char *value = given->spec->value ? given->value : "yes";
        if (*out && strcmp(name, "inside") == 0)
            value = arena_printf(arena, "(%s) && (%s)", *out, value);
        TRY_ALLOC(*out = *out && is_list ? arena_printf(arena, "%s,%s", *out, value) : value);
    }
    return NULL;
}

static pk_error *apply_options(struct query *query, const struct arguments *arguments,
                               struct arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(query_options); i++) {
        const char *value;
        TRY(option_value(arguments, query_options[i], arena, &value));
        pk_error *cause = value ? query_set(query, query_options[i], value) : NULL;
        if (cause) {
            pk_error *error = error_usage("--%s", cause->message);
            error_destroy(cause);
            return error;
        }
    }
    return NULL;
}

/* Ids differ from run to run, so a preset compares processes and threads by name. */
static const char *without_ids(const char *by, struct arena *arena)
{
    static const char *const pairs[] = {"process,pid", "thread,tid"};
    char *copy = arena_strdup(arena, by);
    for (size_t i = 0; copy && i < COUNT_OF(pairs); i++) {
        char *at = strstr(copy, pairs[i]);
        if (at)
            memmove(strchr(at, ','), at + strlen(pairs[i]), strlen(at + strlen(pairs[i])) + 1);
    }
    return copy;
}

static pk_error *prepare(struct section *section, const struct table *table,
                         const struct query *query, const struct arguments *arguments)
{
    TRY(plan_init(&section->plan, table, query));
    bool has_base = arguments_has(arguments, "diff");
    for (size_t side = 0; side <= has_base; side++) {
        TRY(pipeline_init(&section->pipelines[side], &section->plan));
        size_t position = 0;
        for (const char *text; (text = arguments_next(arguments, "where", &position));)
            TRY(pipeline_add_filter(&section->pipelines[side], text));
    }
    if (arguments_has(arguments, "invert") && !section->plan.has_tree)
        return error_usage("--invert turns stacks round, and there is none in --by %s", query->by);
    if (has_base && section->plan.series)
        return error_usage("--diff cannot draw a timeline; add --draw table, or use --by time");
    return NULL;
}

/* "Waits by process, reason and stack". NULL if memory ran out. */
static const char *title_of(const struct plan *plan, struct arena *arena)
{
    const char *title = plan->table->summary;
    for (size_t i = 0; title && i < plan->key_count; i++)
        title = arena_printf(arena, "%s%s%s", title,
                             !i                        ? " by "
                             : i + 1 < plan->key_count ? ", "
                                                       : " and ",
                             plan->keys[i].name);
    return title;
}

static pk_error *add_section(struct sections *sections, const struct table *table,
                             struct query query, const struct arguments *arguments)
{
    struct arena *arena = &sections->arena;
    if (query.by && arguments_has(arguments, "diff"))
        TRY_ALLOC(query.by = without_ids(query.by, arena));
    TRY(apply_options(&query, arguments, arena));
    if (query.drawing == DRAW_TIMELINE && arguments_has(arguments, "session")) {
        if (!sections->is_overview)
            return error_usage(
                "a timeline needs to know when the trace ends; for a session, use --by time");
        query.drawing = DRAW_TABLE;
    }
    struct section *section = calloc(1, sizeof *section);
    TRY_ALLOC(section);
    pk_error *error = prepare(section, table, &query, arguments);
    section->title = error || (query.title && !sections->asked.by)
                         ? query.title
                         : title_of(&section->plan, arena);
    if (!error && (!section->title || !ARRAY_PUSH(&sections->list, section)))
        error = error_no_memory();
    if (error)
        section_destroy(section);
    return error;
}

/* What a table shows when neither a view nor columns are named. */
static struct query default_query(const struct table *table, const struct arguments *arguments,
                                  const struct query *asked)
{
    bool is_picture = strcmp(arguments_value(arguments, "format", "text"), "svg") == 0;
    if (asked->by)
        return (struct query){0};
    if (!asked->focus && !asked->invert && (!is_picture || asked->drawing == DRAW_TIMELINE))
        return table->presets[0];
    return (struct query){.by = asked->focus || asked->invert ? "stack" : "process,pid,stack",
                          .without_idle = true};
}

/* A table that lacks a column is passed over. If all do, the most helpful complaint is kept. */
static pk_error *pass_over(pk_error **kept, pk_error *error)
{
    if (error && error->kind != ERROR_KIND_USAGE)
        return error_first(error, *kept);
    if (error && *kept && !strstr((*kept)->message, "did you mean") &&
        strstr(error->message, "did you mean"))
        *kept = error_first(error, *kept);
    else
        *kept = error_first(*kept, error);
    return NULL;
}

static pk_error *add_for_each_table(struct sections *sections, const struct query *preset,
                                    const struct arguments *arguments)
{
    pk_error *complaint = NULL;
    for (const struct table *const *table = all_tables; *table; table++) {
        struct query query = preset ? *preset : default_query(*table, arguments, &sections->asked);
        if (!sections->is_overview)
            TRY(pass_over(&complaint, add_section(sections, *table, query, arguments)));
        for (const struct query *part = (*table)->overview;
             sections->is_overview && part && part->title; part++)
            TRY(pass_over(&complaint, add_section(sections, *table, *part, arguments)));
    }
    if (!sections->list.count)
        return complaint;
    error_destroy(complaint);
    return NULL;
}

static size_t position_of(const struct sections *sections, const char *table)
{
    size_t at = 0;
    while (at < sections->list.count &&
           strcmp(sections->list.items[at]->plan.table->name, table) != 0)
        at++;
    return at;
}

static void move_section(struct sections *sections, size_t from, size_t to)
{
    for (struct section **list = sections->list.items; from < sections->list.count && from != to;) {
        size_t next = from < to ? from + 1 : from - 1;
        struct section *moved = list[from];
        list[from] = list[next];
        list[from = next] = moved;
    }
}

/*
 * Regions are meant only by a query that events cannot answer. Columns such as `provider` and
 * fields.NAME are about those two, though samples have them as well.
 */
static void rank_tables(struct sections *sections)
{
    bool is_about_events = sections->list.items[0]->plan.keys_need_event;
    size_t regions = position_of(sections, "regions");
    if (is_about_events) {
        move_section(sections, regions, 0);
        move_section(sections, position_of(sections, "events"), 0);
    } else if (position_of(sections, "events") < sections->list.count) {
        move_section(sections, regions, sections->list.count - 1);
    }
}

pk_error *sections_choose(struct sections *sections, const struct arguments *arguments)
{
    TRY(apply_options(&sections->asked, arguments, &sections->arena));
    const char *view = arguments_value(arguments, "view", NULL),
               *table_name = sections->asked.table;
    const struct preset *preset = NULL;
    if (view)
        TRY(presets_find(&sections->presets, view, &preset));
    if (preset && !table_name)
        table_name = preset->query.table;
    sections->is_overview = !view && !arguments_has(arguments, "diff") &&
                            strcmp(arguments_value(arguments, "format", "text"), "text") == 0;
    for (size_t i = 0; i < SHAPING_OPTIONS; i++)
        sections->is_overview &= !arguments_has(arguments, query_options[i]);

    pk_error *error;
    if (table_name) {
        const struct table *table;
        TRY(table_find(table_name, &table));
        error = add_section(
            sections, table,
            preset ? preset->query : default_query(table, arguments, &sections->asked), arguments);
    } else {
        error = add_for_each_table(sections, preset ? &preset->query : NULL, arguments);
        if (!error && !sections->is_overview)
            rank_tables(sections);
    }
    return preset && preset->origin
               ? error_prefix(error, "%s: view \"%s\"", preset->origin, preset->query.name)
               : error;
}
