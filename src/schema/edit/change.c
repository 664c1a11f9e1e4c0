/* Turns changes of elements and attributes into splices of text. */
#include "schema/edit/change.h"

#include "base/cleanup.h"
#include "base/utf8.h"

void change_deinit(struct change *change)
{
    ARRAY_DEINIT(&change->splices);
    map_deinit(&change->new_strings);
    arena_deinit(&change->arena);
}

static int compare_splices(const void *a, const void *b)
{
    const struct splice *left = a, *right = b;
    return left->start != right->start ? COMPARE(left->start, right->start)
           : left->end != right->end   ? COMPARE(left->end, right->end)
                                       : COMPARE(left->order, right->order);
}

pk_error *change_apply(struct change *change, struct buffer *out)
{
    TRY_ALLOC(!change->failed);
    ARRAY_SORT(&change->splices, compare_splices);
    size_t done = 0;
    for (size_t i = 0; i < change->splices.count; i++) {
        const struct splice *splice = &change->splices.items[i];
        if (splice->start < done)
            return error_new("this change overlaps itself; make it in a text editor");
        buffer_append(out, change->outline->text + done, splice->start - done);
        buffer_append_string(out, splice->text);
        done = splice->end;
    }
    buffer_append(out, change->outline->text + done, change->outline->size - done);
    return buffer_check(out);
}

const char *change_printf(struct change *change, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    return change_keep(change, &text);
}

const char *change_keep(struct change *change, struct buffer *text)
{
    const char *kept = arena_strdup(&change->arena, buffer_string(text));
    change->failed |= !kept || text->failed;
    return kept && !text->failed ? kept : "";
}

static const char *escape(struct change *change, const char *value, char quote)
{
    AUTO_BUFFER struct buffer out = {0};
    const uint8_t *at = (const uint8_t *)value, *end = at + strlen(value);
    while (at < end) {
        const uint8_t *start = at;
        uint32_t character = utf8_next(&at, end);
        if (character == '&' || character == '<' || character == '>')
            buffer_printf(&out, "&%s;", character == '&' ? "amp" : character == '<' ? "lt" : "gt");
        else if (character == (uint32_t)quote)
            buffer_append_string(&out, quote == '"' ? "&quot;" : "&apos;");
        else if (character < ' ' || (character > 0x7e && !change->is_universal))
            buffer_printf(&out, "&#x%X;", character);
        else
            buffer_append(&out, start, (size_t)(at - start));
    }
    return change_keep(change, &out);
}

const char *change_escape(struct change *change, const char *value)
{
    return escape(change, value, '"');
}

void change_splice(struct change *change, size_t start, size_t end, const char *text)
{
    struct splice splice = {start, end, text, change->splices.count};
    change->failed |= !ARRAY_PUSH(&change->splices, splice);
}

static size_t skip_back(const char *text, size_t at, const char *skipped)
{
    while (at && strchr(skipped, text[at - 1]))
        at--;
    return at;
}

static const char *text_between(struct change *change, size_t start, size_t end)
{
    return change_printf(change, "%.*s", (int)(end - start), change->outline->text + start);
}

/* The line end and indent before an offset, or "" if something else is before it on its line. */
static const char *line_before(struct change *change, size_t offset)
{
    const char *text = change->outline->text;
    size_t start = skip_back(text, offset, " \t");
    if (!start || !strchr("\r\n", text[--start]))
        return "";
    start -= start && text[start] == '\n' && text[start - 1] == '\r';
    return text_between(change, start, offset);
}

void change_set(struct change *change, const struct xml_element *element, const char *name,
                const char *value)
{
    const struct xml_attribute *old = element_attribute(element, name);
    if (old) {
        if (old->is_unescaped || strcmp(old->value, value) != 0)
            change_splice(change, old->value_start, old->value_end,
                          escape(change, value, change->outline->text[old->value_end]));
        return;
    }
    change_splice(change, element->attributes_end, element->attributes_end,
                  change_printf(change, " %s=\"%s\"", name, change_escape(change, value)));
}

void change_unset(struct change *change, const struct xml_element *element, const char *name)
{
    const char *text = change->outline->text;
    const struct xml_attribute *old = element_attribute(element, name);
    if (!old)
        return;
    size_t end = old->value_end + 1, next = end + strspn(text + end, " \t");
    if (old->next && old->next->start == next)
        change_splice(change, old->start, next, "");
    else
        change_splice(change, skip_back(text, old->start, XML_BLANKS), end, "");
}

