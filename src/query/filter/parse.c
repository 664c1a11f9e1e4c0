/* Builds a filter's tree by precedence climbing, and explains the usual slips. */
#include "query/filter/scan.h"

#include "base/guid.h"
#include "base/timestamp.h"

#include <strings.h>

struct parser {
    struct scanner in;
    const struct table_column *table_columns; /* or NULL */
    struct mention **mentions;
    unsigned nesting;
};

static const struct {
    const char *name;
    enum form form;
} columns[COLUMN_COUNT] = {
    [COLUMN_PROVIDER] = {"provider", FORM_TEXT},
    [COLUMN_PROVIDER_GUID] = {"provider_guid", FORM_GUID},
    [COLUMN_EVENT] = {"event", FORM_TEXT},
    [COLUMN_ID] = {"id", FORM_NUMBER},
    [COLUMN_VERSION] = {"version", FORM_NUMBER},
    [COLUMN_CHANNEL] = {"channel", FORM_NAMED_NUMBER},
    [COLUMN_LEVEL] = {"level", FORM_NAMED_NUMBER},
    [COLUMN_OPCODE] = {"opcode", FORM_NAMED_NUMBER},
    [COLUMN_TASK] = {"task", FORM_NAMED_NUMBER},
    [COLUMN_KEYWORDS] = {"keywords", FORM_NUMBER},
    [COLUMN_TIME] = {"time", FORM_TIME},
    [COLUMN_PID] = {"pid", FORM_NUMBER},
    [COLUMN_TID] = {"tid", FORM_NUMBER},
    [COLUMN_CPU] = {"cpu", FORM_NUMBER},
    [COLUMN_PROCESS] = {"process", FORM_TEXT},
    [COLUMN_THREAD] = {"thread", FORM_TEXT},
    [COLUMN_ACTIVITY] = {"activity_id", FORM_GUID},
    [COLUMN_RELATED_ACTIVITY] = {"related_activity_id", FORM_GUID},
    [COLUMN_MESSAGE] = {"message", FORM_TEXT},
    [COLUMN_PAYLOAD] = {"payload", FORM_HEX_BYTES},
};

/*
 * A symbol comes before any that is its start. Unlike in C, & ^ and | bind tighter than a
 * comparison, so "keywords & 4 != 0" means what it seems to.
 */
static const struct symbol {
    const char *text;
    enum operation operation;
    int precedence;
} binary_symbols[] = {
    {"||", OP_OR, 1},          {"&&", OP_AND, 2},           {"<<", OP_SHIFT_LEFT, 7},
    {">>", OP_SHIFT_RIGHT, 7}, {"==", OP_EQUAL, 3},         {"!=", OP_NOT_EQUAL, 3},
    {"<=", OP_LESS_EQUAL, 3},  {">=", OP_GREATER_EQUAL, 3}, {"<", OP_LESS, 3},
    {">", OP_GREATER, 3},      {"~", OP_MATCH, 3},          {"!~", OP_NOT_MATCH, 3},
    {"|", OP_BIT_OR, 4},       {"^", OP_BIT_XOR, 5},        {"&", OP_BIT_AND, 6},
    {"+", OP_ADD, 8},          {"-", OP_SUBTRACT, 8},       {"*", OP_MULTIPLY, 9},
    {"/", OP_DIVIDE, 9},       {"%", OP_REMAINDER, 9},
};

static const struct symbol unary_symbols[] = {
    {"!", OP_NOT}, {"-", OP_NEGATE}, {"~", OP_COMPLEMENT}};

static pk_error *add_node(struct parser *parser, struct node node, struct node **out)
{
    node.height = 1 + MAX(node.left ? node.left->height : 0, node.right ? node.right->height : 0);
    if (node.height > FILTER_MAX_HEIGHT)
        return scanner_error(&parser->in, parser->in.at, "more than %d operators in a row",
                             FILTER_MAX_HEIGHT);
    TRY_ALLOC(*out = arena_copy(parser->in.arena, &node, sizeof node));
    return NULL;
}

static pk_error *add_constant(struct parser *parser, struct operand constant, struct node **out)
{
    enum form form = constant.kind == OPERAND_TEXT ? FORM_TEXT : FORM_NUMBER;
    return add_node(parser, (struct node){.constant = constant, .form = form}, out);
}

