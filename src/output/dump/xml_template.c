/*
 * A <UserData> template comes from the trace, so it is parsed and written anew: well-formed, and
 * with no comment or CDATA section that an inserted value could end.
 */
#include "output/dump/format.h"

#include <libxml/parser.h>

static void append_template_node(struct buffer *out, const xmlNode *node);

static void append_name(struct buffer *out, const xmlNs *space, const xmlChar *name)
{
    if (space && space->prefix)
        buffer_printf(out, "%s:", (const char *)space->prefix);
    buffer_append_string(out, (const char *)name);
}

static void append_template_nodes(struct buffer *out, const xmlNode *node)
{
    for (; node; node = node->next)
        append_template_node(out, node);
}

static void append_template_node(struct buffer *out, const xmlNode *node)
{
    if (node->type == XML_TEXT_NODE && node->content)
        escape_xml(out, bytes_of_string((const char *)node->content));
    if (node->type != XML_ELEMENT_NODE)
        return;
    APPEND_LITERAL(out, "<");
    append_name(out, node->ns, node->name);
    for (const xmlNs *space = node->nsDef; space; space = space->next) {
        buffer_printf(out, " xmlns%s%s=\"", space->prefix ? ":" : "",
                      space->prefix ? (const char *)space->prefix : "");
        /* As a reference, a percent sign starts no insertion. */
        for (const xmlChar *at = space->href; at && *at; at++) {
            if (*at == '%')
                APPEND_LITERAL(out, "&#37;");
            else
                escape_xml(out, bytes_of(at, 1));
        }
        APPEND_LITERAL(out, "\"");
    }
    for (const xmlAttr *attribute = node->properties; attribute; attribute = attribute->next) {
        APPEND_LITERAL(out, " ");
        append_name(out, attribute->ns, attribute->name);
        APPEND_LITERAL(out, "=\"");
        append_template_nodes(out, attribute->children);
        APPEND_LITERAL(out, "\"");
    }
    APPEND_LITERAL(out, ">");
    append_template_nodes(out, node->children);
    APPEND_LITERAL(out, "</");
    append_name(out, node->ns, node->name);
    APPEND_LITERAL(out, ">");
}

pk_error *xml_prepare_user_data(struct printer *printer, const char *text, struct layout *layout)
{
    xmlParserCtxt *parser = xmlNewParserCtxt();
    TRY_ALLOC(parser);
    xmlDoc *document = NULL;
    if (!strstr(text, "<!DOCTYPE"))
        document = xmlCtxtReadDoc(parser, (const xmlChar *)text, NULL, "UTF-8",
                                  XML_PARSE_NONET | XML_PARSE_NOCDATA | XML_PARSE_NOBLANKS |
                                      XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
    if (document && parser->nsWellFormed)
        append_template_nodes(&printer->scratch, document->children);
    xmlFreeDoc(document);
    xmlFreeParserCtxt(parser);

    struct bytes clean;
    TRY(printer_keep(printer, &clean));
    if (clean.size)
        TRY_ALLOC(layout->user_data = message_parse((const char *)clean.data,
                                                    MESSAGE_INSERTIONS_ONLY, &printer->arena));
    return NULL;
}
