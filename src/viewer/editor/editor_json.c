/* Describes a manifest under edit to the page. */
#include "viewer/editor/editor.h"

#include "schema/edit/items.h"
#include "schema/edit/messages.h"
#include "schema/edit/preview.h"
#include "schema/predefined.h"

static void put_id(struct json *out, const char *key, const struct xml_element *item)
{
    if (item)
        put_integer(out, key, (int64_t)item->id);
    else
        put_text(out, key, NULL);
}

static void put_heading(struct json *out, const struct xml_element *item)
{
    const struct item_kind *kind = item->kind;
    put_id(out, "id", item);
    put_id(out, "owner", item->owner);
    put_text(out, "kind", kind->name);
    put_text(out, "group", kind->group);
    put_bytes(out, "name", name_of(element_value(item, kind->key)));
    put_text(out, "number", element_value(item, kind->number));
}

/* Fields and map entries have no form of their own: they are rows of their owner's. */
static const struct xml_element *form_of(const struct xml_element *item)
{
    while (item && (item_is_in(item, "field") || item_is_in(item, "entry")))
        item = item->owner;
    return item;
}

static void put_items(struct json *out, const struct xml_outline *outline)
{
    put_array(out, "items");
    for (size_t i = 0; i < outline->items.count; i++) {
        const struct xml_element *item = outline->items.items[i];
        if (form_of(item) != item)
            continue;
        put_object(out, NULL);
        put_heading(out, item);
        static const char *const extras[] = {"chid", "guid", "task", "opcode"};
        for (size_t k = 0; k < COUNT_OF(extras); k++) {
            if (element_attribute(item, extras[k]))
                put_bytes(out, extras[k], name_of(element_value(item, extras[k])));
        }
        end_object(out);
    }
    end_array(out);
}

/* A fault in a string is shown at the first message that uses it. */
static const struct xml_element *item_at(const struct xml_outline *outline,
                                         const struct place *place, const char **attribute)
{
    const struct xml_element *item = place->element;
    *attribute = item && item->kind ? place->attribute : NULL;
    if (element_is(item, "string")) {
        const char *id = element_value(item, "id");
        for (size_t i = 0; *id && i < outline->items.count; i++) {
            const struct xml_element *user = outline->items.items[i];
            if (strstr(element_value(user, "message"), id) &&
                message_string(outline, user) == item) {
                *attribute = "message";
                return user;
            }
        }
    }
    while (item && !item->kind)
        item = item->parent;
    return item;
}

static void put_problems(struct json *out, const struct draft *draft)
{
    const struct manifest *manifest = &draft->review.manifest;
    put_array(out, "problems");
    for (size_t i = 0; i < manifest->problem_count; i++) {
        const struct manifest_problem *problem = &manifest->problems[i];
        const struct place *place = review_place(&draft->review, problem->line);
        const char *attribute;
        const struct xml_element *item = item_at(&draft->outline, place, &attribute);
        put_object(out, NULL);
        put_bool(out, "is_error", problem->is_error);
        put_integer(out, "line", problem->line - place->added_lines);
        put_text(out, "message", problem->message);
        put_id(out, "item", item);
        put_id(out, "form", form_of(item));
        put_text(out, "attribute", attribute);
        end_object(out);
    }
    end_array(out);
}

static void put_detail(struct json *out, const struct xml_outline *outline,
                       const struct xml_element *item)
{
    put_heading(out, item);
    put_array(out, "attributes");
    for (const struct xml_attribute *each = item->attributes; each; each = each->next) {
        put_array(out, NULL);
        put_text(out, NULL, each->name);
        put_text(out, NULL,
                 strcmp(each->name, "message") == 0 ? message_text(outline, item) : each->value);
        end_array(out);
    }
    end_array(out);
    put_array(out, "rows");
    for (const struct xml_element *child = item->first; child; child = child->next) {
        if (!child->kind || form_of(child) == child)
            continue;
        put_object(out, NULL);
        put_detail(out, outline, child);
        end_object(out);
    }
    end_array(out);
}

