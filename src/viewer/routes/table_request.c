/* Turns a request's parameters into a query, and runs it. */
#include "viewer/routes/table_request.h"

#include "query/table/columns.h"
#include "query/table/presets.h"
#include "viewer/routes/selection.h"

#define FRAME_COLUMNS "frame,module,section,function,file,line,address"

enum {
    TIME_INTERVALS = 100 /* as in a report's CSV */
};

void table_request_deinit(struct table_request *asked)
{
    arena_deinit(&asked->arena);
}

size_t list_length(const char *list)
{
    size_t count = *list != 0;
    for (; *list; list++)
        count += *list == ',';
    return count;
}

static bool holds_item(const char *list, struct bytes name)
{
    for (size_t size; *list; list += size + (list[size] == ',')) {
        list += strspn(list, " ");
        if (bytes_equal(bytes_of(list, size = strcspn(list, ",")), name))
            return true;
    }
    return false;
}

bool list_has(const char *list, const char *name)
{
    return holds_item(list, bytes_of_string(name));
}

/* NULL if memory ran out. */
static const char *without(struct table_request *asked, const char *list, const char *dropped)
{
    AUTO_BUFFER struct buffer kept = {0};
    for (size_t size; *list; list += size + (list[size] == ',')) {
        list += strspn(list, " ");
        if (holds_item(dropped, bytes_of(list, size = strcspn(list, ","))))
            continue;
        buffer_append_string(&kept, kept.size ? "," : "");
        buffer_append(&kept, list, size);
    }
    return kept.failed ? NULL : arena_copy(&asked->arena, kept.data, kept.size);
}

static const char *joined(struct table_request *asked, const char *first, const char *second)
{
    return first && second
               ? arena_printf(&asked->arena, "%s%s%s", first, *first && *second ? "," : "", second)
               : NULL;
}

pk_error *table_request_regroup(struct table_request *asked, const char *grouped,
                                const char *listed)
{
    /* Ids mean nothing from one run to the next. */
    const char *dropped = asked->has_base ? "pid,tid" : "";
    TRY_ALLOC(grouped && listed);
    TRY_ALLOC(asked->grouped = without(asked, grouped, dropped));
    TRY_ALLOC(asked->listed = without(asked, listed, dropped));
    TRY_ALLOC(asked->query.by = joined(asked, asked->grouped, asked->listed));
    asked->query.flat = !*asked->grouped;
    const char *sort = asked->query.sort;
    if (sort && holds_item(dropped, bytes_of(sort, strcspn(sort, ":"))))
        asked->query.sort = NULL;
    return NULL;
}

const struct query *table_stack_preset(const struct table *table)
{
    for (const struct query *one = table->presets; one && one->title; one++) {
        if (one->by && !one->where && list_has(one->by, "stack"))
            return one;
    }
    return NULL;
}

bool section_is_card(const struct query *section)
{
    return section->only_on != SCREEN_TERMINAL && section->drawing == DRAW_TABLE && section->by &&
           !list_has(section->by, "stack") && !list_has(section->by, "frame");
}

static pk_error *choose_section(struct table_request *asked, const struct request *request)
{
    int64_t count = 0, index = -1;
    while (asked->table->overview && asked->table->overview[count].title)
        count++;
    TRY(request_integer(request, "section", 0, count - 1, &index));
    if (count && index >= 0) {
        asked->query = asked->table->overview[index];
        asked->query.flat = true;
    }
    return NULL;
}

