/* Builds a filter's tree by precedence climbing, and explains the usual slips. */
#include "query/filter/mistakes.h"
#include "query/table/columns.h"
#include "schema/wpp/message_schema.h"

#include <strings.h>

struct parser {
    struct scanner in;
    struct filter_scope scope;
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
    [COLUMN_RECORD_ID] = {"record_id", FORM_NUMBER},
    [COLUMN_COMPUTER] = {"computer", FORM_TEXT},
    [COLUMN_USER] = {"user", FORM_TEXT},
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
    node.mention->is_of_type = node.operation == OP_COLUMN && node.column < COLUMN_TIME;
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

/* Adds a column or field of the row's event. */
static pk_error *add_of_event(struct parser *parser, const char *start, struct node node,
                              struct node **out)
{
    TRY(add_mention(parser, start, node, out));
    const struct table *table = parser->scope.table;
    if (!table || !table->has_no_events)
        return NULL;
    AUTO_BUFFER struct buffer names = {0};
    for (const struct table_column *own = table->columns; own && own->name; own++)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", own->name);
    return scanner_error(&parser->in, start, "the table %s has no %s; its own columns are %s",
                         table->name, (*out)->mention->source, buffer_string(&names));
}

/* The column that fields.NAME spells. A program's own events may have fields of any name. */
static const struct table_column *column_of_field(const struct filter_scope *scope,
                                                  const char *name)
{
    if (!scope->table || scope->table->shows_events)
        return NULL;
    bool is_own = columns_find(scope->table->columns, name) || strcmp(name, "duration") == 0;
    const struct table_column *column = is_own ? columns_find(scope->columns, name) : NULL;
    return column && column->type != CELL_STACK ? column : NULL;
}

/* Whether a filter of events takes this name of a table's column for the field. */
static bool is_field_column(const char *name)
{
    for (const struct table *const *table = all_tables; *table; table++) {
        const struct table_column *column = columns_find((*table)->columns, name);
        if (column && column->is_field)
            return true;
    }
    return wpp_is_source_field(name);
}

static pk_error *add_field(struct parser *parser, const char *start, enum operation operation,
                           const struct step *steps, size_t count, struct node **out)
{
    const struct table_column *column =
        operation == OP_FIELD && count == 1 ? column_of_field(&parser->scope, steps->name) : NULL;
    TRY(column ? add_cell(parser, start, column, out)
               : add_of_event(parser, start, (struct node){.operation = operation}, out));
    (*out)->mention->has_namesake = count == 1 && columns_find(parser->scope.columns, steps->name);
    (*out)->step_count = count;
    TRY_ALLOC((*out)->steps = arena_copy(parser->in.arena, steps, count * sizeof *steps));
    return NULL;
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
    return add_field(parser, start, operation, steps, count, out);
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
        return add_node(
            parser, (struct node){.constant = operand_integer(*word == 't'), .is_keyword = true},
            out);
    if (strcmp(word, "null") == 0)
        return add_constant(parser, (struct operand){OPERAND_MISSING}, out);

    struct suggestion nearest = {.typed = word};
    for (const struct table_column *own = parser->scope.columns; own && own->name; own++) {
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
            return add_of_event(parser, start, node, out);
        suggestion_offer(&nearest, columns[column].name);
    }
    if (parser->scope.table ? parser->scope.table->shows_events && wpp_is_source_field(word)
                            : is_field_column(word))
        return add_field(parser, start, OP_FIELD, &(struct step){.name = word}, 1, out);
    suggestion_offer(&nearest, "stack");
    suggestion_offer(&nearest, "fields");
    suggestion_offer(&nearest, "labels");
    if (nearest.best)
        return error_with_suggestion(scanner_error(&parser->in, start,
                                                   "unknown column \"%s\" (did you mean \"%s\"?)",
                                                   word, nearest.best));
    if (parser->scope.table && parser->scope.table->has_no_events)
        return add_of_event(parser, start, (struct node){.operation = OP_COLUMN}, out);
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
    if (parser->scope.table && parser->scope.table->has_no_events)
        return scanner_error(&parser->in, parser->in.at,
                             "the table %s has no events to search for text; compare a column",
                             parser->scope.table->name);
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
        const char *place = in->at;
        TRY(parse_operand(parser, out));
        TRY((operation == OP_NOT ? check_condition : check_arithmetic)(in, place, *out));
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

/* Beside a number, fields.NAME is the event's number for what the column has as a name. */
static void prefer_number(const struct parser *parser, struct node *node, const struct node *other)
{
    if (node->operation != OP_CELL || !node->steps || node->form != FORM_TEXT ||
        other->form != FORM_NUMBER || parser->scope.table->has_no_events)
        return;
    node->operation = OP_FIELD;
    node->form = FORM_NUMBER;
    node->mention->column = NULL;
    node->mention->is_field = true;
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
    if (node.operation > OP_AND) {
        prefer_number(parser, node.left, node.right);
        prefer_number(parser, node.right, node.left);
    }
    TRY(check_operands(&parser->in, place, &node));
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

pk_error *filter_parse(const char *text, struct filter_scope scope, struct arena *arena,
                       struct mention **mentions, struct node **out)
{
    struct parser parser = {.scope = scope, .mentions = mentions};
    scanner_init(&parser.in, text, arena);
    TRY(parse_binary(&parser, 0, out));
    return *parser.in.at ? expected(&parser.in, "an operator") : make_condition(&parser, out);
}