/* Adds a column or field, whose text runs from `start` to the last token. */
static pk_error *add_mention(struct parser *parser, const char *start, struct node node,
                             struct node **out)
{
    struct arena *arena = parser->in.arena;
    TRY_ALLOC(node.mention = ARENA_NEW(arena, struct mention, 1));
    TRY_ALLOC(node.mention->source =
                  arena_copy(arena, start, (size_t)(parser->in.token_end - start)));
    node.mention->is_field = node.operation == OP_FIELD || node.operation == OP_LABEL;
    node.mention->is_stack = node.operation == OP_STACK;
    node.mention->next = *parser->mentions;
    *parser->mentions = node.mention;
    return add_node(parser, node, out);
}

static pk_error *expected(const struct scanner *in, const char *what)
{
    static const char *const slips[][2] = {{"=~", "~"}, {"=", "=="}, {"and ", "&&"}, {"or ", "||"}};
    if (!*in->at)
        return scanner_error(in, in->at, "expected %s, but the expression ends", what);
    for (size_t i = 0; i < COUNT_OF(slips); i++) {
        if (strncasecmp(in->at, slips[i][0], strlen(slips[i][0])) == 0)
            return error_with_suggestion(
                scanner_error(in, in->at, "expected %s before \"%.20s\" (did you mean \"%s\"?)",
                              what, in->at, slips[i][1]));
    }
    return scanner_error(in, in->at, "expected %s before \"%.20s\"", what, in->at);
}

static pk_error *parse_step(struct scanner *in, bool is_first, struct step *step)
{
    if (scanner_take(in, ".")) {
        TRY(scanner_word(in, &step->name));
        return step->name ? NULL : expected(in, "a field's name");
    }
    struct operand key;
    scanner_take(in, "[");
    const char *start = in->at;
    TRY(scanner_literal(in, &key));
    if (key.kind == OPERAND_TEXT)
        step->name = (const char *)key.text.data;
    else if (key.kind == OPERAND_INTEGER && !is_first)
        step->index = (size_t)key.integer;
    else
        return scanner_error(in, start, "expected a name in quotes%s",
                             is_first ? "" : " or an index");
    return scanner_take(in, "]") ? NULL : expected(in, "\"]\"");
}

static pk_error *parse_field(struct parser *parser, const char *start, enum operation operation,
                             struct node **out)
{
    struct scanner *in = &parser->in;
    struct step steps[2 * (SCHEMA_MAX_DEPTH + 1)] = {0};
    size_t count = 0;
    for (; scanner_sees(in, ".") || scanner_sees(in, "["); count++) {
        if (count == COUNT_OF(steps))
            return scanner_error(in, in->at, "no field lies this deep");
        TRY(parse_step(in, count == 0, &steps[count]));
    }
    if (!count)
        return expected(in, ".NAME or [\"NAME\"]");
    struct node node = {.operation = operation, .step_count = count};
    TRY_ALLOC(node.steps = arena_copy(in->arena, steps, count * sizeof *steps));
    return add_mention(parser, start, node, out);
}

static pk_error *add_cell(struct parser *parser, const char *start,
                          const struct table_column *column, struct node **out)
{
    struct node node = {.operation = column->type == CELL_STACK ? OP_STACK : OP_CELL};
    node.form = column->type == CELL_TIME   ? FORM_TIME
                : column->type >= CELL_TEXT ? FORM_TEXT
                                            : FORM_NUMBER;
    TRY(add_mention(parser, start, node, out));
    (*out)->mention->column = column;
    return NULL;
}

