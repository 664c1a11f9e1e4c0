/*
 * Reads what "wevtutil gp NAME /ge /gm:true /f:xml" prints: a <provider> with numbers in the place
 * of references, and with the messages of its events, but not their fields.
 */
#include "schema/manifest/parser.h"

#include "base/guid.h"

bool node_is_listing(const xmlNode *root)
{
    return node_is(root, "provider") && attribute_raw(root, "guid") &&
           !attribute_raw(root, "symbol") && !node_child(root, "templates");
}

static const char *keep_message(struct parser *parser, const xmlNode *node)
{
    const char *text = attribute_raw(node, "message");
    return text && *text ? parser_keep(parser, text) : NULL;
}

/* An opcode's value has the opcode above 16 bits, and its task in them. A mask may lack its 0x. */
static struct schema_names read_names(struct parser *parser, const xmlNode *root, const char *list,
                                      const char *element)
{
    struct schema_name *names =
        PARSER_NEW(parser, struct schema_name, count_items(root, list, element));
    size_t count = 0;
    FOR_EACH_ITEM(node, root, list, element) {
        const char *name = attribute_text(parser, node, "name"),
                   *mask = attribute_raw(node, "mask");
        uint64_t value;
        bool has_value = mask ? parse_hex(mask, &value)
                              : attribute_number(parser, node, "value", UINT32_MAX, &value);
        if (!names || !name || !has_value)
            continue;
        bool is_opcode = node_is(node, "opcode");
        names[count++] = (struct schema_name){.name = parser_keep(parser, name),
                                              .message = keep_message(parser, node),
                                              .value = is_opcode ? value >> 16 : value,
                                              .task = is_opcode ? (uint16_t)value : 0};
    }
    return (struct schema_names){names, count};
}

void listing_read(struct parser *parser, const xmlNode *root, struct manifest *out)
{
    struct schema_provider *provider = PARSER_NEW(parser, struct schema_provider, 1);
    struct schema_event *events =
        PARSER_NEW(parser, struct schema_event, count_items(root, "events", "event"));
    const char *name = attribute_text(parser, root, "name");
    struct pikes_guid guid;
    if (!provider || !events)
        return;
    if (!name || !guid_parse(attribute_raw(root, "guid"), &guid)) {
        report_error_at(parser, node_line(root), "the provider lacks a name or a valid GUID");
        return;
    }
    *provider = (struct schema_provider){
        .name = parser_keep(parser, name),
        .guid = guid,
        .levels = read_names(parser, root, "levels", "level"),
        .tasks = read_names(parser, root, "tasks", "task"),
        .opcodes = read_names(parser, root, "opcodes", "opcode"),
        .keywords = read_names(parser, root, "keywords", "keyword"),
        .listed = events,
        .line = node_line(root),
    };
    FOR_EACH_ITEM(node, root, "events", "event") {
        uint64_t id, version = 0; /* a classic source's id has its qualifiers above 16 bits */
        const char *message = keep_message(parser, node);
        attribute_number(parser, node, "version", UINT8_MAX, &version);
        if (attribute_number(parser, node, "value", UINT32_MAX, &id) && message)
            events[provider->listed_count++] = (struct schema_event){
                .descriptor = {.id = (uint16_t)id, .version = (uint8_t)version},
                .name = parser_keep(parser, scratch_printf(parser, "Event%u", (uint16_t)id)),
                .message = message,
            };
    }
    out->providers = provider;
    out->provider_count = 1;
}
