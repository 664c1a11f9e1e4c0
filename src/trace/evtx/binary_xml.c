/* Follows the tokens, and fills each template in with its record's values. */
#include "trace/evtx/binary_xml.h"

#include "trace/evtx/usual_header.h"

enum token {
    TOKEN_END = 0,
    TOKEN_ELEMENT = 1,
    TOKEN_CONTENT = 2,
    TOKEN_EMPTY_ELEMENT = 3,
    TOKEN_END_ELEMENT = 4,
    TOKEN_TEXT = 5,
    TOKEN_ATTRIBUTE = 6,
    TOKEN_CDATA = 7,
    TOKEN_CHARACTER = 8,
    TOKEN_ENTITY = 9,
    TOKEN_INSTRUCTION = 10,
    TOKEN_INSTRUCTION_DATA = 11,
    TOKEN_TEMPLATE = 12,
    TOKEN_SUBSTITUTION = 13,
    TOKEN_OPTIONAL_SUBSTITUTION = 14,
    TOKEN_FRAGMENT = 15,
    TOKEN_HAS_MORE = 0x40, /* a flag; on an element, it means attributes */
};

/* A template may use a value any number of times, so a small record could grow without end. */
enum {
    MOST_DEPTH = 64,
    MOST_STEPS = 32768,
    MOST_BYTES = 1 << 20
};

struct expansion {
    struct document *document;
    struct template_lender *lender;
    struct cursor chunk; /* the record's */
    size_t steps;
    size_t bytes;
    unsigned depth;
};

/* A run of tokens. `in` ends where they do, but starts where their chunk does. */
struct tokens {
    struct cursor in;
    const uint8_t *chunk_end;
    bool is_template;
    size_t first_argument;
    size_t argument_count;
};

void document_deinit(struct document *document)
{
    ARRAY_DEINIT(&document->nodes);
    ARRAY_DEINIT(&document->defined);
    ARRAY_DEINIT(&document->arguments);
}

static inline pk_error *add_node(struct expansion *expansion, const struct cursor *in,
                                 struct node node)
{
    if (UNLIKELY((expansion->bytes += node.bytes.size) > MOST_BYTES))
        return cursor_error(in, "a record expands to over %d MB", MOST_BYTES >> 20);
    node.size = 1;
    TRY_ALLOC(ARRAY_PUSH(&expansion->document->nodes, node));
    return NULL;
}

static inline pk_error *add_text(struct expansion *expansion, const struct cursor *in,
                                 struct bytes text)
{
    return add_node(expansion, in, (struct node){text, .kind = NODE_VALUE, .type = IN_WIDE_STRING});
}

static void end_node(struct document *document, size_t index)
{
    document->nodes.items[index].size = (uint32_t)(document->nodes.count - index);
}

static inline pk_error *take_text(struct cursor *in, struct bytes *out)
{
    uint16_t length;
    TRY(CURSOR_READ(in, &length));
    return cursor_take(in, 2U * length, out);
}

static inline pk_error *take_name(struct tokens *tokens, struct bytes *out)
{
    enum {
        LINK_AND_HASH = 6
    };
    uint32_t offset;
    uint16_t terminator;
    TRY(CURSOR_READ(&tokens->in, &offset));
    struct cursor earlier = tokens->in, *in = &tokens->in;
    if (offset != in->at - in->start) {
        earlier.at = earlier.start;
        earlier.end = tokens->chunk_end;
        TRY(cursor_skip(in = &earlier, offset));
    }
    TRY(cursor_skip(in, LINK_AND_HASH));
    TRY(take_text(in, out));
    TRY(CURSOR_READ(in, &terminator));
    return !out->size || terminator ? cursor_error(in, "a name is damaged") : NULL;
}

