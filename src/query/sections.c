/* Chooses the tables and the preset, lays the settings over them, and runs them. */
#include "query/sections.h"

#include "query/table/columns.h"
#include "query/table/pairing.h"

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
    summary_deinit(&sections->summary);
    scan_deinit(&sections->scans[SIDE_NEW]);
    scan_deinit(&sections->scans[SIDE_BASE]);
    arena_deinit(&sections->arena);
}

static bool has_setting(const struct report_request *request, const char *key)
{
    for (size_t i = 0; i < request->setting_count; i++) {
        if (strcmp(request->settings[i].key, key) == 0)
            return true;
    }
    return false;
}

static pk_error *apply_settings(struct query *query, const struct report_request *request)
{
    for (size_t i = 0; i < request->setting_count; i++) {
        pk_error *cause = query_set(query, request->settings[i].key, request->settings[i].value);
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
                         const struct query *query, const struct report_request *request)
{
    TRY(plan_init(&section->plan, table, query));
    section->plan.is_compared = request->has_base && pairing_needs_stacks(&section->plan);
    for (size_t side = 0; side <= request->has_base; side++) {
        TRY(pipeline_init(&section->pipelines[side], &section->plan));
        for (size_t i = 0; i < request->filter_count; i++)
            TRY(pipeline_add_filter(&section->pipelines[side], request->filters[i]));
    }
    if (has_setting(request, "invert") && !section->plan.has_tree)
        return error_usage("--invert turns stacks round, and there is none in --by %s", query->by);
    if (request->has_base && section->plan.series)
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
                             struct query query)
{
    const struct report_request *request = &sections->request;
    struct arena *arena = &sections->arena;
    if (query.by && request->has_base)
        TRY_ALLOC(query.by = without_ids(query.by, arena));
    TRY(apply_settings(&query, request));
    if (query.drawing == DRAW_TIMELINE && request->is_live) {
        if (!sections->is_overview)
            return error_usage(
                "a timeline needs to know when the trace ends; for a session, use --by time");
        query.drawing = DRAW_TABLE;
    }
    struct section *section = calloc(1, sizeof *section);
    TRY_ALLOC(section);
    pk_error *error = prepare(section, table, &query, request);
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
static struct query default_query(const struct sections *sections, const struct table *table)
{
    const struct query *asked = &sections->asked;
    bool is_picture = sections->request.is_picture;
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
    if (error && error->has_suggestion && *kept && !(*kept)->has_suggestion)
        *kept = error_first(error, *kept);
    else
        *kept = error_first(*kept, error);
    return NULL;
}

/* Another table of the same source has the stacks. */
static void drop_if_stackless(struct sections *sections)
{
    struct section *last =
        sections->list.count ? sections->list.items[sections->list.count - 1] : NULL;
    for (size_t i = 0; last && last->plan.table->is_per_process && i < last->plan.key_count; i++) {
        if (last->plan.keys[i].cell == ROW_STACK) {
            section_destroy(sections->list.items[--sections->list.count]);
            return;
        }
    }
}

static pk_error *add_for_each_table(struct sections *sections, const struct query *preset)
{
    pk_error *complaint = NULL;
    for (const struct table *const *table = all_tables; *table; table++) {
        struct query query = preset ? *preset : default_query(sections, *table);
        if (!sections->is_overview)
            TRY(pass_over(&complaint, add_section(sections, *table, query)));
        drop_if_stackless(sections);
        const struct query *part = sections->is_overview ? (*table)->overview : NULL;
        for (; part && part->title; part++) {
            if (part->only_on != SCREEN_PAGE)
                TRY(pass_over(&complaint, add_section(sections, *table, *part)));
        }
    }
    if (!sections->list.count)
        return complaint;
    error_destroy(complaint);
    return NULL;
}

static size_t position_of(const struct sections *sections, enum table_role role)
{
    size_t at = 0;
    while (at < sections->list.count && sections->list.items[at]->plan.table->role != role)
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

static bool is_filtered_by_event(const struct section *section)
{
    const struct pipeline *pipeline = &section->pipelines[SIDE_NEW];
    for (size_t i = 0; i < pipeline->filters.count; i++) {
        if (filter_needs(pipeline->filters.items[i]).event)
            return true;
    }
    return false;
}

/*
 * Regions are meant only by a query that events cannot answer. Columns such as `provider` and
 * fields.NAME are about those two, though samples have them as well.
 */
static void rank_tables(struct sections *sections, bool names_columns)
{
    struct section **list = sections->list.items;
    size_t count = sections->list.count, events = position_of(sections, ROLE_EVENTS);
    size_t regions = position_of(sections, ROLE_REGIONS);
    if (names_columns && list[events < count    ? events
                              : regions < count ? regions
                                                : 0]
                             ->plan.keys_need_event) {
        move_section(sections, regions, 0);
        move_section(sections, position_of(sections, ROLE_EVENTS), 0);
    } else if (events < count) {
        move_section(sections, regions, count - 1);
    }
}

pk_error *sections_choose(struct sections *sections)
{
    static const char *const shaping[] = {"table", "by",     "show", "sort",
                                          "focus", "invert", "flat", "draw"};
    const struct report_request *request = &sections->request;
    TRY(apply_settings(&sections->asked, request));
    const char *table_name = sections->asked.table;
    const struct preset *preset = NULL;
    if (request->view)
        TRY(presets_find(request->presets, request->view, &preset));
    if (preset && !table_name)
        table_name = preset->query.table;
    bool is_plain = !preset && !request->has_base;
    for (size_t i = 0; i < COUNT_OF(shaping); i++)
        is_plain &= !has_setting(request, shaping[i]);
    sections->is_overview = is_plain && request->is_text;
    sections->has_summary = is_plain && (request->is_text || request->is_json) &&
                            !request->filter_count && !sections->asked.inside;

    pk_error *error;
    if (table_name) {
        const struct table *table;
        TRY(table_find(table_name, &table));
        error =
            add_section(sections, table, preset ? preset->query : default_query(sections, table));
    } else {
        error = add_for_each_table(sections, preset ? &preset->query : NULL);
        if (!error && !sections->is_overview)
            rank_tables(sections, preset || sections->asked.by || sections->asked.show);
    }
    return preset && preset->origin
               ? error_prefix(error, "%s: view \"%s\"", preset->origin, preset->query.name)
               : error;
}

pk_error *sections_scan(struct sections *sections, enum side side, struct reader *reader,
                        struct time_range range)
{
    struct report_request *request = &sections->request;
    struct scan *scan = &sections->scans[side];
    bool summarizes = sections->has_summary && reader_trace_count(reader) == 1;
    scan->wants_first_only = !sections->is_overview && !request->has_base && !summarizes;
    scan->keeps_reader_range = request->is_live && side == SIDE_NEW;
    for (size_t i = 0; i < sections->list.count; i++) {
        scan->waits_for_match |= is_filtered_by_event(sections->list.items[i]);
        TRY(scan_add_pipeline(scan, &sections->list.items[i]->pipelines[side]));
    }
    TRY(summarizes ? summary_begin(&sections->summary, scan) : NULL);
    struct reader_totals totals = reader_totals(reader);
    struct time_axis axis = time_axis_of((struct time_range){totals.start, totals.end}, range,
                                         request->step, request->most_intervals);
    request->step = axis.step;
    TRY(scan_begin(scan, reader, range, &axis));
    TRY(scan_read(scan));
    return summarizes ? summary_finish(&sections->summary) : NULL;
}

bool sections_have_rows(const struct sections *sections, const struct table *table)
{
    return scan_table(&sections->scans[SIDE_NEW], table)->has_rows ||
           (sections->request.has_base && scan_table(&sections->scans[SIDE_BASE], table)->has_rows);
}

/* A filter on the event that leaves none of a table's rows is about other events. */
static bool is_about_others(const struct section *section)
{
    return section->plan.table->role != ROLE_EVENTS && is_filtered_by_event(section) &&
           !section->pipelines[SIDE_NEW].view.groups.count &&
           !section->pipelines[SIDE_BASE].view.groups.count;
}

const struct section *sections_best(const struct sections *sections)
{
    const struct section *first = NULL;
    for (size_t i = 0; i < sections->list.count; i++) {
        const struct section *section = sections->list.items[i];
        if (!sections_have_rows(sections, section->plan.table))
            continue;
        if (!is_about_others(section))
            return section;
        first = first ? first : section;
    }
    return first ? first : sections->list.items[0];
}

bool sections_depend_on_names(const struct sections *sections, enum side side)
{
    for (size_t i = 0; i < sections->list.count; i++) {
        const struct pipeline *pipeline = &sections->list.items[i]->pipelines[side];
        if (pipeline->plan->query.focus || pipeline->filters.count ||
            (pipeline->view.groups.count && view_word_of(&pipeline->view, ROW_STACK)))
            return true;
    }
    return false;
}