static pk_error *parse_name(struct parser *parser, struct node **out)
{
    const char *start = parser->in.at, *word;
    TRY(scanner_word(&parser->in, &word));
    if (!word)
        return expected(&parser->in, "a column, a number or a string");
    if (strcmp(word, "fields") == 0 || strcmp(word, "labels") == 0)
        return parse_field(parser, start, *word == 'f' ? OP_FIELD : OP_LABEL, out);
    if (strcmp(word, "true") == 0 || strcmp(word, "false") == 0)
        return add_constant(parser, operand_integer(*word == 't'), out);
    if (strcmp(word, "null") == 0)
        return add_constant(parser, (struct operand){OPERAND_MISSING}, out);

    struct suggestion nearest = {.typed = word};
    for (const struct table_column *own = parser->table_columns; own && own->name; own++) {
        if (strcmp(word, own->name) == 0)
            return add_cell(parser, start, own, out);
        suggestion_offer(&nearest, own->name);
    }
    if (strcmp(word, "stack") == 0)
        return add_mention(parser, start, (struct node){.operation = OP_STACK, .form = FORM_TEXT},
                           out);
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        struct node node = {.operation = OP_COLUMN, .form = columns[column].form, .column = column};
        if (strcmp(word, columns[column].name) == 0)
            return add_mention(parser, start, node, out);
        suggestion_offer(&nearest, columns[column].name);
    }
    suggestion_offer(&nearest, "stack");
    suggestion_offer(&nearest, "fields");
    suggestion_offer(&nearest, "labels");
    if (nearest.best)
        return error_with_suggestion(scanner_error(&parser->in, start,
                                                   "unknown column \"%s\" (did you mean \"%s\"?)",
                                                   word, nearest.best));
    return scanner_error(&parser->in, start,
                         "unknown column \"%s\" (for a field write fields.%s; text needs quotes)",
                         word, word);
}

/* A string that stands where a condition does is searched for. */
static pk_error *make_condition(struct parser *parser, struct node **node)
{
    struct operand text = (*node)->constant;
    if ((*node)->operation != OP_CONSTANT || text.kind != OPERAND_TEXT || !text.text.size)
        return NULL;
    return add_mention(parser, parser->in.token_end,
                       (struct node){.operation = OP_SEARCH, .constant = text}, node);
}

static pk_error *parse_binary(struct parser *parser, int lowest, struct node **out);
static pk_error *parse_operand(struct parser *parser, struct node **out);

static pk_error *parse_nested(struct parser *parser, struct node **out)
{
    struct scanner *in = &parser->in;
    if (scanner_take(in, "(")) {
        TRY(parse_binary(parser, 0, out));
        return scanner_take(in, ")") ? NULL : expected(in, "an operator or \")\"");
    }
    for (size_t i = 0; i < COUNT_OF(unary_symbols); i++) {
        if (!scanner_take(in, unary_symbols[i].text))
            continue;
        enum operation operation = unary_symbols[i].operation;
        TRY(parse_operand(parser, out));
        if (operation == OP_NOT)
            TRY(make_condition(parser, out));
        return add_node(parser, (struct node){.operation = operation, .left = *out}, out);
    }
    struct operand literal;
    TRY(scanner_literal(in, &literal));
    return literal.kind ? add_constant(parser, literal, out) : parse_name(parser, out);
}

static pk_error *parse_operand(struct parser *parser, struct node **out)
{
    if (parser->nesting++ > FILTER_MAX_NESTING)
        return scanner_error(&parser->in, parser->in.at, "nested more than %d deep",
                             FILTER_MAX_NESTING);
    TRY(parse_nested(parser, out));
    parser->nesting--;
    return NULL;
}

/* Refuses a string that the column could never equal. */
static pk_error *check_string(const struct scanner *in, const char *place,
                              const struct node *column, const struct node *string)
{
    if ((column->operation != OP_COLUMN && column->operation != OP_CELL) ||
        string->constant.kind != OPERAND_TEXT)
        return NULL;
    const char *text = (const char *)string->constant.text.data;
    const char *wanted = NULL;
    if (column->form == FORM_TIME && !timestamp_parse(text, &(int64_t){0}))
        wanted = "a time such as 2026-01-02T03:04:05Z";
    else if (column->form == FORM_GUID && !guid_parse(text, &(struct pikes_guid){0}))
        wanted = "a GUID";
    else if (column->form == FORM_NUMBER && !operand_parse_number(string->constant.text).kind)
        wanted = "a number";
    if (!wanted)
        return NULL;
    return scanner_error(in, place, "%s is %s, and \"%s\" is not", column->mention->source, wanted,
                         text);
}

