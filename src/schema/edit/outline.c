/* Scans a manifest's text for its tags. */
#include "schema/edit/outline.h"

#include "base/text.h"
#include "base/utf8.h"
#include "schema/edit/items.h"
#include "schema/manifest/parser.h"

enum {
    MOST_DEPTH = 256,
    MOST_ATTRIBUTES = 256,
};

struct scanner {
    struct xml_outline *outline;
    const char *at;
    bool is_lenient; /* values end where the checker's repair would end them */
    struct xml_element *open, *newest;
    unsigned depth;
};

static size_t offset_of(const struct scanner *scanner)
{
    return (size_t)(scanner->at - scanner->outline->text);
}

static pk_error *scan_error(const struct scanner *scanner, const char *cause)
{
    size_t line = 1;
    for (const char *at = scanner->outline->text; at < scanner->at; at++)
        line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    return error_new("%zu: bad XML: %s", line, cause);
}

/* Moves *at past a reference such as "&amp;". 0 if there is none. */
static uint32_t take_reference(const char **at)
{
    static const char *const named[] = {"&&amp;", "<&lt;", ">&gt;", "\"&quot;", "'&apos;"};
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (starts_with(*at, named[i] + 1)) {
            *at += strlen(named[i] + 1);
            return (uint8_t)named[i][0];
        }
    }
    if ((*at)[1] != '#')
        return 0;
    char *end;
    bool is_hex = (*at)[2] == 'x';
    unsigned long number = strtoul(*at + 2 + is_hex, &end, is_hex ? 16 : 10);
    if (*end != ';' || !number || number >= UTF8_INVALID)
        return 0;
    *at = end + 1;
    return (uint32_t)number;
}

/* A reference is never shorter than its character. */
static pk_error *decode_value(struct xml_outline *outline, struct xml_attribute *attribute)
{
    const char *at = outline->text + attribute->value_start;
    const char *end = outline->text + attribute->value_end;
    uint8_t *to = ARENA_NEW(&outline->arena, uint8_t, (size_t)(end - at) + UTF8_MAX);
    TRY_ALLOC(attribute->value = (const char *)to);
    while (at < end) {
        uint32_t character = *at == '&' ? take_reference(&at) : 0;
        if (character) {
            to = utf8_store(to, character);
            continue;
        }
        uint8_t byte = (uint8_t)*at++;
        attribute->is_unescaped |= byte == '&' || byte == '<' || byte == (uint8_t)*end ||
                                   (byte < ' ' && !strchr(XML_BLANKS, byte));
        if (byte != '\r' || *at != '\n')
            *to++ = MAX(byte, ' ');
    }
    return NULL;
}

static pk_error *take_name(struct scanner *scanner, const char **out)
{
    size_t length = strcspn(scanner->at, XML_BLANKS "=/<>\"'");
    if (!length)
        return scan_error(scanner, "a tag is not finished");
    TRY_ALLOC(*out = arena_copy(&scanner->outline->arena, scanner->at, length));
    scanner->at += length;
    return NULL;
}

static bool take_mark(struct scanner *scanner, const char *mark)
{
    scanner->at += strspn(scanner->at, XML_BLANKS);
    bool is_there = starts_with(scanner->at, mark);
    scanner->at += is_there ? strlen(mark) : 0;
    return is_there;
}

static pk_error *scan_attribute(struct scanner *scanner, struct xml_attribute *attribute)
{
    attribute->start = offset_of(scanner);
    TRY(take_name(scanner, &attribute->name));
    if (!take_mark(scanner, "=") || !(take_mark(scanner, "\"") || take_mark(scanner, "'")))
        return scan_error(scanner, "an attribute needs a value in quotes");
    attribute->value_start = offset_of(scanner);
    const char *end = strchr(scanner->at, scanner->at[-1]);
    while (end && scanner->is_lenient && !repair_ends_value(end + 1))
        end = strchr(end + 1, *end);
    if (!end)
        return scan_error(scanner, "a value has no closing quote");
    attribute->value_end = (size_t)(end - scanner->outline->text);
    scanner->at = end + 1;
    return decode_value(scanner->outline, attribute);
}

static pk_error *scan_attributes(struct scanner *scanner, struct xml_element *element)
{
    struct xml_attribute **link = &element->attributes;
    for (unsigned count = 0; count <= MOST_ATTRIBUTES; count++, link = &(*link)->next) {
        element->attributes_end = offset_of(scanner);
        element->is_empty_tag = take_mark(scanner, "/>");
        if (element->is_empty_tag || take_mark(scanner, ">"))
            return NULL;
        TRY_ALLOC(*link = ARENA_NEW(&scanner->outline->arena, struct xml_attribute, 1));
        TRY(scan_attribute(scanner, *link));
    }
    return scan_error(scanner, "an element has over 256 attributes");
}

