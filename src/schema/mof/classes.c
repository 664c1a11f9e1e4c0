/* Parses MOF's declarations, keeping the classes and passing over pragmas, instances and methods.
 */
#include "schema/mof/classes.h"

#include "base/buffer.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/utf8.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

enum {
    MOST_PROBLEMS = 1000,
    MOST_ANCESTORS = 32,
    MOST_QUALIFIERS = 256
};

/* Punctuation is its own character. */
enum {
    TOKEN_END = 0,
    TOKEN_WORD = 256,
    TOKEN_STRING
};

struct parser {
    struct mof *mof;
    const char *at;
    uint32_t line; /* of `at` */
    int token;
    uint32_t token_line;
    struct buffer text; /* of the token */
    size_t depth;       /* of the braces that have been taken */
};

void mof_deinit(struct mof *mof)
{
    ARRAY_DEINIT(&mof->classes);
    ARRAY_DEINIT(&mof->problems);
    map_deinit(&mof->by_name);
}

pk_error *mof_report(struct mof *mof, bool is_error, uint32_t line, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    /* A property is looked at for each class that inherits it. */
    for (size_t i = 0; i < mof->problems.count; i++) {
        const struct manifest_problem *known = &mof->problems.items[i];
        if (known->line == line && strcmp(known->message, buffer_string(&text)) == 0)
            return NULL;
    }
    if (mof->problems.count == MOST_PROBLEMS)
        return NULL;
    struct manifest_problem problem = {is_error, line,
                                       arena_strdup(mof->arena, buffer_string(&text))};
    TRY_ALLOC(problem.message && ARRAY_PUSH(&mof->problems, problem));
    return buffer_check(&text);
}

pk_error *mof_report_error(struct mof *mof, pk_error *error)
{
    if (!error || error->kind == ERROR_KIND_NO_MEMORY)
        return error;
    pk_error *result = mof_report(mof, true, error->position, "%s", error->message);
    error_destroy(error);
    return result;
}

pk_error *(mof_error)(uint32_t line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pk_error *error = error_new_va(format, arguments);
    va_end(arguments);
    if (error->kind != ERROR_KIND_NO_MEMORY)
        error->position = line;
    return error;
}

const struct qualifier *qualifier_find(const struct qualifier *list, const char *name)
{
    while (list && strcasecmp(list->name, name) != 0)
        list = list->next;
    return list && list->count == 1 && strcasecmp(list->values[0], "false") == 0 ? NULL : list;
}

const char *qualifier_text(const struct qualifier *list, const char *name)
{
    const struct qualifier *found = qualifier_find(list, name);
    return found && found->count ? found->values[0] : "";
}

bool mof_number(const char *text, uint64_t *out)
{
    size_t bits = strspn(text, "01");
    bool is_binary = bits && tolower((uint8_t)text[bits]) == 'b';
    char *end;
    errno = 0;
    *out = strtoull(text, &end, is_binary ? 2 : 0);
    return !errno && end > text && !end[is_binary];
}

static void pass(struct parser *parser, const char *to)
{
    for (; parser->at < to; parser->at++)
        parser->line += *parser->at == '\n';
}

/* With those that a page in a browser, or joining two files, leaves in the text. */
static size_t blank_size(const char *at)
{
    return isspace((uint8_t)*at) || *at == '\x1a' ? 1
           : starts_with(at, "\u00a0")            ? 2
           : starts_with(at, BYTE_ORDER_MARK)     ? 3
                                                  : 0;
}

static pk_error *skip_blanks(struct parser *parser)
{
    for (;;) {
        const char *at = parser->at, *end;
        if (blank_size(at)) {
            pass(parser, at + blank_size(at));
        } else if (*at == '#' || starts_with(at, "//")) {
            const char *word = at + 1 + strspn(at + 1, " \t");
            if (strncasecmp(word, "pragma", 6) == 0)
                word += 6 + strspn(word + 6, " \t");
            if (*at == '#' && strncasecmp(word, "include", 7) == 0)
                TRY(mof_report(parser->mof, false, parser->line, "included files are not read"));
            pass(parser, strchrnul(at, '\n'));
        } else if (starts_with(at, "/*")) {
            if (!(end = strstr(at + 2, "*/")))
                TRY(mof_report(parser->mof, true, parser->line, "the comment does not end"));
            pass(parser, end ? end + 2 : at + strlen(at));
        } else {
            return NULL;
        }
    }
}

/* `at` is after the backslash. Returns the end of the escape. */
static const char *take_escape(const char *at, struct buffer *out)
{
    static const char letters[] = "btnfr", controls[] = "\b\t\n\f\r";
    if (tolower((uint8_t)*at) != 'x' || !isxdigit((uint8_t)at[1])) {
        const char *letter = strchr(letters, *at);
        buffer_append(out, letter ? &controls[letter - letters] : at, 1);
        return at + 1;
    }
    uint32_t character = 0;
    const char *end = at + 1;
    for (; end < at + 5 && isxdigit((uint8_t)*end); end++)
        character = character << 4 | (uint32_t)hex_digit_value(*end);
    uint8_t bytes[UTF8_MAX];
    buffer_append(out, bytes, (size_t)(utf8_store(bytes, character) - bytes));
    return end;
}

