/* Takes a manifest from bytes to the schema model. */
#include "schema/manifest/parser.h"

#include "base/file.h"
#include "schema/mof.h"

#include <strings.h>

static void parser_deinit(struct parser *parser)
{
    arena_deinit(&parser->scratch);
    ARRAY_DEINIT(&parser->problems);
    ARRAY_DEINIT(&parser->messages);
    map_deinit(&parser->message_symbols);
    scope_deinit(&parser->strings);
    scope_deinit(&parser->provider_names);
    scope_deinit(&parser->provider_guids);
    scope_deinit(&parser->provider_symbols);
}

static void read_message_tables(struct parser *parser, const xmlNode *events)
{
    FOR_EACH_ITEM(node, events, "messageTable", "message") {
        uint64_t id = 0;
        attribute_number(parser, node, "value", UINT32_MAX, &id);
        message_use(parser, node, id);
    }
}

static void read_providers(struct parser *parser, const xmlNode *root, struct manifest *out)
{
    size_t room = 0;
    FOR_EACH_CHILD(instrumentation, root, "instrumentation")
        room += count_items(instrumentation, "events", "provider");
    if (!room && !parser->error_count)
        report_warning_at(parser, node_line(root), "the manifest defines no event provider");
    struct schema_provider *providers = PARSER_NEW(parser, struct schema_provider, room);
    if (!providers)
        return;
    out->providers = providers;
    FOR_EACH_ITEM(events, root, "instrumentation", "events") {
        FOR_EACH_CHILD(node, events, "provider") {
            provider_read(parser, node, out->provider_count, &providers[out->provider_count]);
            out->provider_count++;
        }
        read_message_tables(parser, events);
    }
}

static void read_document(struct parser *parser, struct bytes xml, bool takes_listing,
                          struct manifest *out)
{
    if (xml.size > MANIFEST_MAX_SIZE) {
        report_error_at(parser, 1, "the manifest is over the limit of %d MB",
                        MANIFEST_MAX_SIZE >> 20);
        return;
    }
    xmlDoc *document = document_parse(parser, xml);
    const xmlNode *root = xmlDocGetRootElement(document);
    if (root && takes_listing && node_is_listing(root)) {
        listing_read(parser, root, out);
    } else if (root && grammar_check(parser, root)) {
        strings_read(parser, root);
        read_providers(parser, root, out);
    }
    xmlFreeDoc(document);
}

static pk_error *parse(struct bytes xml, const char *path, bool takes_listing, struct arena *arena,
                       struct manifest *out)
{
    CLEANUP(parser_deinit) struct parser parser = {.arena = arena};
    *out = (struct manifest){.path = parser_keep(&parser, path)};
    read_document(&parser, xml, takes_listing, out);
    problems_finish(&parser, out);
    out->message_count = parser.messages.count;
    out->messages =
        arena_copy(arena, parser.messages.items, out->message_count * sizeof *out->messages);
    TRY_ALLOC(out->messages && !parser.out_of_memory);
    return NULL;
}

pk_error *manifest_parse(struct bytes xml, const char *path, struct arena *arena,
                         struct manifest *out)
{
    return parse(xml, path, false, arena, out);
}

pk_error *manifest_parse_to_decode(struct bytes text, const char *path, struct arena *arena,
                                   struct manifest *out)
{
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".mof") == 0 ? mof_parse(text, path, arena, out)
                                                           : parse(text, path, true, arena, out);
}

pk_error *manifest_load_to_decode(const char *path, struct arena *arena, struct manifest *out)
{
    AUTO_BUFFER struct buffer text = {0};
    TRY(file_read(path, MANIFEST_MAX_SIZE, &text));
    return manifest_parse_to_decode(buffer_bytes(&text), path, arena, out);
}

pk_error *manifest_load(const char *path, struct arena *arena, struct manifest *out)
{
    AUTO_BUFFER struct buffer xml = {0};
    TRY(file_read(path, MANIFEST_MAX_SIZE, &xml));
    return manifest_parse(buffer_bytes(&xml), path, arena, out);
}

const struct manifest_problem *manifest_first_error(const struct manifest *manifest)
{
    for (size_t i = 0; i < manifest->problem_count; i++) {
        if (manifest->problems[i].is_error)
            return &manifest->problems[i];
    }
    return NULL;
}

pk_error *manifest_require_provider(const struct manifest *manifest)
{
    const struct manifest_problem *problem = manifest_first_error(manifest);
    if (manifest->provider_count)
        return NULL;
    return problem ? error_new("%s:%u: %s", manifest->path, problem->line, problem->message)
                   : error_new("%s: it describes no provider", manifest->path);
}
