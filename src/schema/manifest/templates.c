/* Reads a provider's templates: the fields of its events, and how their sizes depend on others. */
#include "schema/manifest/parser.h"

#include "schema/predefined.h"

#include <strings.h>

/* A template's or a struct's fields, as far as they have been read. */
struct field_list {
    struct schema_field *items;
    struct scope names;
    const struct field_list *top; /* the template's, or NULL if this is it */
    int depth;
};

static struct schema_fields read_fields(struct provider_parser *context, const xmlNode *node,
                                        const struct field_list *outer);

/* A type with the wrong prefix or letter case is known for certain; else this is a guess. */
static bool suggest_type(struct suggestion *nearest, const char *known)
{
    const char *colon = strchr(nearest->typed, ':');
    if (!known)
        return false;
    if (strcasecmp(colon ? colon + 1 : nearest->typed, strchr(known, ':') + 1) != 0) {
        suggestion_offer(nearest, known);
        return false;
    }
    nearest->best = known;
    return true;
}

static enum in_type read_in_type(struct parser *parser, const xmlNode *node)
{
    const char *name = qualified_name(parser, node, attribute_text(parser, node, "inType"));
    enum in_type type = name ? in_type_from_name(name) : IN_NULL;
    if (!name || type != IN_NULL)
        return type;
    struct suggestion nearest = {.typed = name};
    for (int known = 0; type == IN_NULL && known < IN_TYPE_COUNT; known++)
        type = suggest_type(&nearest, in_type_name(known)) ? known : IN_NULL;
    report_undefined(parser, node, "inType", "inType", &nearest);
    return type;
}

static enum out_type read_out_type(struct parser *parser, const xmlNode *node, enum in_type in)
{
    const char *name = qualified_name(parser, node, attribute_text(parser, node, "outType"));
    if (!name)
        return OUT_DEFAULT;
    uint32_t line = attribute_line(node, "outType");
    enum out_type type = out_type_from_name(name);
    if (type == OUT_DEFAULT) {
        struct suggestion nearest = {.typed = name};
        for (int known = 0; type == OUT_DEFAULT && known < OUT_TYPE_COUNT; known++)
            type = suggest_type(&nearest, out_type_name(known)) ? known : OUT_DEFAULT;
        if (type == OUT_DEFAULT)
            report_undefined(parser, node, "outType", "outType", &nearest);
        else
            report_warning_at(parser, line, "outType \"%s\" is taken to mean \"%s\"", name,
                              nearest.best);
    }
    if (in_type_allows_out(in, type))
        return type;
    if (in != IN_NULL)
        report_error_at(parser, line, "%s has inType %s, which cannot be shown as outType %s",
                        describe(parser, node), in_type_name(in), name);
    return OUT_DEFAULT;
}

static void report_unknown_extent(struct parser *parser, const xmlNode *node, const char *attribute,
                                  const char *name, const struct field_list *list)
{
    struct suggestion nearest = {.typed = name};
    scope_suggest(parser, &list->names, &nearest);
    if (list->top)
        scope_suggest(parser, &list->top->names, &nearest);
    report_error_at(parser, attribute_line(node, attribute),
                    "%s has the %s \"%s\", which is neither a number nor an earlier field%s",
                    describe(parser, node), attribute, name, did_you_mean(parser, &nearest));
}

/* False if the attribute is there but wrong. */
static bool read_extent(struct parser *parser, const xmlNode *node, const char *attribute,
                        const struct field_list *list, struct schema_extent *out)
{
    const char *text = attribute_text(parser, node, attribute);
    uint64_t number;
    if (!text)
        return true;
    if (parse_unsigned(text, &number)) {
        if (!attribute_number(parser, node, attribute, SCHEMA_MAX_EXTENT, &number))
            return false;
        *out = (struct schema_extent){EXTENT_FIXED, number};
        return true;
    }
    const struct field_list *owner =
        list->top && !scope_find(&list->names, text) ? list->top : list;
    const struct schema_field *source = scope_find(&owner->names, text);
    if (!source) {
        report_unknown_extent(parser, node, attribute, text, list);
        return false;
    }
    if (!schema_field_gives_extent(source)) {
        if (source->in != IN_NULL)
            report_error_at(parser, attribute_line(node, attribute),
                            "%s takes its %s from field \"%s\", which is not a single integer",
                            describe(parser, node), attribute, text);
        return false;
    }
    *out = (struct schema_extent){owner == list ? EXTENT_SIBLING : EXTENT_TOP_LEVEL,
                                  source - owner->items};
    return true;
}

static void read_length(struct parser *parser, const xmlNode *node, const struct field_list *list,
                        struct schema_field *field)
{
    enum {
        IPV6_SIZE = 16
    };
    struct schema_extent length = {0};
    if (!read_extent(parser, node, "length", list, &length))
        return;
    bool is_given = length.kind != EXTENT_NONE && (length.kind != EXTENT_FIXED || length.value);
    if (field->in == IN_STRING || field->in == IN_WIDE_STRING) {
        if (is_given)
            field->length = length;
    } else if (field->in == IN_BINARY) {
        if (!is_given && field->out == OUT_IPV6)
            length = (struct schema_extent){EXTENT_FIXED, IPV6_SIZE};
        if (length.kind == EXTENT_NONE)
            report_error_at(parser, node_line(node),
                            "%s is win:Binary and needs a length: a number or an earlier field",
                            describe(parser, node));
        field->length = length;
    } else if (is_given && field->in != IN_SID && field->in != IN_NULL) {
        report_warning_at(parser, attribute_line(node, "length"),
                          "the length of %s is ignored (an array needs \"count\")",
                          describe(parser, node));
    }
}