/* Strings side by side are one. */
static pk_error *scan_string(struct parser *parser)
{
    for (char quote = *parser->at; *parser->at == quote;) {
        const char *at = parser->at + 1;
        while (*at && *at != quote && *at != '\n') {
            if (*at == '\\' && at[1])
                at = take_escape(at + 1, &parser->text);
            else
                buffer_append(&parser->text, at++, 1);
        }
        if (*at != quote)
            TRY(mof_report(parser->mof, true, parser->line, "the string does not end on its line"));
        pass(parser, at + (*at == quote));
        TRY(skip_blanks(parser));
    }
    return NULL;
}

static bool is_in_word(const char *at)
{
    return (isalnum((uint8_t)*at) || (uint8_t)*at >= 0x80 || (*at && strchr("_$.+-", *at))) &&
           !blank_size(at);
}

static pk_error *advance(struct parser *parser)
{
    parser->depth += parser->token == '{';
    parser->depth -= parser->token == '}' && parser->depth;
    TRY(skip_blanks(parser));
    parser->token_line = parser->line;
    buffer_clear(&parser->text);
    const char *start = parser->at;
    if (*start == '"' || *start == '\'') {
        parser->token = TOKEN_STRING;
        TRY(scan_string(parser));
    } else {
        parser->token = is_in_word(start) ? TOKEN_WORD : (uint8_t)*start;
        parser->at += *start != 0;
        while (parser->token == TOKEN_WORD && is_in_word(parser->at))
            parser->at++;
        buffer_append(&parser->text, start, (size_t)(parser->at - start));
    }
    buffer_string(&parser->text);
    return buffer_check(&parser->text);
}

static pk_error *unexpected(struct parser *parser, const char *wanted)
{
    if (parser->token == TOKEN_END)
        return mof_error(parser->token_line, "the file ends where %s should be", wanted);
    return mof_error(parser->token_line, "expected %s, not \"%.80s\"", wanted,
                     buffer_string(&parser->text));
}

static pk_error *expect(struct parser *parser, char token)
{
    return parser->token == token ? advance(parser)
                                  : unexpected(parser, (char[]){'"', token, '"', 0});
}

static bool is_word(struct parser *parser, const char *word)
{
    return parser->token == TOKEN_WORD && strcasecmp(buffer_string(&parser->text), word) == 0;
}

static pk_error *take_text(struct parser *parser, const char **out)
{
    TRY_ALLOC(*out = arena_strdup(parser->mof->arena, buffer_string(&parser->text)));
    return advance(parser);
}

static pk_error *take_word(struct parser *parser, const char *what, const char **out)
{
    return parser->token == TOKEN_WORD ? take_text(parser, out) : unexpected(parser, what);
}

static pk_error *read_values(struct parser *parser, struct qualifier *out)
{
    AUTO_ARRAY ARRAY(const char *) values = {0};
    char close = parser->token == '(' ? ')' : '}';
    TRY(advance(parser));
    while (parser->token != close) {
        const char *value;
        if (parser->token < TOKEN_WORD)
            return unexpected(parser, "a value");
        TRY(take_text(parser, &value));
        TRY_ALLOC(ARRAY_PUSH(&values, value));
        if (parser->token != ',')
            break;
        TRY(advance(parser));
    }
    out->count = values.count;
    TRY_ALLOC(out->values =
                  arena_copy(parser->mof->arena, values.items, values.count * sizeof(char *)));
    return expect(parser, close);
}

static pk_error *read_qualifiers(struct parser *parser, const struct qualifier **list)
{
    *list = NULL;
    if (parser->token != '[')
        return NULL;
    TRY(advance(parser));
    for (size_t count = 0; parser->token != ']'; count++) {
        if (count == MOST_QUALIFIERS)
            return mof_error(parser->token_line, "there are over %d qualifiers", MOST_QUALIFIERS);
        struct qualifier *qualifier = ARENA_NEW(parser->mof->arena, struct qualifier, 1);
        TRY_ALLOC(qualifier);
        TRY(take_word(parser, "a qualifier", &qualifier->name));
        if (parser->token == '(' || parser->token == '{')
            TRY(read_values(parser, qualifier));
        /* Flavours, such as ": amended ToSubclass". */
        for (bool has_more = parser->token == ':'; has_more; has_more = parser->token == TOKEN_WORD)
            TRY(advance(parser));
        qualifier->next = *list;
        *list = qualifier;
        if (parser->token != ',')
            break;
        TRY(advance(parser));
    }
    return expect(parser, ']');
}