static pk_error *choose_preset(struct table_request *asked, const struct viewer *viewer,
                               const struct request *request)
{
    const char *view = request_text(request, "view", NULL);
    const struct preset *preset = NULL;
    if (view)
        TRY(presets_find(viewer->presets, view, &preset));
    const char *name = request_text(request, "table", preset ? preset->query.table : NULL);
    const struct store *store = &viewer->stores[SIDE_NEW];
    for (size_t i = 0; !name && i < store->table_count; i++)
        name = store->tables[i].row_count ? store->tables[i].table->name : NULL;
    TRY(table_find(name ? name : table_with_role(ROLE_EVENTS)->name, &asked->table));
    if (preset || (asked->table->presets && !request_flag(request, "no_preset")))
        asked->query = preset ? preset->query : asked->table->presets[0];
    const struct query *with_stacks = table_stack_preset(asked->table);
    if (!preset && with_stacks && request_flag(request, "stacks"))
        asked->query = *with_stacks;
    TRY(choose_section(asked, request));
    asked->query.drawing = DRAW_TABLE;
    return NULL;
}

/* The page's focus is a name that was clicked, such as V::operator*, and a query's is a glob. */
static pk_error *set_focus(struct table_request *asked, const char *name)
{
    AUTO_BUFFER struct buffer glob = {0};
    for (; *name; name++)
        buffer_printf(&glob, strchr("*?[", *name) ? "[%c]" : "%c", *name);
    TRY(buffer_check(&glob));
    TRY_ALLOC(asked->query.focus = arena_copy(&asked->arena, glob.data, glob.size));
    return NULL;
}

static pk_error *adjust(struct table_request *asked, const struct request *request)
{
    static const char *const settings[] = {"show", "sort", "inside", "invert", "idle"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *value = request_text(request, settings[i], NULL);
        if (!value)
            continue;
        TRY_ALLOC(value = arena_strdup(&asked->arena, value));
        TRY(query_set(&asked->query, settings[i], value));
    }
    if (request_text(request, "focus", NULL))
        TRY(set_focus(asked, request_text(request, "focus", NULL)));
    TRY_ALLOC(asked->where = arena_strdup(&asked->arena, request_text(request, "where", "")));
    return NULL;
}

static pk_error *choose_columns(struct table_request *asked, const struct request *request)
{
    struct query *query = &asked->query;
    const char *grouped = request_text(request, "by", ""),
               *listed = request_text(request, "list", "");
    if (!*grouped && !*listed && query->by) {
        bool is_flat =
            query->flat && !list_has(query->by, "stack") && !list_has(query->by, "frame");
        *(is_flat ? &listed : &grouped) = query->by;
    } else if (!request_text(request, "sort", NULL) && query->by && query->sort &&
               list_has(query->by, query->sort)) {
        query->sort = NULL;
    }
    if (list_has(listed, "stack") || list_has(listed, "frame"))
        return error_usage("a stack belongs left of the grouping bar");
    if (request_flag(request, "stacks")) {
        if (!list_has(grouped, "stack")) {
            query->name = query->sort = NULL;
            TRY_ALLOC(grouped = joined(asked, grouped, listed));
            grouped = joined(asked, without(asked, grouped, FRAME_COLUMNS), "stack");
        }
        listed = "";
    }
    return table_request_regroup(asked, grouped, listed);
}

static bool has_same_names(const struct named_thread *a, const struct named_thread *b)
{
    return strcmp(a->process ? a->process : "", b->process ? b->process : "") == 0 &&
           strcmp(a->thread ? a->thread : "", b->thread ? b->thread : "") == 0;
}

/* A thread of the base goes with those of the same names. */
static bool keeps_in_base(const struct table_request *asked, const struct store *store,
                          const struct selection *selection, const struct named_thread *named)
{
    bool is_kept = !selection->only.count;
    for (size_t i = 0; (!is_kept || selection->hidden.count) && i < store->threads.count; i++) {
        if (has_same_names(&store->threads.items[i], named) &&
            (is_kept = asked->kept_threads[SIDE_NEW][i]))
            break;
    }
    return is_kept;
}