static const struct schema_map *read_map(struct provider_parser *context, const xmlNode *node,
                                         enum in_type in)
{
    struct parser *parser = context->parser;
    struct suggestion nearest = {.typed = attribute_text(parser, node, "map")};
    if (!nearest.typed)
        return NULL;
    const struct schema_map *map = scope_find(&context->scopes[KIND_MAP], nearest.typed);
    if (!map) {
        scope_suggest(parser, &context->scopes[KIND_MAP], &nearest);
        report_undefined(parser, node, "map", "map", &nearest);
    }
    if (in_type_name(in) && !in_type_is_integer(in))
        report_error_at(parser, attribute_line(node, "map"),
                        "%s has a map, but %s is not an integer type", describe(parser, node),
                        in_type_name(in));
    return in_type_is_integer(in) ? map : NULL;
}

static void read_field(struct provider_parser *context, const xmlNode *node,
                       struct field_list *list, struct schema_field *field)
{
    struct parser *parser = context->parser;
    const char *name = attribute_text(parser, node, "name");
    field->name = parser_keep(parser, name ? name : "");
    field->line = node_line(node);
    if (node_is(node, "data")) {
        field->in = read_in_type(parser, node);
        field->out = read_out_type(parser, node, field->in);
        field->map = read_map(context, node, field->in);
    } else if (list->depth < SCHEMA_MAX_DEPTH) {
        field->in = IN_STRUCT;
        field->members = read_fields(context, node, list);
        if (!node_child(node, NULL))
            report_error_at(parser, field->line, "%s has no fields", describe(parser, node));
    } else {
        report_error_at(parser, field->line, "%s is over %d levels deep", describe(parser, node),
                        SCHEMA_MAX_DEPTH);
    }
    read_length(parser, node, list, field);
    read_extent(parser, node, "count", list, &field->count);
    if (field->count.kind == EXTENT_FIXED && field->count.value <= 1)
        field->count = (struct schema_extent){0};
    /* Only now, so that no field can be its own count. */
    if (name)
        scope_define(parser, &list->names, "field", name, attribute_line(node, "name"), field);
}

static struct schema_fields read_fields(struct provider_parser *context, const xmlNode *node,
                                        const struct field_list *outer)
{
    size_t room = 0, count = 0;
    FOR_EACH_CHILD(child, node, NULL)
        room++;
    struct field_list list = {
        .items = PARSER_NEW(context->parser, struct schema_field, room),
        .top = outer && outer->top ? outer->top : outer,
        .depth = outer ? outer->depth + 1 : 1,
    };
    FOR_EACH_CHILD(child, node, NULL) {
        if (list.items && (node_is(child, "data") || node_is(child, "struct")))
            read_field(context, child, &list, &list.items[count++]);
    }
    scope_deinit(&list.names);
    return (struct schema_fields){list.items, count};
}

void templates_read(struct provider_parser *context)
{
    struct parser *parser = context->parser;
    size_t room = count_items(context->node, "templates", "template");
    struct schema_template *templates = PARSER_NEW(parser, struct schema_template, room);
    if (!templates)
        return;
    context->provider->templates = templates;
    FOR_EACH_ITEM(node, context->node, "templates", "template") {
        struct schema_template *template = &templates[context->provider->template_count++];
        const char *name = attribute_text(parser, node, "tid");
        template->name = parser_keep(parser, name ? name : "");
        template->line = node_line(node);
        template->fields = read_fields(context, node, NULL);
        template->user_data = user_data_read(parser, node, template->fields.count);
        if (name)
            scope_define(parser, &context->scopes[KIND_TEMPLATE], "template", name,
                         attribute_line(node, "tid"), template);
    }
}

/* Reads a template's <UserData>: XML of the provider's own that stands in for <EventData>. */
static void check_insertions(struct parser *parser, const xmlNode *template, const xmlNode *node,
                             size_t field_count)
{
    unsigned last = message_last_insertion(attribute_raw(node, NULL));
    for (const xmlAttr *attribute = node->properties; attribute; attribute = attribute->next) {
        const char *text = attribute_raw((const xmlNode *)attribute, NULL);
        last = MAX(last, message_last_insertion(text));
    }
    if (last > field_count)
        report_error_at(parser, node_line(node),
                        "the UserData of %s inserts %%%u, but there %s %zu field%s",
                        describe(parser, template), last, field_count == 1 ? "is" : "are",
                        field_count, field_count == 1 ? "" : "s");
    FOR_EACH_CHILD(child, node, NULL)
        check_insertions(parser, template, child, field_count);
}

const char *user_data_read(struct parser *parser, const xmlNode *template, size_t field_count)
{
    const xmlNode *content = node_child(node_child(template, "UserData"), NULL);
    if (!content)
        return NULL;
    check_insertions(parser, template, content, field_count);
    /* What was recovered from broken XML may not be fit to write out again. */
    if (parser->muted)
        return NULL;
    /* A copy declares the namespaces that the original inherits. */
    xmlNode *copy = xmlDocCopyNode((xmlNode *)content, content->doc, 1);
    xmlBuffer *text = xmlBufferCreate();
    const char *result = NULL;
    if (copy && text && xmlNodeDump(text, content->doc, copy, 0, 0) >= 0)
        result = parser_keep(parser, (const char *)xmlBufferContent(text));
    parser->out_of_memory |= !result;
    xmlBufferFree(text);
    xmlFreeNode(copy);
    return result;
}