static pk_error *put_preview(struct json *out, const struct review *review,
                             const struct xml_element *item)
{
    const struct schema_event *event = review_event(review, item);
    if (!event)
        return NULL;
    AUTO_BUFFER struct buffer message = {0}, call = {0};
    TRY(preview_message(review_provider(review, item), event, &message));
    TRY(preview_call(&review->manifest, event, &call));
    put_object(out, "preview");
    put_text(out, "message", buffer_string(&message));
    put_text(out, "call", buffer_string(&call));
    put_array(out, "fields");
    for (size_t i = 0; event->template && i < event->template->fields.count; i++)
        put_text(out, NULL, event->template->fields.items[i].name);
    end_array(out);
    end_object(out);
    return NULL;
}

static pk_error *put_form(struct json *out, const struct draft *draft,
                          const struct xml_element *item)
{
    put_object(out, "form");
    put_detail(out, &draft->outline, item);
    const struct xml_element *first = NULL;
    put_array(out, "users");
    for (struct reference use = {0}; item_next_reference(item, &use);) {
        first = first ? first : use.user;
        put_id(out, NULL, form_of(use.user));
    }
    end_array(out);
    const struct xml_element *shown = item_is_in(item, "template") ? first : item;
    if (shown && item_is_in(shown, "event"))
        TRY(put_preview(out, &draft->review, shown));
    end_object(out);
    return NULL;
}

static bool has_unescaped_values(const struct xml_outline *outline)
{
    FOR_EACH_WITHIN(element, outline->root)
    {
        for (const struct xml_attribute *each = element->attributes; each; each = each->next) {
            if (each->is_unescaped)
                return true;
        }
    }
    return false;
}

pk_error *editor_put_state(const struct editor *editor, size_t id, struct json *out)
{
    const struct draft *draft = &editor->draft;
    const struct xml_outline *outline = &draft->outline;
    put_object(out, NULL);
    put_text(out, "path", draft->path);
    put_integer(out, "revision", (int64_t)draft->revision);
    put_integer(out, "saves", editor->saves);
    put_bool(out, "has_file", draft->has_file);
    put_bool(out, "is_changed", draft_is_changed(draft));
    put_bool(out, "is_outdated", draft_is_outdated(draft));
    put_bool(out, "can_undo", draft->undo.steps.count);
    put_bool(out, "can_redo", draft->redo.steps.count);
    put_bool(out, "can_repair", has_unescaped_values(outline));
    put_items(out, outline);
    put_problems(out, draft);
    id = id < outline->items.count ? id : 0;
    put_integer(out, "item", (int64_t)id);
    if (outline->items.count)
        TRY(put_form(out, draft, form_of(outline->items.items[id])));
    end_object(out);
    return NULL;
}

static void put_names(struct json *out, const char *key, const struct schema_names *names)
{
    put_array(out, key);
    for (size_t i = 0; i < names->count; i++)
        put_text(out, NULL, names->items[i].name);
    end_array(out);
}

void editor_put_predefined(struct json *out)
{
    put_object(out, NULL);
    put_names(out, "level", &predefined_levels);
    put_names(out, "task", &predefined_tasks);
    put_names(out, "opcode", &predefined_opcodes);
    put_names(out, "keyword", &predefined_keywords);
    put_array(out, "channel");
    for (size_t i = 0; i < PREDEFINED_CHANNEL_COUNT; i++)
        put_text(out, NULL, predefined_channels[i].name);
    end_array(out);
    put_object(out, "types");
    for (int in = 0; in < IN_TYPE_COUNT; in++) {
        if (!in_type_name(in))
            continue;
        put_array(out, in_type_name(in));
        for (int shown = 1; shown < OUT_TYPE_COUNT; shown++) {
            if (in_type_allows_out(in, shown))
                put_text(out, NULL, out_type_name(shown));
        }
        end_array(out);
    }
    end_object(out);
    end_object(out);
}
