/*
 * Parses XML with libxml2. Its own line numbers stop at 65535 and name the end of a tag, so each
 * element and attribute gets its line in `_private`.
 */
#include "schema/manifest/parser.h"

#include "base/text_file.h"
#include "base/utf8.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <libxml/parserInternals.h>

#if LIBXML_VERSION >= 21200
typedef const xmlError xml_error;
#else
typedef xmlError xml_error;
#endif

enum {
    MOST_XML_ERRORS = 100, /* to recover from */
    MOST_ATTRIBUTES = 256, /* libxml2 takes quadratic time over those of one element */
};

struct reading {
    struct parser *parser;
    xmlParserCtxt *xml;
    uint32_t skipped_lines; /* blank ones, which XML does not allow before its declaration */
    unsigned error_count;
};

uint32_t node_line(const xmlNode *node)
{
    return (uint32_t)(uintptr_t)node->_private;
}

uint32_t attribute_line(const xmlNode *node, const char *name)
{
    for (const xmlAttr *attribute = node->properties; name && attribute;
         attribute = attribute->next) {
        if (!attribute->ns && attribute->_private &&
            strcmp((const char *)attribute->name, name) == 0)
            return (uint32_t)(uintptr_t)attribute->_private;
    }
    return node_line(node);
}

/* `at` is at the start of a word in the element's tag. */
static void mark_attribute(xmlNode *node, const xmlChar *at, uintptr_t line)
{
    size_t length = strcspn((const char *)at, "= \t\n>");
    for (xmlAttr *attribute = node->properties; attribute; attribute = attribute->next) {
        if (!attribute->ns && xmlStrncmp(attribute->name, at, length) == 0 &&
            !attribute->name[length])
            attribute->_private = (void *)line;
    }
}

/* The input stands at the end of the tag, and the only "<" in a tag is its first character. */
static void mark_lines(const struct reading *reading, xmlNode *node)
{
    const xmlParserInput *input = reading->xml->input;
    const xmlChar *at = input->cur;
    uintptr_t line = reading->skipped_lines + (uint32_t)input->line;
    while (at > input->base && *--at != '<')
        line -= *at == '\n';
    node->_private = (void *)line;
    for (xmlChar quote = 0; at < input->cur; at++) {
        line += *at == '\n';
        if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = quote ? 0 : *at;
        else if (!quote && IS_BLANK_CH(at[0]) && !IS_BLANK_CH(at[1]))
            mark_attribute(node, at + 1, line);
    }
}

static void start_element(void *context, const xmlChar *name, const xmlChar *prefix,
                          const xmlChar *uri, int namespace_count, const xmlChar **namespaces,
                          int attribute_count, int default_count, const xmlChar **attributes)
{
    xmlParserCtxt *xml = context;
    const struct reading *reading = xml->_private;
    const xmlNode *parent = xml->node;
    xmlSAX2StartElementNs(context, name, prefix, uri, namespace_count, namespaces, attribute_count,
                          default_count, attributes);
    if (xml->node && xml->node != parent)
        mark_lines(reading, xml->node);
}

static void refuse_doctype(void *context, const xmlChar *name __attribute__((unused)),
                           const xmlChar *public_id __attribute__((unused)),
                           const xmlChar *system_id __attribute__((unused)))
{
    xmlParserCtxt *xml = context;
    const struct reading *reading = xml->_private;
    if (*xml->input->cur != '[')
        return;
    report_error_at(reading->parser, reading->skipped_lines + (uint32_t)xml->input->line,
                    "a manifest cannot declare entities or anything else in a DOCTYPE");
    reading->parser->muted = true;
    xmlStopParser(xml);
}

/*
 * Before 2.12, libxml2 goes on for any number of errors, some of which cost as much as the file is
 * long, and xmlStopParser frees input that the code which raised the error still reads.
 */
static void give_up(xmlParserCtxt *xml)
{
#if LIBXML_VERSION >= 21200
    (void)xml;
#else
    xml->instate = XML_PARSER_EOF;
    xml->disableSAX = 1;
#endif
}

static void note_error(void *context, xml_error *error)
{
    struct reading *reading = context;
    struct parser *parser = reading->parser;
    parser->out_of_memory |= error->code == XML_ERR_NO_MEMORY;
    if (error->level == XML_ERR_WARNING || error->code == XML_WAR_NS_URI)
        return;
    const char *text = error->message ? error->message : "unknown cause";
    int length = (int)strcspn(text, "\n");
    /* For a character that XML forbids, it gives a number; for bad UTF-8, it quotes the bytes. */
    if (error->code == XML_ERR_INVALID_CHAR && error->str1) {
        text = "the text is not UTF-8; save the file as UTF-8, or declare its encoding";
        length = (int)strlen(text);
    }
    int line = error->line || !reading->xml->input ? error->line : reading->xml->input->line;
    report_error_at(parser, reading->skipped_lines + (uint32_t)line, "bad XML: %.*s", length, text);
    if (error->domain != XML_FROM_NAMESPACE) {
        parser->muted = true;
        if (++reading->error_count > MOST_XML_ERRORS)
            give_up(reading->xml);
    }
}

static void ignore_message(void *context __attribute__((unused)),
                           const char *format __attribute__((unused)), ...)
{
}

