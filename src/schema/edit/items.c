/* The table of kinds, and the rules by which a name finds its item. */
#include "schema/edit/items.h"

#include "base/macros.h"

/* clang-format off */
static const struct item_kind kinds[] = {
    {"provider", "provider", "events", "instrumentation", "name guid", "name", "", "NewProvider"},
    {"channel", "channel", "channels", "provider", "name type", "name", "channel", "NewChannel",
     NULL, 0, " type=\"Operational\""},
    {"importChannel", "channel", "channels", "provider", "name", "name", "channel", "Application"},
    {"level", "level", "levels", "provider", "name value", "name", "level", "NewLevel",
     "value", 16},
    {"task", "task", "tasks", "provider", "name value", "name", "task", "NewTask", "value", 1},
    {"opcode", "opcode", "opcodes", "provider task", "name value", "name", "opcode", "NewOpcode",
     "value", 10},
    {"keyword", "keyword", "keywords", "provider", "name mask", "name", "keywords", "NewKeyword",
     "mask", 1},
    {"valueMap", "map", "maps", "provider", "name", "name", "map", "NewMap"},
    {"bitMap", "map", "maps", "provider", "name", "name", "map", "NewBits"},
    {"map", "entry", NULL, "valueMap bitMap", "value message", "value", "", NULL, "value", 0},
    {"filter", "filter", "filters", "provider", "name value", "name", "", "NewFilter", "value", 1},
    {"template", "template", "templates", "provider", "tid", "tid", "template tid", "T_New"},
    {"data", "field", NULL, "template struct", "name inType", "name", "count length", "Field",
     NULL, 0, " inType=\"win:UInt32\""},
    {"struct", "field", NULL, "template struct", "name", "name", "count length", "Struct"},
    {"event", "event", "events", "provider", "value", "symbol", "", "NewEvent", "value", 1,
     " level=\"win:Informational\""},
};
/* clang-format on */

const struct item_kind *item_kind_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(kinds[i].name, name) == 0)
            return &kinds[i];
    }
    return NULL;
}

static struct bytes first_word(const char *text)
{
    text += strspn(text, XML_BLANKS);
    return bytes_of(text, strcspn(text, XML_BLANKS));
}

static struct bytes next_word(struct bytes word)
{
    return first_word((const char *)word.data + word.size);
}

bool words_have(const char *words, const char *word)
{
    for (struct bytes each = first_word(words); each.size; each = next_word(each)) {
        if (bytes_equal(each, bytes_of_string(word)))
            return true;
    }
    return false;
}

struct bytes name_of(const char *value)
{
    struct bytes name = bytes_of_string(value + strspn(value, XML_BLANKS));
    while (name.size && strchr(XML_BLANKS, name.data[name.size - 1]))
        name.size--;
    return name;
}

bool item_classify(struct xml_element *element)
{
    const struct item_kind *kind = item_kind_find(element->name);
    const struct xml_element *owner = element->parent;
    if (kind && kind->list)
        owner = element_is(owner, kind->list) ? owner->parent : NULL;
    if (!kind || !owner || !words_have(kind->owners, owner->name))
        return false;
    bool is_provider = kind == &kinds[0];
    if (is_provider ? !owner->parent || owner->parent->parent : !owner->kind)
        return false;
    element->kind = kind;
    element->owner = is_provider ? NULL : owner;
    return true;
}

const struct xml_element *item_provider(const struct xml_element *item)
{
    while (item->owner)
        item = item->owner;
    return item;
}

static bool is_named(const struct xml_element *item, struct bytes name)
{
    return name.size && (bytes_equal(name_of(element_value(item, item->kind->key)), name) ||
                         bytes_equal(name_of(element_value(item, "chid")), name));
}

/* The first of the owner's own items in the group that has the name, or NULL. */
static const struct xml_element *item_find(const struct xml_element *owner, const char *group,
                                           struct bytes name)
{
    for (const struct xml_element *child = owner->first; child; child = child->next) {
        if (item_is_in(child, group) && is_named(child, name))
            return child;
        const struct xml_element *item = child->kind ? NULL : child->first;
        for (; item && (!item->kind || item_is_in(item, group)); item = item->next) {
            if (item->kind && is_named(item, name))
                return item;
        }
    }
    return NULL;
}

/* An earlier field of the same struct, or else one at the top of the template. */
static const struct xml_element *resolve_field(const struct xml_element *user, struct bytes name)
{
    const struct xml_element *top = user->owner, *found = item_find(top, "field", name);
    if (found && found->end <= user->start)
        return found;
    while (item_is_in(top, "field"))
        top = top->owner;
    const struct xml_element *outer = item_find(top, "field", name);
    return outer ? outer : found;
}

const struct xml_element *item_resolve(const struct xml_element *user, const char *group,
                                       struct bytes name)
{
    if (strcmp(group, "field") == 0)
        return item_is_in(user, "field") ? resolve_field(user, name) : NULL;
    const struct xml_element *provider = item_provider(user);
    const struct xml_element *task =
        strcmp(group, "opcode") == 0
            ? item_find(provider, "task", name_of(element_value(user, "task")))
            : NULL;
    const struct xml_element *inner = task ? item_find(task, group, name) : NULL;
    return inner ? inner : item_find(provider, group, name);
}

/* Moves on to the next name in the attribute. Only "keywords" holds several. */
static bool next_name(struct reference *at)
{
    if (strcmp(at->attribute->name, "keywords") == 0)
        at->name = at->name.size ? next_word(at->name) : first_word(at->attribute->value);
    else
        at->name = at->name.size ? (struct bytes){0} : name_of(at->attribute->value);
    return at->name.size;
}

static bool find_in_attribute(const struct xml_element *item, struct reference *at)
{
    if (!at->user->kind || at->user->kind == item_kind_find("template") ||
        !words_have(item->kind->references, at->attribute->name))
        return false;
    while (next_name(at)) {
        if (is_named(item, at->name) && item_resolve(at->user, item->kind->group, at->name) == item)
            return true;
    }
    return false;
}

bool item_next_reference(const struct xml_element *item, struct reference *reference)
{
    const struct xml_element *provider = item_provider(item);
    struct reference at = reference->user ? *reference : (struct reference){provider};
    while (*item->kind->references) {
        for (; at.attribute; at.attribute = at.attribute->next) {
            if (find_in_attribute(item, &at)) {
                *reference = at;
                return true;
            }
        }
        at.user = at.user->following;
        if (!at.user || at.user->start >= provider->end)
            break;
        at.attribute = at.user->attributes;
    }
    return false;
}
