/* The manifest parser's memory and its tables of names. */
#include "schema/manifest/parser.h"

#include "base/cleanup.h"
#include "schema/header.h"

enum {
    MOST_NAMES_OFFERED = 200000
};

void *parser_alloc(struct parser *parser, size_t count, size_t item_size)
{
    void *memory = arena_alloc(parser->arena, count, item_size);
    parser->out_of_memory |= !memory;
    return memory;
}

static const char *copy_text(struct parser *parser, struct arena *arena, const char *text)
{
    const char *copy = text ? arena_strdup(arena, text) : NULL;
    parser->out_of_memory |= !copy;
    return copy ? copy : "";
}

const char *parser_keep(struct parser *parser, const char *text)
{
    return text ? copy_text(parser, parser->arena, text) : NULL;
}

const char *scratch_printf(struct parser *parser, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    return copy_text(parser, &parser->scratch, text.failed ? NULL : buffer_string(&text));
}

const char *parser_identifier(struct parser *parser, const char *text)
{
    AUTO_BUFFER struct buffer name = {0};
    header_append_identifier(&name, text);
    return copy_text(parser, parser->arena, name.failed ? NULL : buffer_string(&name));
}

void scope_deinit(struct scope *scope)
{
    map_deinit(&scope->definitions);
}

const struct definition *scope_add(struct parser *parser, struct scope *scope, const char *name,
                                   uint32_t line, const void *item)
{
    const struct definition *earlier = map_get(&scope->definitions, bytes_of_string(name));
    if (earlier)
        return earlier;
    struct definition *definition = ARENA_NEW(&parser->scratch, struct definition, 1);
    if (!definition || !map_put(&scope->definitions, bytes_of_string(name), definition)) {
        parser->out_of_memory = true;
        return NULL;
    }
    *definition = (struct definition){name, line, item, scope->newest};
    scope->newest = definition;
    return NULL;
}

void scope_define(struct parser *parser, struct scope *scope, const char *what, const char *name,
                  uint32_t line, const void *item)
{
    const struct definition *earlier = scope_add(parser, scope, name, line, item);
    if (earlier)
        report_error_at(parser, line, "duplicate %s \"%s\": it is already defined on line %u", what,
                        name, earlier->line);
}

const void *scope_find(const struct scope *scope, const char *name)
{
    const struct definition *definition = map_get(&scope->definitions, bytes_of_string(name));
    return definition ? definition->item : NULL;
}

void scope_suggest(struct parser *parser, const struct scope *scope, struct suggestion *suggestion)
{
    for (const struct definition *definition = scope->newest;
         definition && parser->names_offered < MOST_NAMES_OFFERED;
         definition = definition->previous) {
        suggestion_offer(suggestion, definition->name);
        parser->names_offered++;
    }
}
