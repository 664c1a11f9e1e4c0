/*
 * What the parts of the manifest parser share. They go on after a problem, so that one run finds
 * them all. Running out of memory is sticky: a part gives up what it was doing, and manifest_parse
 * fails at the end.
 */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/map.h"
#include "base/text.h"
#include "schema/manifest.h"

#include <libxml/tree.h>

struct definition {
    const char *name;
    uint32_t line;
    const void *item;
    const struct definition *previous;
};

/* Names that may be defined only once. */
struct scope {
    struct map definitions;
    const struct definition *newest;
};

struct parser {
    struct arena *arena; /* for the result */
    struct arena scratch;
    bool out_of_memory;
    bool muted;           /* the XML is broken, so any other problem may be a mere consequence */
    size_t names_offered; /* as suggestions, whose cost would otherwise be quadratic */

    ARRAY(struct manifest_problem) problems;
    size_t error_count, warning_count;

    struct scope strings;
    ARRAY(struct manifest_message) messages;
    struct map message_symbols;
    struct scope provider_names, provider_guids, provider_symbols;
};

enum name_kind {
    KIND_LEVEL,
    KIND_TASK,
    KIND_OPCODE,
    KIND_KEYWORD,
    KIND_FILTER,
    KIND_CHANNEL,
    KIND_MAP,
    KIND_TEMPLATE,
    KIND_TASK_OPCODE, /* the opcodes of all tasks, each with the first task that has it */
    KIND_SYMBOL,
    KIND_VALUE, /* numbers in use, as text such as "task value 3" */
    KIND_COUNT
};

/* The provider being read. */
struct provider_parser {
    struct parser *parser;
    struct schema_provider *provider;
    const xmlNode *node;
    uint32_t index; /* among the manifest's providers */
    struct scope scopes[KIND_COUNT];
    struct scope *task_opcodes; /* one for each of the provider's tasks */
    bool has_traits;
    uint32_t provider_messages, value_map_messages, bit_map_messages;
};

/* The high byte of a message's id, to which the provider's index is added. */
enum message_class {
    MESSAGE_KEYWORD = 0x10,
    MESSAGE_OPCODE = 0x30,
    MESSAGE_LEVEL = 0x50,
    MESSAGE_TASK = 0x70,
    MESSAGE_PROVIDER = 0x90,
    MESSAGE_EVENT = 0xb0,
    MESSAGE_VALUE_MAP = 0xd0,
    MESSAGE_BIT_MAP = 0xf0,
};

/* problems.c */

void report_error_at(struct parser *parser, uint32_t line, const char *format, ...) PRINTF(3, 4);
void report_warning_at(struct parser *parser, uint32_t line, const char *format, ...) PRINTF(3, 4);
/* Sorts the problems into the result. */
void problems_finish(struct parser *parser, struct manifest *out);
/* ` (did you mean "NAME"?)`, or "". */
const char *did_you_mean(struct parser *parser, const struct suggestion *suggestion);
/* `event "Flush"`: the element as a problem names it. */
const char *describe(struct parser *parser, const xmlNode *node);

/* parser.c */

/* NULL only when memory runs out. */
void *parser_alloc(struct parser *parser, size_t count, size_t item_size);
#define PARSER_NEW(parser, type, count) ((type *)parser_alloc(parser, count, sizeof(type)))
/* These give "" when memory runs out; parser_keep passes NULL through. */
const char *parser_keep(struct parser *parser, const char *text);
const char *scratch_printf(struct parser *parser, const char *format, ...) PRINTF(2, 3);
/* The text as a C identifier, with every other character turned to an underscore. */
const char *parser_identifier(struct parser *parser, const char *text);

void scope_deinit(struct scope *scope);
/* `name` must outlive the scope. Returns the earlier definition, which stays, if there is one. */
const struct definition *scope_add(struct parser *parser, struct scope *scope, const char *name,
                                   uint32_t line, const void *item);
/* The same, reporting an earlier definition as an error: `WHAT "name" is already defined`. */
void scope_define(struct parser *parser, struct scope *scope, const char *what, const char *name,
                  uint32_t line, const void *item);
const void *scope_find(const struct scope *scope, const char *name);
void scope_suggest(struct parser *parser, const struct scope *scope, struct suggestion *suggestion);

/* document.c */