/* Some errors pass by the parser's context, so the thread's handlers are replaced meanwhile. */
static xmlDoc *read_quietly(struct reading *reading, const char *text, size_t size, int options)
{
    xmlStructuredErrorFunc structured = xmlStructuredError;
    xmlGenericErrorFunc generic = xmlGenericError;
    void *structured_context = xmlStructuredErrorContext, *generic_context = xmlGenericErrorContext;
    xmlSetStructuredErrorFunc(reading, note_error);
    xmlSetGenericErrorFunc(NULL, ignore_message);
    xmlDoc *document = xmlCtxtReadMemory(reading->xml, text, (int)size, NULL, NULL, options);
    xmlSetStructuredErrorFunc(structured_context, structured);
    xmlSetGenericErrorFunc(generic_context, generic);
    return document;
}

/* Every attribute has an = and a quote, and none has a "<". */
static bool check_attribute_counts(struct parser *parser, struct bytes text)
{
    uint32_t line = 1, count = 0;
    bool after_equals = false;
    for (const uint8_t *at = text.data; at < text.data + text.size; at++) {
        line += *at == '\n';
        if (*at == '<')
            count = 0;
        if (after_equals && (*at == '"' || *at == '\'') && ++count > MOST_ATTRIBUTES) {
            report_error_at(parser, line, "an element has over %d attributes", MOST_ATTRIBUTES);
            return false;
        }
        after_equals = *at == '=' || (after_equals && IS_BLANK_CH(*at));
    }
    return true;
}

static xmlDoc *read_text(struct reading *reading, const char *text, size_t size, bool is_utf8)
{
    xmlInitParser();
    reading->error_count = 0;
    reading->xml = xmlNewParserCtxt();
    if (!reading->xml) {
        reading->parser->out_of_memory = true;
        return NULL;
    }
    reading->xml->_private = reading;
    reading->xml->sax->startElementNs = start_element;
    reading->xml->sax->internalSubset = refuse_doctype;
    reading->xml->sax->externalSubset = NULL;
    int options = XML_PARSE_NONET | XML_PARSE_RECOVER | XML_PARSE_NOBLANKS | XML_PARSE_NOCDATA |
                  (is_utf8 ? XML_PARSE_IGNORE_ENC : 0);
    xmlDoc *document = read_quietly(reading, text, size, options);
    xmlFreeParserCtxt(reading->xml);
    return document;
}

/* libxml2's own recovery loses what follows an unescaped value. The fault has been reported. */
static xmlDoc *read_repaired(struct reading *reading, const char *text, size_t size, bool is_utf8,
                             xmlDoc *damaged)
{
    AUTO_BUFFER struct buffer repaired = {0};
    repair_values(text, &repaired);
    const char *start = buffer_string(&repaired);
    reading->parser->out_of_memory |= repaired.failed;
    if (repaired.failed || repaired.size <= size ||
        !check_attribute_counts(reading->parser, buffer_bytes(&repaired)))
        return damaged;
    xmlFreeDoc(damaged);
    return read_text(reading, start, repaired.size, is_utf8);
}

const char *manifest_wide_encoding(struct bytes file)
{
    static const char *const names[] = {[XML_CHAR_ENCODING_UTF16LE] = "UTF-16LE",
                                        [XML_CHAR_ENCODING_UTF16BE] = "UTF-16BE",
                                        [XML_CHAR_ENCODING_UCS4LE] = "UTF-32LE",
                                        [XML_CHAR_ENCODING_UCS4BE] = "UTF-32BE"};
    size_t found = (size_t)xmlDetectCharEncoding(file.data, (int)MIN(file.size, 4));
    return text_marked_encoding(file) ?: found < COUNT_OF(names) ? names[found] : NULL;
}

xmlDoc *document_parse(struct parser *parser, struct bytes file)
{
    AUTO_BUFFER struct buffer text = {0};
    uint32_t line;
    pk_error *error = text_decode(file, manifest_wide_encoding(file), &text, &line);
    if (!error && text.size >= 2 && memchr(text.data, 0, 2)) {
        error = error_new("%s", NUL_IN_TEXT);
        line = 1;
    }
    if (error) {
        parser->out_of_memory |= error->kind == ERROR_KIND_NO_MEMORY;
        report_error_at(parser, line, "%s", error->message);
        error_destroy(error);
        return NULL;
    }
    /* Editors rarely update the declaration, so it counts only for what is not Unicode. */
    bool is_utf8 = utf8_is_valid(buffer_bytes(&text));
    const char *start = buffer_string(&text);
    parser->out_of_memory |= text.failed;
    if (text.failed || !check_attribute_counts(parser, buffer_bytes(&text)))
        return NULL;
    struct reading reading = {.parser = parser};
    size_t size = text.size;
    for (; size && IS_BLANK_CH(*start); start++, size--)
        reading.skipped_lines += *start == '\n';
    if (*start != '<') {
        report_error_at(parser, 1,
                        size ? "this is not a manifest: it does not start as XML"
                             : "the file is empty");
        return NULL;
    }

    xmlDoc *document = read_text(&reading, start, size, is_utf8);
    if (reading.error_count)
        document = read_repaired(&reading, start, size, is_utf8, document);
    if (!xmlDocGetRootElement(document))
        report_error_at(parser, 1, "this is not a manifest: it has no XML elements");
    return document;
}
