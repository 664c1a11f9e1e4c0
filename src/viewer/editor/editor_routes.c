/* The manifest editor's routes. docs/reference/routes.md describes each. */
#include "viewer/editor/editor.h"

#include "schema/edit/actions.h"
#include "viewer/routes/table_request.h"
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

pk_error *answer_manifest(struct viewer *viewer, const struct request *request, struct json *out)
{
    struct editor *editor;
    int64_t id = 0;
    TRY(find_editor(viewer, &editor));
    TRY(request_integer(request, "item", 0, INT32_MAX, &id));
    return editor_put_state(editor, (size_t)id, out);
}

pk_error *answer_manifest_names(struct viewer *viewer, const struct request *request,
                                struct json *out)
{
    (void)viewer, (void)request;
    editor_put_predefined(out);
    return NULL;
}

/* What a request asks for. */
struct edit {
    const json_t *body;
    bool has_item;
    size_t item;
    size_t shown; /* the item that the answer describes */
};

static const char *text_in(const struct edit *edit, const char *key)
{
    return json_string_value(json_object_get(edit->body, key)) ?: "";
}

static bool is_action(const struct edit *edit, const char *names)
{
    return list_has(names, text_in(edit, "action"));
}

/* The one before it in its list, or else the one after, or else its owner. */
static size_t shown_after_removing(const struct xml_element *item)
{
    size_t id = item->next && item->next->kind ? item->id : item->owner ? item->owner->id : 0;
    for (const struct xml_element *each = item->parent->first; each != item; each = each->next)
        id = each->kind ? each->id : id;
    return id;
}

/* The actions that are a step of the history. */
static pk_error *make_change(struct change *change, void *context)
{
    struct edit *edit = context;
    if (is_action(edit, "repair")) {
        action_repair(change);
        return NULL;
    }
    const struct xml_element *item =
        edit->has_item ? change->outline->items.items[edit->item] : NULL;
    if (is_action(edit, "add"))
        return action_add(change, item, text_in(edit, "kind"), &edit->shown);
    if (!item)
        return error_usage("there is no such item");
    if (is_action(edit, "add-template"))
        return action_add_template(change, item, &edit->shown);
    if (is_action(edit, "up,down"))
        return action_move(change, item, is_action(edit, "up"), &edit->shown);
    if (is_action(edit, "guid"))
        return action_new_guid(change, item, text_in(edit, "attribute"));
    if (is_action(edit, "remove")) {
        edit->shown = shown_after_removing(item);
        return action_remove(change, item);
    }
    if (!json_is_string(json_object_get(edit->body, "value")))
        return error_usage("value takes text");
    return action_set(change, item, text_in(edit, "attribute"), text_in(edit, "value"));
}

static pk_error *carry_out(struct viewer *viewer, struct editor *editor, struct edit *edit)
{
    struct draft *draft = &editor->draft;
    if (!is_action(edit,
                   "set,guid,add,add-template,remove,up,down,repair,undo,redo,save,reload,sample"))
        return error_usage("there is no action \"%s\"", text_in(edit, "action"));
    if ((uint64_t)json_integer_value(json_object_get(edit->body, "revision")) != draft->revision)
        return error_usage("the manifest was changed in another window, so this was not done");
    if (edit->has_item ? edit->item >= draft->outline.items.count : is_action(edit, "sample"))
        return error_usage("there is no such item");
    if (is_action(edit, "sample"))
        return editor_write_sample(draft, draft->outline.items.items[edit->item]);
    if (is_action(edit, "undo,redo"))
        return draft_undo(draft, is_action(edit, "redo"), &edit->shown);
    if (is_action(edit, "save,reload")) {
        TRY(is_action(edit, "save") ? draft_save(draft) : draft_reload(draft, edit->shown));
        publish(viewer, editor);
        return NULL;
    }
    char run[sizeof draft->run] = "";
    if (is_action(edit, "set") && strlen(text_in(edit, "attribute")) < sizeof run / 2)
        snprintf(run, sizeof run, "%zu %s", edit->item, text_in(edit, "attribute"));
    return draft_edit(draft, run, edit->item, make_change, edit);
}

pk_error *answer_manifest_edit(struct viewer *viewer, const struct request *request,
                               struct json *out)
{
    struct editor *editor;
    TRY(find_editor(viewer, &editor));
    const json_t *item = json_object_get(request->body, "item");
    struct edit edit = {request->body, json_is_integer(item), (size_t)json_integer_value(item)};
    edit.shown = edit.item;
    TRY(carry_out(viewer, editor, &edit));
    return editor_put_state(editor, edit.shown, out);
}