/* NULL if nothing of it can be read. */
xmlDoc *document_parse(struct parser *parser, struct bytes file);
/* The line on which the element's tag opens, and on which one of its attributes stands. */
uint32_t node_line(const xmlNode *node);
uint32_t attribute_line(const xmlNode *node, const char *name);

/* repair.c */

/* Appends the XML with its attribute values escaped. It grows if anything was changed. */
void repair_values(const char *text, struct buffer *out);
/* Whether a quote that is followed by `after` closes its value. */
bool repair_ends_value(const char *after);

/* grammar.c */

/* Reports unknown and missing elements and attributes. False if this is no manifest at all. */
bool grammar_check(struct parser *parser, const xmlNode *root);

/* nodes.c */

bool node_is(const xmlNode *node, const char *name);
/* The first element from `node` on that has the name, or any name if that is NULL. */
const xmlNode *node_from(const xmlNode *node, const char *name);
const xmlNode *node_child(const xmlNode *parent, const char *name);
#define FOR_EACH_CHILD(child, parent, name)                          \
    for (const xmlNode *(child) = node_child(parent, name); (child); \
         (child) = node_from((child)->next, name))
/* Every element in each of the parent's lists, as with <task> in <tasks>. */
#define FOR_EACH_ITEM(item, parent, list, name) \
    FOR_EACH_CHILD(list_, parent, list)         \
        FOR_EACH_CHILD(item, list_, name)
size_t count_items(const xmlNode *parent, const char *list, const char *name);

/*
 * An attribute's value, or the text of a setting such as <maxSize> when `name` is NULL. These
 * report a bad value, and treat it as absent. Text lasts only as long as the parser.
 */
const char *attribute_raw(const xmlNode *node, const char *name);
/* Trimmed and of a sane length; NULL if it is empty. */
const char *attribute_text(struct parser *parser, const xmlNode *node, const char *name);
/* With the prefixes win: and xs: for the standard namespaces, whatever the file calls them. */
const char *qualified_name(struct parser *parser, const xmlNode *node, const char *text);
bool attribute_number(struct parser *parser, const xmlNode *node, const char *name, uint64_t most,
                      uint64_t *out);
bool attribute_flag(struct parser *parser, const xmlNode *node, const char *name);
bool attribute_guid(struct parser *parser, const xmlNode *node, const char *name,
                    struct pikes_guid *out);
/* The index of the value in `choices`, which ends in NULL; else `fallback`. */
int attribute_choice(struct parser *parser, const xmlNode *node, const char *name,
                     const char *const *choices, int fallback);

/* strings.c */

struct message {
    const char *text;
    const char *id;
    uint32_t line;
    unsigned last_insertion; /* the highest n of any %n in the text */
};

void strings_read(struct parser *parser, const xmlNode *root);
/* What the message attribute refers to, given a MSG_ constant of `id`. The text may be NULL. */
struct message message_use(struct parser *parser, const xmlNode *node, uint32_t id);
uint32_t message_id(const struct provider_parser *context, enum message_class class,
                    uint32_t number);
unsigned message_last_insertion(const char *text);

/* user_data.c */

/* NULL if the template has none. */
const char *user_data_read(struct parser *parser, const xmlNode *template, size_t field_count);

/* provider.c */

void provider_read(struct parser *parser, const xmlNode *node, uint32_t index,
                   struct schema_provider *out);
/* The element's symbol, which must be new to the scope. NULL if it has none. */
const char *symbol_define_in(struct parser *parser, struct scope *scope, const xmlNode *node);
/* The same, in the provider's scope. */
const char *symbol_define(struct provider_parser *context, const xmlNode *node);
/* The same, or else PROVIDER_INFIX_name. */
const char *symbol_define_or_make(struct provider_parser *context, const xmlNode *node,
                                  const char *infix, const char *name);
/* Reports an error if `value`, a text such as "task value 3", has been claimed before. */
void value_claim(struct provider_parser *context, const xmlNode *node, const char *attribute,
                 const char *value);
void report_undefined(struct parser *parser, const xmlNode *node, const char *attribute,
                      const char *what, const struct suggestion *suggestion);

/* The parts of a provider, in the order in which they must be read. Each has its own file. */

void channels_read(struct provider_parser *context);
void names_read(struct provider_parser *context);
void maps_read(struct provider_parser *context);
void templates_read(struct provider_parser *context);
void events_read(struct provider_parser *context);

/* What wevtutil prints of a provider. */
bool node_is_listing(const xmlNode *root);
void listing_read(struct parser *parser, const xmlNode *root, struct manifest *out);