static pk_error *add_entity(struct expansion *expansion, struct tokens *tokens)
{
    static const struct {
        const char *name;
        uint16_t character;
    } entities[] = {{"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}};
    struct node name = {0};
    TRY(take_name(tokens, &name.bytes));
    for (size_t i = 0; i < COUNT_OF(entities); i++) {
        if (node_is_named(&name, entities[i].name))
            return add_text(expansion, &tokens->in, bytes_of(&entities[i].character, 2));
    }
    return cursor_error(&tokens->in, "an entity is not one of XML's");
}

static pk_error *read_content(struct expansion *expansion, struct tokens *tokens, enum token last);

static pk_error *read_fragment(struct expansion *expansion, struct bytes xml)
{
    struct tokens tokens = {expansion->chunk, expansion->chunk.end};
    tokens.in.at = xml.data;
    tokens.in.end = xml.data + xml.size;
    return read_content(expansion, &tokens, TOKEN_END);
}

static inline pk_error *substitute(struct expansion *expansion, struct tokens *tokens,
                                   bool is_optional, bool allows_xml)
{
    uint16_t index = 0;
    TRY(CURSOR_READ(&tokens->in, &index));
    TRY(cursor_skip(&tokens->in, 1)); /* a type, which the value's own replaces */
    if (!tokens->is_template)
        return cursor_error(&tokens->in, "a substitution is outside any template");
    struct node value = {WIDE_NAME(""), .kind = NODE_VALUE};
    if (index < tokens->argument_count)
        value = expansion->document->arguments.items[tokens->first_argument + index];
    if (value.type == STORED_XML && value.bytes.size && allows_xml)
        return read_fragment(expansion, value.bytes);
    value.slot = index + 1;
    value.is_optional = is_optional;
    return add_node(expansion, &tokens->in, value);
}

/* Sets *is_value to false, and reads nothing, for a token of any other kind. */
static inline pk_error *read_value(struct expansion *expansion, struct tokens *tokens,
                                   enum token token, bool allows_xml, bool *is_value)
{
    struct cursor *in = &tokens->in;
    struct bytes text;
    *is_value = true;
    switch (token) {
    case TOKEN_SUBSTITUTION:
    case TOKEN_OPTIONAL_SUBSTITUTION:
        return substitute(expansion, tokens, token == TOKEN_OPTIONAL_SUBSTITUTION, allows_xml);
    case TOKEN_TEXT:
    case TOKEN_CDATA:
        TRY(cursor_skip(in, token == TOKEN_TEXT)); /* its type, which is always a wide string */
        TRY(take_text(in, &text));
        return add_text(expansion, in, text);
    case TOKEN_CHARACTER:
        TRY(cursor_take(in, 2, &text));
        return add_text(expansion, in, text);
    case TOKEN_ENTITY:
        return add_entity(expansion, tokens);
    default:
        *is_value = false;
        return NULL;
    }
}

static inline pk_error *take_token(struct expansion *expansion, struct cursor *in, enum token *out)
{
    uint8_t byte;
    if (UNLIKELY(++expansion->steps > MOST_STEPS))
        return cursor_error(in, "a record has over %d parts", MOST_STEPS);
    TRY(CURSOR_READ(in, &byte));
    *out = byte & ~TOKEN_HAS_MORE;
    return NULL;
}

static pk_error *misplaced(const struct cursor *in)
{
    return cursor_error(in, "the XML has the token 0x%02x out of place", in->at[-1]);
}

/* The element's own token has just been taken. */
static pk_error *read_element(struct expansion *expansion, struct tokens *tokens)
{
    struct document *document = expansion->document;
    struct cursor *in = &tokens->in;
    bool has_attributes = in->at[-1] & TOKEN_HAS_MORE;
    /* In a template it names a value that it depends on. Some writers put "none" elsewhere too. */
    bool has_dependency =
        tokens->is_template || (cursor_left(in) >= 2 && load_u16(in->at) == UINT16_MAX);
    struct bytes name;
    size_t element = document->nodes.count;
    TRY(cursor_skip(in, has_dependency ? 6 : 4));
    TRY(take_name(tokens, &name));
    TRY(add_node(expansion, in, (struct node){name, .kind = NODE_ELEMENT}));
    TRY(cursor_skip(in, has_attributes ? 4 : 0));
    enum token token;
    TRY(take_token(expansion, in, &token));
    while (token == TOKEN_ATTRIBUTE) {
        size_t attribute = document->nodes.count;
        TRY(take_name(tokens, &name));
        TRY(add_node(expansion, in, (struct node){name, .kind = NODE_ATTRIBUTE}));
        for (bool is_value = true; is_value;) {
            TRY(take_token(expansion, in, &token));
            TRY(read_value(expansion, tokens, token, false, &is_value));
        }
        end_node(document, attribute);
    }
    if (token == TOKEN_CONTENT)
        TRY(read_content(expansion, tokens, TOKEN_END_ELEMENT));
    else if (token != TOKEN_EMPTY_ELEMENT)
        return misplaced(in);
    end_node(document, element);
    return NULL;
}

/* A definition has a link to the next, a GUID that starts with its id, and its tokens' size. */
static pk_error *take_definition(struct cursor *in, uint32_t *id, struct bytes *body)
{
    struct bytes head;
    TRY(cursor_take(in, 24, &head));
    *id = load_u32(head.data + 4);
    return cursor_take(in, load_u32(head.data + 20), body);
}

static pk_error *open_template(struct expansion *expansion, struct template_place place,
                               struct tokens *out)
{
    struct cursor in = expansion->chunk;
    if (expansion->lender)
        TRY(expansion->lender->lend(expansion->lender, &in, &place));
    uint32_t id;
    struct bytes body;
    TRY(cursor_skip(&in, place.offset));
    out->in = in;
    out->chunk_end = in.end;
    TRY(take_definition(&in, &id, &body));
    if (id != place.id || !body.size)
        return cursor_error(&out->in, "a template is damaged");
    out->in.at = body.data;
    out->in.end = in.at;
    return NULL;
}

/* Each as a <Data> with no name. Nested XML that is alone brings a section of its own. */
static pk_error *add_bare_values(struct expansion *expansion, size_t first, size_t end)
{
    struct document *document = expansion->document;
    const struct cursor *in = &expansion->chunk;
    size_t section = document->nodes.count;
    TRY(add_node(expansion, in, (struct node){WIDE_NAME("EventData"), .kind = NODE_ELEMENT}));
    for (size_t i = first; i < end; i++) {
        struct node value = document->arguments.items[i];
        if (value.type == STORED_XML && value.bytes.size && end == i + 1 &&
            document->nodes.count == section + 1) {
            document->nodes.count = section;
            return read_fragment(expansion, value.bytes);
        }
        if (value.type == IN_NULL)
            continue;
        size_t data = document->nodes.count;
        TRY(add_node(expansion, in, (struct node){WIDE_NAME("Data"), .kind = NODE_ELEMENT}));
        TRY(add_node(expansion, in, value));
        end_node(document, data);
    }
    end_node(document, section);
    return NULL;
}

static pk_error *fill_template(struct expansion *expansion, struct template_place place,
                               struct tokens *template)
{
    struct document *document = expansion->document;
    size_t start = document->nodes.count, first = template->first_argument,
           count = template->argument_count;
    unsigned depth = expansion->depth;
    pk_error *error = open_template(expansion, place, template);
    if (!error)
        error = read_content(expansion, template, TOKEN_END);
    if (!error || error->kind == ERROR_KIND_NO_MEMORY || error->errnum || !expansion->lender ||
        !expansion->lender->allows_bare_values || expansion->steps > MOST_STEPS ||
        (!start && (!count || !has_usual_header(document->arguments.items + first, count))))
        return error;
    error_destroy(error);
    document->nodes.count = start;
    expansion->depth = depth;
    if (start)
        return add_bare_values(expansion, first, first + count);
    TRY(add_node(expansion, &expansion->chunk,
                 (struct node){WIDE_NAME("Event"), .kind = NODE_ELEMENT}));
    TRY(add_usual_header(document, document->arguments.items + first));
    TRY(add_bare_values(expansion, first + USUAL_HEADER_VALUES, first + count));
    end_node(document, 0);
    return NULL;
}

static pk_error *read_instance(struct expansion *expansion, struct cursor *in)
{
    struct document *document = expansion->document;
    struct template_place place;
    TRY(cursor_skip(in, 1));
    TRY(CURSOR_READ(in, &place));
    if (place.offset == in->at - in->start) {
        TRY(take_definition(in, &(uint32_t){0}, &(struct bytes){0}));
        TRY_ALLOC(ARRAY_PUSH(&document->defined, place));
    }
    struct tokens template = {.is_template = true};
    uint32_t count;
    struct bytes sizes_and_types;
    TRY(CURSOR_READ(in, &count));
    TRY(cursor_take(in, UINT64_C(4) * count, &sizes_and_types));
    expansion->steps += count;
    template.first_argument = document->arguments.count;
    template.argument_count = count;
    TRY_ALLOC(ARRAY_RESERVE(&document->arguments, document->arguments.count + count));
    for (const uint8_t *at = sizes_and_types.data; count--; at += 4) {
        struct node *value = &document->arguments.items[document->arguments.count++];
        *value = (struct node){.kind = NODE_VALUE, .type = at[2]};
        TRY(cursor_take(in, load_u16(at), &value->bytes));
        if (value->type == IN_NULL)
            value->bytes.size = 0;
    }
    return fill_template(expansion, place, &template);
}

static pk_error *read_markup(struct expansion *expansion, struct tokens *tokens, enum token token)
{
    struct bytes ignored;
    switch (token) {
    case TOKEN_ELEMENT:
        return read_element(expansion, tokens);
    case TOKEN_FRAGMENT:
        return cursor_skip(&tokens->in, 3);
    case TOKEN_TEMPLATE:
        return tokens->is_template ? misplaced(&tokens->in) : read_instance(expansion, &tokens->in);
    case TOKEN_INSTRUCTION:
        return take_name(tokens, &ignored);
    case TOKEN_INSTRUCTION_DATA:
        return take_text(&tokens->in, &ignored);
    default:
        return misplaced(&tokens->in);
    }
}

static pk_error *read_content(struct expansion *expansion, struct tokens *tokens, enum token last)
{
    if (++expansion->depth > MOST_DEPTH)
        return cursor_error(&tokens->in, "the XML is over %d levels deep", MOST_DEPTH);
    for (bool has_ended = false; !has_ended;) {
        enum token token;
        bool is_value;
        TRY(take_token(expansion, &tokens->in, &token));
        if (token == last)
            break;
        TRY(read_value(expansion, tokens, token, true, &is_value));
        if (!is_value)
            TRY(read_markup(expansion, tokens, token));
        /* A fragment has one root. What follows that is padding, and need not be zeros. */
        has_ended = last == TOKEN_END && (token == TOKEN_ELEMENT || token == TOKEN_TEMPLATE);
    }
    expansion->depth--;
    return NULL;
}

pk_error *document_read(struct document *document, struct cursor chunk, struct bytes xml,
                        struct template_lender *lender)
{
    document->nodes.count = document->defined.count = document->arguments.count = 0;
    struct expansion expansion = {.document = document, .lender = lender, .chunk = chunk};
    TRY(read_fragment(&expansion, xml));
    const struct node *root = document->nodes.items;
    if (document->nodes.count && root->kind == NODE_ELEMENT && node_child(root, "System"))
        return NULL;
    chunk.at = xml.data;
    return cursor_error(&chunk, "a record has no <System>");
}