static pk_error *check_arithmetic(const struct scanner *in, const char *place,
                                  const struct node *operand)
{
    const struct operand *constant = &operand->constant;
    if (constant->kind != OPERAND_TEXT || operand_parse_number(constant->text).kind)
        return NULL;
    return scanner_error(in, place, "\"%s\" is not a number", (const char *)constant->text.data);
}

static bool is_null(const struct node *node)
{
    return node->operation == OP_CONSTANT && !node->constant.kind;
}

/* Puts the stack on the left. */
static pk_error *check_stack(const struct scanner *in, const char *place, struct node *node)
{
    bool is_equality = node->operation == OP_EQUAL || node->operation == OP_NOT_EQUAL;
    if (is_equality && node->right->operation == OP_STACK)
        *node =
            (struct node){.operation = node->operation, .left = node->right, .right = node->left};
    if (node->operation <= OP_AND ||
        (node->left->operation != OP_STACK && node->right->operation != OP_STACK))
        return NULL;
    bool is_match = node->operation == OP_MATCH || node->operation == OP_NOT_MATCH;
    if ((is_equality || is_match) && node->right->constant.kind == OPERAND_TEXT)
        return NULL;
    return scanner_error(in, place, "a stack takes == != ~ or !~, and a function's name in quotes");
}

static pk_error *add_binary(struct parser *parser, const char *place, struct node node,
                            struct node **out)
{
    bool is_equality = node.operation == OP_EQUAL || node.operation == OP_NOT_EQUAL;
    if (is_equality && (is_null(node.left) || is_null(node.right))) {
        struct node *tested = is_null(node.left) ? node.right : node.left;
        TRY(add_node(parser, (struct node){.operation = OP_EXISTS, .left = tested}, out));
        if (node.operation == OP_NOT_EQUAL)
            return NULL;
        return add_node(parser, (struct node){.operation = OP_NOT, .left = *out}, out);
    }
    if (node.operation == OP_OR || node.operation == OP_AND) {
        TRY(make_condition(parser, &node.left));
        TRY(make_condition(parser, &node.right));
    }
    TRY(check_stack(&parser->in, place, &node));
    if (node.operation == OP_MATCH || node.operation == OP_NOT_MATCH) {
        if (node.right->operation == OP_CONSTANT && node.right->form != FORM_TEXT)
            return scanner_error(&parser->in, place, "a pattern needs quotes");
    } else if (is_comparison(node.operation)) {
        TRY(check_string(&parser->in, place, node.left, node.right));
        TRY(check_string(&parser->in, place, node.right, node.left));
    } else if (node.operation >= OP_BIT_OR) {
        TRY(check_arithmetic(&parser->in, place, node.left));
        TRY(check_arithmetic(&parser->in, place, node.right));
    }
    return add_node(parser, node, out);
}

static const struct symbol *next_binary_symbol(const struct scanner *in)
{
    for (size_t i = 0; i < COUNT_OF(binary_symbols); i++) {
        if (scanner_sees(in, binary_symbols[i].text))
            return &binary_symbols[i];
    }
    return NULL;
}

static pk_error *parse_binary(struct parser *parser, int lowest, struct node **out)
{
    TRY(parse_operand(parser, out));
    bool compared = false;
    for (const struct symbol *symbol;
         (symbol = next_binary_symbol(&parser->in)) && symbol->precedence >= lowest;) {
        const char *place = parser->in.at;
        if (compared && is_comparison(symbol->operation))
            return error_with_suggestion(
                scanner_error(&parser->in, place,
                              "two comparisons in a row (did you mean to join them with &&?)"));
        compared = is_comparison(symbol->operation);
        scanner_take(&parser->in, symbol->text);
        struct node node = {.operation = symbol->operation, .left = *out};
        TRY(parse_binary(parser, symbol->precedence + 1, &node.right));
        TRY(add_binary(parser, place, node, out));
    }
    return NULL;
}

pk_error *filter_parse(const char *text, const struct table_column *table_columns,
                       struct arena *arena, struct mention **mentions, struct node **out)
{
    struct parser parser = {.table_columns = table_columns, .mentions = mentions};
    scanner_init(&parser.in, text, arena);
    TRY(parse_binary(&parser, 0, out));
    return *parser.in.at ? expected(&parser.in, "an operator") : make_condition(&parser, out);
}
