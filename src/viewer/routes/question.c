/* Turns a request's parameters into a query. */
#include "viewer/routes/question.h"

#include "query/table/columns.h"
#include "query/table/presets.h"
#include "viewer/routes/selection.h"

#define FRAME_COLUMNS ",frame,module,section,function,file,line,address,"

void question_deinit(struct question *question)
{
    arena_deinit(&question->arena);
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

const char *question_without(struct question *question, const char *list, const char *dropped)
{
    AUTO_BUFFER struct buffer kept = {0};
    for (size_t size; *list; list += size + (list[size] == ',')) {
        list += strspn(list, " ");
        if (holds_item(dropped, bytes_of(list, size = strcspn(list, ","))))
            continue;
        buffer_append_string(&kept, kept.size ? "," : "");
        buffer_append(&kept, list, size);
    }
    return kept.failed ? NULL : arena_copy(&question->arena, kept.data, kept.size);
}

static const char *joined(struct question *question, const char *first, const char *second)
{
    return first && second ? arena_printf(&question->arena, "%s%s%s", first,
                                          *first && *second ? "," : "", second)
                           : NULL;
}

pk_error *question_regroup(struct question *question, const char *grouped, const char *listed)
{
    /* Ids mean nothing from one run to the next. */
    const char *dropped = question->has_base ? ",pid,tid," : ",";
    TRY_ALLOC(grouped && listed);
    TRY_ALLOC(question->grouped = question_without(question, grouped, dropped));
    TRY_ALLOC(question->listed = question_without(question, listed, dropped));
    TRY_ALLOC(question->query.by = joined(question, question->grouped, question->listed));
    question->query.flat = !*question->grouped;
    return NULL;
}

static pk_error *choose_preset(struct question *question, const struct viewer *viewer,
                               const struct request *request)
{
    const char *view = request_text(request, "view", NULL);
    const struct preset *preset = NULL;
    if (view)
        TRY(presets_find(viewer->presets, view, &preset));
    const char *name = request_text(request, "table", preset ? preset->query.table : NULL);
    const struct store *store = viewer->stores[SIDE_NEW];
    for (size_t i = 0; !name && i < store->table_count; i++)
        name = store->tables[i].row_count ? store->tables[i].table->name : NULL;
    TRY(table_find(name ? name : "events", &question->table));
    if (preset || question->table->presets)
        question->query = preset ? preset->query : question->table->presets[0];
    bool wants_stacks = !preset && request_flag(request, "stacks");
    for (const struct query *one = question->table->presets; wants_stacks && one && one->title;
         one++) {
        wants_stacks = !one->by || one->where || !list_has(one->by, "stack");
        question->query = wants_stacks ? question->query : *one;
    }
    question->query.drawing = DRAW_TABLE;
    return NULL;
}

static pk_error *adjust(struct question *question, const struct request *request)
{
    static const char *const settings[] = {"show", "sort", "inside", "focus", "invert", "idle"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *value = request_text(request, settings[i], NULL);
        if (!value)
            continue;
        TRY_ALLOC(value = arena_strdup(&question->arena, value));
        TRY(query_set(&question->query, settings[i], value));
    }
    TRY_ALLOC(question->where = arena_strdup(&question->arena, request_text(request, "where", "")));
    return NULL;
}

static pk_error *choose_columns(struct question *question, const struct request *request)
{
    struct query *query = &question->query;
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
            TRY_ALLOC(grouped = joined(question, grouped, listed));
            grouped = joined(question, question_without(question, grouped, FRAME_COLUMNS), "stack");
        }
        listed = "";
    }
    return question_regroup(question, grouped, listed);
}

static bool has_same_names(const struct owner *a, const struct owner *b)
{
    return strcmp(a->process ? a->process : "", b->process ? b->process : "") == 0 &&
           strcmp(a->thread ? a->thread : "", b->thread ? b->thread : "") == 0;
}

/* A thread of the base goes with those of the same names. */
static bool keeps_in_base(const struct question *question, const struct store *store,
                          const struct selection *selection, const struct owner *owner)
{
    bool is_kept = !selection->only.count;
    for (size_t i = 0; (!is_kept || selection->hidden.count) && i < store->owners.count; i++) {
        if (has_same_names(&store->owners.items[i], owner) &&
            (is_kept = question->kept_owners[SIDE_NEW][i]))
            break;
    }
    return is_kept;
}

static pk_error *select_side(struct question *question, const struct viewer *viewer,
                             const struct request *request, enum side side)
{
    const struct store *store = viewer->stores[side];
    struct selection selection;
    TRY(selection_read(request, store->start, &selection));
    question->ranges[side] = (struct time_range){selection.from, selection.to};
    bool *kept = question->kept_owners[side] =
        ARENA_NEW(&question->arena, bool, store->owners.count + 1);
    TRY_ALLOC(kept);
    for (size_t i = 0; i < store->owners.count; i++) {
        const struct owner *owner = &store->owners.items[i];
        kept[i] = side == SIDE_NEW
                      ? selection_keeps_thread(&selection, (int32_t)owner->pid, (int32_t)owner->tid)
                      : keeps_in_base(question, viewer->stores[SIDE_NEW], &selection, owner);
    }
    return NULL;
}

pk_error *question_init(struct question *question, const struct viewer *viewer,
                        const struct request *request)
{
    *question = (struct question){.has_base = request_flag(request, "diff")};
    if (question->has_base && !viewer_has_trace(viewer, SIDE_BASE))
        return error_usage("there is no trace to compare with; start with --diff BASE");
    TRY(choose_preset(question, viewer, request));
    TRY(adjust(question, request));
    TRY(choose_columns(question, request));
    TRY(select_side(question, viewer, request, SIDE_NEW));
    if (question->has_base)
        TRY(select_side(question, viewer, request, SIDE_BASE));
    TRY_ALLOC(question->selected =
                  arena_printf(&question->arena, "%s %s %s %s", request_text(request, "from", ""),
                               request_text(request, "to", ""), request_text(request, "hide", ""),
                               request_text(request, "only", "")));
    return NULL;
}