/* Up to and with the next ";" that is at this depth of braces. */
static pk_error *skip_statement(struct parser *parser, size_t depth)
{
    while (parser->token != TOKEN_END && (parser->token != ';' || parser->depth > depth))
        TRY(advance(parser));
    return advance(parser);
}

static pk_error *find_class(struct parser *parser, const char *name, struct bytes *key,
                            struct mof_class **out)
{
    char *lower = arena_strdup(parser->mof->arena, name);
    TRY_ALLOC(lower);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((uint8_t)*at);
    *key = bytes_of_string(lower);
    *out = map_get(&parser->mof->by_name, *key);
    return NULL;
}

/* Leaves *out as it is for a method or a reference. */
static pk_error *read_property(struct parser *parser, struct property **out)
{
    struct property *property = ARENA_NEW(parser->mof->arena, struct property, 1);
    struct mof_class *embedded;
    TRY_ALLOC(property);
    TRY(read_qualifiers(parser, &property->qualifiers));
    property->line = parser->token_line;
    TRY(take_word(parser, "a property's type", &property->type));
    if (is_word(parser, "ref"))
        return skip_statement(parser, parser->depth);
    TRY(take_word(parser, "a property's name", &property->name));
    if (parser->token == '(')
        return skip_statement(parser, parser->depth);
    TRY(find_class(parser, property->type, &(struct bytes){0}, &embedded));
    property->embedded = embedded;
    if ((property->is_array = parser->token == '[')) {
        TRY(advance(parser));
        TRY(parser->token == TOKEN_WORD ? take_text(parser, &property->array_size) : NULL);
        TRY(expect(parser, ']'));
    }
    *out = property;
    return parser->token == '=' ? skip_statement(parser, parser->depth) : expect(parser, ';');
}

static pk_error *add_class(struct parser *parser, struct mof_class *class)
{
    struct bytes key;
    struct mof_class *earlier;
    /* It only translates the texts of another. */
    if (qualifier_find(class->qualifiers, "Amendment"))
        return NULL;
    TRY(find_class(parser, class->name, &key, &earlier));
    if (earlier)
        earlier->is_replaced = true;
    TRY_ALLOC(map_put(&parser->mof->by_name, key, class) &&
              ARRAY_PUSH(&parser->mof->classes, class));
    return NULL;
}

static pk_error *read_parent(struct parser *parser, struct mof_class *class)
{
    const char *name;
    struct mof_class *parent;
    TRY(advance(parser));
    TRY(take_word(parser, "the name of a class", &name));
    TRY(find_class(parser, name, &(struct bytes){0}, &parent));
    class->parent = parent;
    class->ancestors = parent ? parent->ancestors + 1 : 0;
    if (class->ancestors > MOST_ANCESTORS)
        return mof_error(class->line, "the class has over %d ancestors", MOST_ANCESTORS);
    return NULL;
}

static pk_error *read_declaration(struct parser *parser)
{
    struct mof_class *class = ARENA_NEW(parser->mof->arena, struct mof_class, 1);
    TRY_ALLOC(class);
    TRY(read_qualifiers(parser, &class->qualifiers));
    if (is_word(parser, "instance") || is_word(parser, "qualifier") || parser->token == ';')
        return skip_statement(parser, 0);
    if (!is_word(parser, "class"))
        return unexpected(parser, "a class");
    class->line = parser->token_line;
    TRY(advance(parser));
    TRY(take_word(parser, "the name of a class", &class->name));
    if (is_word(parser, "as")) {
        TRY(advance(parser));
        TRY(advance(parser));
    }
    if (parser->token == ':')
        TRY(read_parent(parser, class));
    TRY(expect(parser, '{'));
    for (const struct property **end = &class->properties; parser->token != '}';) {
        struct property *property = NULL;
        TRY(read_property(parser, &property));
        *end = property;
        end = property ? &property->next : end;
    }
    TRY(advance(parser));
    return add_class(parser, class);
}

/* Braces may be what is wrong, so reading goes on after the next "};". */
static pk_error *skip_class(struct parser *parser)
{
    for (int last = 0; parser->token != TOKEN_END && (last != '}' || parser->token != ';');) {
        last = parser->token;
        TRY(advance(parser));
    }
    parser->depth = 0;
    return NULL;
}

static pk_error *read_declarations(struct parser *parser)
{
    TRY(advance(parser));
    while (parser->token != TOKEN_END) {
        pk_error *error = read_declaration(parser);
        if (error) {
            TRY(mof_report_error(parser->mof, error));
            TRY(skip_class(parser));
        }
    }
    return NULL;
}

pk_error *mof_read_classes(struct mof *mof, const char *text)
{
    struct parser parser = {.mof = mof, .at = text, .line = 1};
    pk_error *error = read_declarations(&parser);
    buffer_deinit(&parser.text);
    return error;
}
