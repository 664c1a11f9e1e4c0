/* The manifest editor's routes. docs/reference/routes.md describes each. */
#include "viewer/editor/editor.h"

#include "schema/edit/actions.h"
#include "viewer/server/routes.h"

#include <stdio.h>

static void deinit(void *state)
{
    struct editor *editor = state;
    draft_deinit(&editor->draft);
}

static const struct viewer_part part = {sizeof(struct editor), deinit};

/* The next capture decodes with the file as it now is, unless that has errors. */
static void publish(struct viewer *viewer, struct editor *editor)
{
    const struct draft *draft = &editor->draft;
    viewer->manifests = &draft->path;
    viewer->manifest_count = draft->has_file && !draft->review.manifest.error_count;
    viewer->prefers_manifests = true;
    editor->saves++;
}

pk_error *editor_open(struct viewer *viewer, const char *path, const struct draft **out)
{
    struct editor *editor = viewer_part(viewer, &part);
    TRY_ALLOC(editor);
    TRY(draft_init(&editor->draft, path));
    editor->is_open = true;
    viewer->page = PAGE_FOLDER "editor.html";
    *out = &editor->draft;
    publish(viewer, editor);
    return NULL;
}

static pk_error *find_editor(struct viewer *viewer, struct editor **out)
{
    TRY_ALLOC(*out = viewer_part(viewer, &part));
    return (*out)->is_open ? NULL : error_usage("no manifest is open");
}

static pk_error *answer_state(struct viewer *viewer, const struct request *request,
                              struct json *out)
{
    struct editor *editor;
    int64_t id = 0;
    TRY(find_editor(viewer, &editor));
    TRY(request_integer(request, "item", 0, INT32_MAX, &id));
    return editor_put_state(editor, (size_t)id, out);
}

static pk_error *answer_predefined(struct viewer *viewer, const struct request *request,
                                   struct json *out)
{
    (void)viewer, (void)request;
    editor_put_predefined(out);
    return NULL;
}

struct order {
    struct viewer *viewer;
    struct editor *editor;
    const json_t *body;
    bool has_item;
    size_t item;
    size_t shown; /* the item that the answer describes */
};

static const char *text_in(const struct order *order, const char *key)
{
    const char *text = json_string_value(json_object_get(order->body, key));
    return text ? text : "";
}

static bool is_action(const struct order *order, const char *name)
{
    return strcmp(text_in(order, "action"), name) == 0;
}

static const struct xml_element *item_in(const struct order *order,
                                         const struct xml_outline *outline)
{
    return order->has_item ? outline->items.items[order->item] : NULL;
}

static pk_error *act_set(struct change *change, void *context)
{
    struct order *order = context;
    if (!json_is_string(json_object_get(order->body, "value")))
        return error_usage("value takes text");
    return action_set(change, item_in(order, change->outline), text_in(order, "attribute"),
                      text_in(order, "value"));
}

static pk_error *act_guid(struct change *change, void *context)
{
    struct order *order = context;
    return action_new_guid(change, item_in(order, change->outline), text_in(order, "attribute"));
}

static pk_error *act_add(struct change *change, void *context)
{
    struct order *order = context;
    return action_add(change, item_in(order, change->outline), text_in(order, "kind"),
                      &order->shown);
}

static pk_error *act_add_template(struct change *change, void *context)
{
    struct order *order = context;
    return action_add_template(change, item_in(order, change->outline), &order->shown);
}

/* Then shows the one before it in its list, or else the one after, or else its owner. */
static pk_error *act_remove(struct change *change, void *context)
{
    struct order *order = context;
    const struct xml_element *item = item_in(order, change->outline);
    order->shown = item->next && item->next->kind ? item->id : item->owner ? item->owner->id : 0;
    for (const struct xml_element *each = item->parent->first; each != item; each = each->next)
        order->shown = each->kind ? each->id : order->shown;
    return action_remove(change, item);
}

static pk_error *act_move(struct change *change, void *context)
{
    struct order *order = context;
    return action_move(change, item_in(order, change->outline), is_action(order, "up"),
                       &order->shown);
}

static pk_error *act_repair(struct change *change, void *context)
{
    (void)context;
    action_repair(change);
    return NULL;
}

static pk_error *run_undo(struct order *order)
{
    return draft_undo(&order->editor->draft, is_action(order, "redo"), &order->shown);
}

static pk_error *run_save(struct order *order)
{
    TRY(draft_save(&order->editor->draft));
    publish(order->viewer, order->editor);
    return NULL;
}

static pk_error *run_reload(struct order *order)
{
    TRY(draft_reload(&order->editor->draft, order->shown));
    publish(order->viewer, order->editor);
    return NULL;
}

static pk_error *run_sample(struct order *order)
{
    const struct draft *draft = &order->editor->draft;
    return editor_write_sample(draft, item_in(order, &draft->outline));
}

static const struct action {
    const char *name;
    bool needs_item;
    pk_error *(*act)(struct change *change, void *order); /* for a step of history */
    pk_error *(*run)(struct order *order);                /* for anything else */
} actions[] = {
    {"set", true, act_set},
    {"guid", true, act_guid},
    {"add", false, act_add},
    {"add-template", true, act_add_template},
    {"remove", true, act_remove},
    {"up", true, act_move},
    {"down", true, act_move},
    {"repair", false, act_repair},
    {"undo", false, NULL, run_undo},
    {"redo", false, NULL, run_undo},
    {"save", false, NULL, run_save},
    {"reload", false, NULL, run_reload},
    {"sample", true, NULL, run_sample},
};

static pk_error *carry_out(struct order *order, const struct action *action)
{
    struct draft *draft = &order->editor->draft;
    const json_t *item = json_object_get(order->body, "item");
    if ((uint64_t)json_integer_value(json_object_get(order->body, "revision")) != draft->revision)
        return error_usage("the manifest was changed in another window, so this was not done");
    order->has_item = json_is_integer(item);
    order->shown = order->item = (size_t)json_integer_value(item);
    if (order->has_item ? order->item >= draft->outline.items.count : action->needs_item)
        return error_usage("there is no such item");
    if (action->run)
        return action->run(order);
    char run[sizeof draft->run] = "";
    if (action->act == act_set && strlen(text_in(order, "attribute")) < sizeof run / 2)
        snprintf(run, sizeof run, "%zu %s", order->item, text_in(order, "attribute"));
    return draft_edit(draft, run, order->item, action->act, order);
}

static pk_error *answer_edit(struct viewer *viewer, const struct request *request, struct json *out)
{
    struct order order = {viewer, .body = request->body};
    TRY(find_editor(viewer, &order.editor));
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (!is_action(&order, actions[i].name))
            continue;
        TRY(carry_out(&order, &actions[i]));
        return editor_put_state(order.editor, order.shown, out);
    }
    return error_usage("there is no action \"%s\"", text_in(&order, "action"));
}

const struct route editor_routes[] = {
    {"manifest", 0, answer_state},
    {"manifest-names", 0, answer_predefined},
    {"manifest-edit", ROUTE_POST, answer_edit},
    {NULL},
};