static pk_error *select_side(struct table_request *asked, const struct viewer *viewer,
                             const struct request *request, enum side side)
{
    const struct store *store = &viewer->stores[side];
    struct selection selection;
    TRY(selection_read(request, store->start, &selection));
    asked->ranges[side] = (struct time_range){selection.from, selection.to};
    bool *kept = asked->kept_threads[side] =
        ARENA_NEW(&asked->arena, bool, store->threads.count + 1);
    TRY_ALLOC(kept);
    for (size_t i = 0; i < store->threads.count; i++) {
        const struct named_thread *named = &store->threads.items[i];
        kept[i] = side == SIDE_NEW
                      ? selection_keeps_thread(&selection, (int32_t)named->pid, (int32_t)named->tid)
                      : keeps_in_base(asked, &viewer->stores[SIDE_NEW], &selection, named);
    }
    return NULL;
}

pk_error *table_request_init(struct table_request *asked, const struct viewer *viewer,
                             const struct request *request)
{
    *asked = (struct table_request){.has_base = request_flag(request, "diff")};
    if (asked->has_base && !viewer_has_trace(viewer, SIDE_BASE))
        return error_usage("there is no trace to compare with; start with --diff BASE");
    TRY(choose_preset(asked, viewer, request));
    TRY(adjust(asked, request));
    TRY(choose_columns(asked, request));
    TRY(select_side(asked, viewer, request, SIDE_NEW));
    if (asked->has_base)
        TRY(select_side(asked, viewer, request, SIDE_BASE));
    TRY_ALLOC(asked->selected =
                  arena_printf(&asked->arena, "%s %s %s %s", request_text(request, "from", ""),
                               request_text(request, "to", ""), request_text(request, "hide", ""),
                               request_text(request, "only", "")));
    return NULL;
}

void table_run_deinit(struct table_run *run)
{
    pipeline_deinit(&run->pipeline);
    scan_deinit(&run->scan);
    reader_destroy(run->reader);
}

/* A filter on events leaves none of the rows that have no event, such as those of programs. */
static pk_error *add_standing_filter(struct pipeline *pipeline, const char *where)
{
    pk_error *error = pipeline_add_filter(pipeline, where);
    if (!error || error->kind != ERROR_KIND_USAGE || !pipeline->plan->table->has_no_events)
        return error;
    error_destroy(error);
    return pipeline_add_filter(pipeline, "pid != pid");
}

pk_error *table_request_run(const struct table_request *asked, struct viewer *viewer,
                            const struct plan *plan, enum side side, struct table_run *run)
{
    struct pipeline *pipeline = &run->pipeline;
    TRY(pipeline_init(pipeline, plan));
    pipeline->consumer = run->consumer;
    if (*asked->where)
        TRY(pipeline_add_filter(pipeline, asked->where));
    if (viewer->where)
        TRY(add_standing_filter(pipeline, viewer->where));
    const struct store *store = NULL;
    struct time_axis axis = {0};
    /* The base has the same intervals. */
    for (enum side each = SIDE_NEW; each <= side; each++) {
        store = &viewer->stores[each];
        axis = time_axis_of((struct time_range){store->start, store->end}, asked->ranges[each],
                            axis.step, TIME_INTERVALS);
    }
    /* A check's rows are sums over its range, so the stored ones serve only for the whole trace. */
    bool is_whole = asked->ranges[side].from == INT64_MIN && asked->ranges[side].to == INT64_MAX;
    if (!pipeline_needs(pipeline).content && (is_whole || !plan->table->check)) {
        TRY(pipeline_begin(pipeline, &axis, asked->ranges[side], &run->scan.texts));
        return store_supply(store, pipeline, asked->kept_threads[side]);
    }
    for (size_t i = 0; i < store->threads.count; i++) {
        const struct named_thread *named = &store->threads.items[i];
        TRY_ALLOC(asked->kept_threads[side][i] ||
                  pair_map_put(&pipeline->dropped_threads, (uint64_t)named->pid,
                               (uint64_t)named->tid, 1));
    }
    TRY(viewer_open_reader(viewer, side, &run->reader));
    TRY(scan_add_pipeline(&run->scan, pipeline));
    TRY(scan_begin(&run->scan, run->reader, asked->ranges[side], &axis));
    return scan_read(&run->scan);
}