/* What the nearest element that shows it adds to its parent's indent. */
static const char *indent_step(struct change *change, const struct xml_element *element)
{
    for (element = element->first ? element->first : element; element->parent;
         element = element->parent) {
        const char *inner = line_before(change, element->start);
        const char *outer = line_before(change, element->parent->start);
        if (*outer && strlen(inner) > strlen(outer))
            return inner + strlen(outer);
    }
    return "  ";
}

static const char *lay_out(struct change *change, const struct xml_element *parent,
                           const char *line, const char *xml)
{
    const char *step = *line ? indent_step(change, parent) : "";
    AUTO_BUFFER struct buffer out = {0};
    buffer_append_string(&out, line);
    for (const char *at = xml; *at; at++) {
        if (*at == '\n' || *at == '\t')
            buffer_append_string(&out, *at == '\n' ? line : step);
        else
            buffer_append_byte(&out, (uint8_t)*at);
        if (*at == '<' ? at[1] != '/' : *at == '/' && at > xml && at[-1] == '<')
            buffer_append_string(&out, parent->prefix);
    }
    return change_keep(change, &out);
}

/* Past a comment that follows on the same line and ends it. */
static size_t end_with_comment(const char *text, const struct xml_element *element)
{
    const char *at = text + element->end + strspn(text + element->end, " \t");
    const char *end = strncmp(at, "<!--", 4) == 0 ? strstr(at + 4, "-->") : NULL;
    if (!end || !strchr("\r\n", end[3 + strspn(end + 3, " \t")]))
        return element->end;
    return (size_t)(end + 3 - text);
}

void change_insert(struct change *change, const struct xml_element *parent,
                   const struct xml_element *sibling, const char *xml)
{
    const char *text = change->outline->text;
    sibling = sibling ? sibling : parent->last;
    if (sibling) {
        size_t at = end_with_comment(text, sibling);
        const char *line = line_before(change, sibling->start);
        change_splice(change, at, at, lay_out(change, parent, line, xml));
        return;
    }
    const char *outer = line_before(change, parent->start);
    const char *line =
        *outer ? change_printf(change, "%s%s", outer, indent_step(change, parent)) : "";
    const char *content = lay_out(change, parent, line, xml);
    if (parent->is_empty_tag) {
        change_splice(
            change, parent->attributes_end, parent->end,
            change_printf(change, ">%s%s</%s%s>", content, outer, parent->prefix, parent->name));
        return;
    }
    size_t at = skip_back(text, parent->content_end, XML_BLANKS);
    bool has_own_line = *line_before(change, parent->content_end);
    change_splice(change, at, at,
                  change_printf(change, "%s%s", content, has_own_line ? "" : outer));
}

const char *change_wrap(struct change *change, const char *tag, const char *xml)
{
    AUTO_BUFFER struct buffer out = {0};
    buffer_printf(&out, "<%s>\n\t", tag);
    for (const char *at = xml; *at; at++)
        buffer_printf(&out, "%c%s", *at, *at == '\n' ? "\t" : "");
    buffer_printf(&out, "\n</%.*s>", (int)strcspn(tag, " "), tag);
    return change_keep(change, &out);
}

void change_remove(struct change *change, const struct xml_element *element)
{
    const char *after = change->outline->text + element->end;
    bool ends_line = strchr("\r\n", after[strspn(after, " \t")]);
    size_t lead = ends_line ? strlen(line_before(change, element->start)) : 0;
    change_splice(change, element->start - lead, element->end, "");
}

static size_t start_with_comment(struct change *change, const struct xml_element *element)
{
    const char *text = change->outline->text;
    size_t lead = strlen(line_before(change, element->start));
    size_t at = skip_back(text, element->start - lead, " \t");
    if (!lead || at < strlen("<!---->") || memcmp(text + at - 3, "-->", 3) != 0)
        return element->start;
    while (at > element->parent->content_start && strncmp(text + --at, "<!--", 4) != 0)
        continue;
    return text[at] == '<' && text[at + 1] == '!' && *line_before(change, at) ? at : element->start;
}

void change_swap(struct change *change, const struct xml_element *first,
                 const struct xml_element *second)
{
    const char *text = change->outline->text;
    size_t starts[] = {start_with_comment(change, first), start_with_comment(change, second)};
    size_t ends[] = {end_with_comment(text, first), end_with_comment(text, second)};
    for (size_t i = 0; i < 2; i++)
        change_splice(change, starts[i], ends[i], text_between(change, starts[!i], ends[!i]));
}