static void link_element(struct scanner *scanner, struct xml_element *element)
{
    struct xml_element *parent = element->parent = scanner->open;
    if (parent) {
        *(parent->last ? &parent->last->next : &parent->first) = element;
        parent->last = element;
    }
    *(scanner->newest ? &scanner->newest->following : &scanner->outline->root) = element;
    scanner->newest = element;
}

static pk_error *scan_start_tag(struct scanner *scanner)
{
    struct xml_outline *outline = scanner->outline;
    if (outline->root && !scanner->open)
        return scan_error(scanner, "an element follows the end of the document");
    if (scanner->depth == MOST_DEPTH)
        return scan_error(scanner, "elements are over 256 deep");
    struct xml_element *element = ARENA_NEW(&outline->arena, struct xml_element, 1);
    TRY_ALLOC(element);
    element->start = offset_of(scanner);
    scanner->at++;
    const char *name = "";
    TRY(take_name(scanner, &name));
    const char *colon = strchr(name, ':');
    element->name = colon ? colon + 1 : name;
    element->prefix = colon ? arena_copy(&outline->arena, name, (size_t)(colon + 1 - name)) : "";
    TRY_ALLOC(element->prefix);
    TRY(scan_attributes(scanner, element));
    element->content_start = element->content_end = element->end = offset_of(scanner);
    link_element(scanner, element);
    if (!element->is_empty_tag) {
        scanner->open = element;
        scanner->depth++;
    }
    element->id = outline->items.count;
    TRY_ALLOC(!item_classify(element) || ARRAY_PUSH(&outline->items, element));
    return NULL;
}

static pk_error *scan_end_tag(struct scanner *scanner)
{
    struct xml_element *element = scanner->open;
    size_t start = offset_of(scanner);
    scanner->at += strlen("</");
    if (!element || !take_mark(scanner, element->prefix) || !take_mark(scanner, element->name) ||
        !take_mark(scanner, ">"))
        return scan_error(scanner, "this tag does not close the element that is open");
    element->content_end = start;
    element->end = offset_of(scanner);
    scanner->open = element->parent;
    scanner->depth--;
    return NULL;
}

static pk_error *scan_tag(struct scanner *scanner)
{
    static const char *const skipped[][2] = {
        {"<!--", "-->"}, {"<![CDATA[", "]]>"}, {"<?", "?>"}, {"<!", ">"}};
    for (size_t i = 0; i < COUNT_OF(skipped); i++) {
        if (!take_mark(scanner, skipped[i][0]))
            continue;
        const char *end = strstr(scanner->at, skipped[i][1]);
        if (!end)
            return scan_error(scanner, "a comment or declaration has no end");
        scanner->at = end;
        return NULL;
    }
    return scanner->at[1] == '/' ? scan_end_tag(scanner) : scan_start_tag(scanner);
}

static pk_error *scan(struct xml_outline *outline, bool is_lenient)
{
    struct scanner scanner = {outline, outline->text, is_lenient};
    outline->root = NULL;
    outline->items.count = 0;
    while (*(scanner.at = strchrnul(scanner.at, '<')))
        TRY(scan_tag(&scanner));
    if (!outline->root || scanner.open)
        return scan_error(&scanner, outline->root ? "the file ends inside an element"
                                                  : "there are no elements");
    return NULL;
}

pk_error *xml_outline_init(struct xml_outline *outline, struct bytes text)
{
    *outline = (struct xml_outline){.size = text.size};
    TRY_ALLOC(outline->text = arena_copy(&outline->arena, text.data, text.size));
    pk_error *strict = scan(outline, false);
    if (!strict)
        return NULL;
    pk_error *lenient = scan(outline, true);
    if (lenient)
        return error_first(strict, lenient);
    error_destroy(strict);
    return NULL;
}

void xml_outline_deinit(struct xml_outline *outline)
{
    ARRAY_DEINIT(&outline->items);
    arena_deinit(&outline->arena);
}

const struct xml_attribute *element_attribute(const struct xml_element *element, const char *name)
{
    const struct xml_attribute *attribute = element && name ? element->attributes : NULL;
    while (attribute && strcmp(attribute->name, name) != 0)
        attribute = attribute->next;
    return attribute;
}

const char *element_value(const struct xml_element *element, const char *name)
{
    const struct xml_attribute *attribute = element_attribute(element, name);
    return attribute ? attribute->value : "";
}

const struct xml_element *element_child(const struct xml_element *parent, const char *name)
{
    const struct xml_element *child = parent ? parent->first : NULL;
    while (child && !element_is(child, name))
        child = child->next;
    return child;
}
