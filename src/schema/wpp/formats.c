/*
 * A line with a GUID starts each source file. Then come its messages and its enums:
 *
 *     GUID module // SRC=driver.c MJ=component MN=subcomponent
 *     #typev driver_c149 12 "%0state %10!s!" // LEVEL=TRACE_LEVEL_ERROR FLAGS=POWER FUNC=Start
 *     {
 *     device->state, ItemEnum(STATE) -- 10
 *     }
 *     #enumv STATE
 *     {
 *     Idle,0x0
 *     }
 */
#include "schema/wpp/formats.h"

#include "base/code_page.h"
#include "base/file.h"
#include "base/guid.h"
#include "base/text.h"
#include "base/text_file.h"

#include <ctype.h>

#define SPACES " \t"

struct message_key {
    struct pikes_guid guid;
    uint32_t number;
};

void wpp_formats_deinit(struct wpp_formats *formats)
{
    for (size_t i = 0; i < formats->enums.count; i++)
        ARRAY_DEINIT(&formats->enums.items[i]->entries);
    ARRAY_DEINIT(&formats->enums);
    ARRAY_DEINIT(&formats->all);
    map_deinit(&formats->by_message);
    arena_deinit(&formats->arena);
}

const struct wpp_format *wpp_formats_find(const struct wpp_formats *formats,
                                          const struct pikes_guid *guid, uint16_t number)
{
    struct message_key key = {*guid, number};
    return map_get(&formats->by_message, MAP_KEY(key));
}

void wpp_parser_deinit(struct wpp_parser *parser)
{
    map_deinit(&parser->enums);
    ARRAY_DEINIT(&parser->arguments);
    buffer_deinit(&parser->text);
}

static pk_error *keep(struct wpp_parser *parser, const char *text, const char **out)
{
    TRY_ALLOC(*out = arena_strdup(&parser->formats->arena, text));
    return NULL;
}

static char *take_word(char **rest)
{
    char *word = *rest + strspn(*rest, SPACES), *end = word + strcspn(word, SPACES);
    *rest = end + (*end != 0);
    *end = 0;
    return word;
}

static size_t key_length(const char *text)
{
    size_t length = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    return length && text[length] == '=' ? length + 1 : 0;
}

/* From "KEY=value KEY=value". A value may hold spaces, as a file's name or "operator new" does. */
static pk_error *keep_value(struct wpp_parser *parser, const char *pairs, const char *key,
                            const char **out)
{
    const char *start = pairs;
    while ((start = strstr(start, key)) && start > pairs && !strchr(SPACES "/", start[-1]))
        start++;
    start = start ? start + strlen(key) : "";
    const char *end = start;
    while (*end && !(strchr(SPACES, *end) && key_length(end + 1)))
        end++;
    char *value = arena_copy(&parser->formats->arena, start, (size_t)(end - start));
    TRY_ALLOC(value);
    *out = text_trim(value);
    return NULL;
}

static pk_error *read_source(struct wpp_parser *parser, char *line)
{
    struct wpp_format *format = &parser->format;
    const char *word = take_word(&line);
    format->module = NULL;
    if (!guid_parse(word, &format->guid))
        return error_new("\"%.40s\" is not a message GUID, #typev or #enumv", word);
    char *pairs = strstr(line, "//");
    TRY(keep_value(parser, pairs ? pairs : "", "SRC=", &format->file));
    TRY(keep_value(parser, pairs ? pairs : "", "MJ=", &format->component));
    TRY(keep_value(parser, pairs ? pairs : "", "MN=", &format->subcomponent));
    if (pairs)
        *pairs = 0;
    return keep(parser, text_trim(line), &format->module);
}

/* Quotes inside the text are not escaped, so it ends at the last that only a comment follows. */
static char *closing_quote(char *text)
{
    char *found = NULL;
    for (char *quote = text; (quote = strchr(quote, '"')); quote++) {
        const char *next = quote + 1 + strspn(quote + 1, SPACES);
        if (starts_with(next, "//") || (!*next && !found))
            found = quote;
    }
    return found;
}

static pk_error *read_text(struct wpp_parser *parser, char *line)
{
    struct wpp_format *format = &parser->format;
    char *quote = closing_quote(line);
    parser->state = quote ? WPP_BEFORE_ARGUMENTS : WPP_IN_TEXT;
    if (!quote) {
        buffer_printf(&parser->text, "%s\n", line);
        return NULL;
    }
    buffer_append(&parser->text, line, (size_t)(quote - line));
    TRY(keep(parser, buffer_string(&parser->text), &format->text));
    TRY(buffer_check(&parser->text));
    TRY(keep_value(parser, quote, "LEVEL=", &format->level));
    TRY(keep_value(parser, quote, "FLAGS=", &format->flags));
    if (!*format->flags)
        TRY(keep_value(parser, quote, "FLAG=", &format->flags));
    TRY(keep_value(parser, quote, "FUNC=", &format->function));
    return *format->function || !parser->function
               ? NULL
               : keep(parser, parser->function, &format->function);
}

static uint32_t line_of(const char *name)
{
    const char *digits = name + strlen(name);
    while (digits > name && isdigit((unsigned char)digits[-1]))
        digits--;
    return (uint32_t)strtoul(digits, NULL, 10);
}

static pk_error *start_message(struct wpp_parser *parser, char *line)
{
    parser->state = WPP_IN_SKIPPED;
    if (!parser->format.module)
        return error_new("this message has no line with a GUID before it");
    char *quote = strchr(line, '"');
    if (!quote)
        return error_new("#typev needs a name, a number and a text in quotes");
    *quote = 0;
    line = text_trim(line);
    char *last = line + strlen(line);
    while (last > line && !strchr(SPACES, last[-1]))
        last--;
    uint64_t number;
    if (last == line || !parse_unsigned(last, &number) || number > UINT16_MAX)
        return error_new("#typev needs a name and then a number from 0 to 65535");
    *last = 0;
    parser->format.number = (uint16_t)number;
    parser->arguments.count = 0;
    buffer_clear(&parser->text);
    TRY(keep(parser, text_trim(line), &parser->format.name));
    parser->format.line = line_of(parser->format.name);
    return read_text(parser, quote + 1);
}

static pk_error *end_message(struct wpp_parser *parser)
{
    struct wpp_formats *formats = parser->formats;
    struct message_key key = {parser->format.guid, parser->format.number};
    if (map_get(&formats->by_message, MAP_KEY(key)))
        return NULL;
    struct wpp_format *format = arena_copy(&formats->arena, &parser->format, sizeof *format);
    TRY_ALLOC(format);
    format->argument_count = parser->arguments.count;
    if (format->argument_count)
        TRY_ALLOC(format->arguments =
                      arena_copy(&formats->arena, parser->arguments.items,
                                 format->argument_count * sizeof *format->arguments));
    TRY_ALLOC(ARRAY_PUSH(&formats->all, format) &&
              map_put(&formats->by_message, MAP_KEY(key), format));
    return NULL;
}

/* An enum is used before it is defined. */
static pk_error *get_enum(struct wpp_parser *parser, const char *name, struct wpp_enum **out)
{
    if ((*out = map_get(&parser->enums, bytes_of_string(name))))
        return NULL;
    TRY_ALLOC(*out = ARENA_NEW(&parser->formats->arena, struct wpp_enum, 1));
    TRY_ALLOC(ARRAY_PUSH(&parser->formats->enums, *out) &&
              map_put(&parser->enums, bytes_of_string(name), *out));
    return keep(parser, name, &(*out)->name);
}

/* The comma before the type. The expression may hold commas too, and so may the type's list. */
static char *find_type(char *line)
{
    char *found = NULL;
    int depth = 0;
    for (char *at = line + strlen(line); at-- > line && !found;) {
        depth += (*at == ')') - (*at == '(');
        if (*at == ',' && depth <= 0 && !strncasecmp(at + 1 + strspn(at + 1, SPACES), "Item", 4))
            found = at;
    }
    return found;
}

static pk_error *read_argument(struct wpp_parser *parser, char *line)
{
    parser->state = WPP_IN_SKIPPED;
    char *comma = find_type(line);
    if (!comma)
        return error_new("an argument is written as \"name, ItemType -- number\"");
    if (parser->arguments.count == WPP_MOST_ARGUMENTS)
        return error_new("the message has over %d arguments, which is the limit",
                         WPP_MOST_ARGUMENTS);
    *comma = 0;
    char *type = comma + 1 + strspn(comma + 1, SPACES), *end = type;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    char *list = end + strspn(end, SPACES), *list_end = strrchr(list, ')');
    bool has_list = *list == '(' && list_end;
    const char *dashes = strstr(has_list ? list_end : end, "--");
    size_t expected = WPP_FIRST_ARGUMENT + parser->arguments.count;
    if (dashes && strtoul(dashes + 2, NULL, 10) != expected)
        return error_new("this argument should have the number %zu", expected);
    if (has_list)
        *list_end = 0;
    struct wpp_argument argument = {0};
    TRY(keep(parser, has_list ? text_trim(list + 1) : "", &argument.list));
    *end = 0;
    TRY(keep(parser, type, &argument.type));
    TRY(keep(parser, text_trim(line), &argument.expression));
    if (!strcasecmp(type, "ItemEnum") || !strcasecmp(type, "ItemFlagsEnum"))
        TRY(get_enum(parser, argument.list, &argument.names));
    TRY_ALLOC(ARRAY_PUSH(&parser->arguments, argument));
    parser->state = WPP_IN_ARGUMENTS;
    return NULL;
}

static pk_error *start_enum(struct wpp_parser *parser, char *name)
{
    TRY(get_enum(parser, text_trim(name), &parser->open_enum));
    parser->state = parser->open_enum->entries.count ? WPP_IN_SKIPPED : WPP_IN_ENUM;
    return NULL;
}

static pk_error *read_enum_entry(struct wpp_parser *parser, char *line)
{
    char *comma = strrchr(line, ',');
    const char *number = comma ? text_trim(comma + 1) : "";
    struct schema_name entry = {0};
    if (!comma || !parse_unsigned(number + (*number == '-'), &entry.value))
        return error_new("an enum's entry is written as \"Name,0x1\"");
    entry.value = (uint32_t)(*number == '-' ? -entry.value : entry.value);
    *comma = 0;
    TRY(keep(parser, text_trim(line), &entry.message));
    TRY_ALLOC(ARRAY_PUSH(&parser->open_enum->entries, entry));
    return NULL;
}

pk_error *wpp_parser_end(struct wpp_parser *parser)
{
    int state = parser->state;
    parser->state = WPP_BETWEEN;
    if (state == WPP_IN_TEXT)
        return error_new("the text of %s has no closing quote", parser->format.name);
    if (state == WPP_BEFORE_ARGUMENTS || state == WPP_IN_ARGUMENTS)
        return error_new("the arguments of %s have no closing }", parser->format.name);
    if (state == WPP_IN_ENUM)
        return error_new("the enum %s has no closing }", parser->open_enum->name);
    return NULL;
}

static pk_error *read_directive(struct wpp_parser *parser, char *line)
{
    const char *word = take_word(&line);
    if (!strcasecmp(word, "#typev"))
        return start_message(parser, line);
    if (!strcasecmp(word, "#enumv"))
        return start_enum(parser, line);
    /* The others, as #type and #version, describe classic events. */
    parser->state = WPP_IN_SKIPPED;
    return NULL;
}

pk_error *wpp_parser_line(struct wpp_parser *parser, char *line)
{
    if (parser->state == WPP_IN_TEXT && !starts_with(line, "#typev"))
        return read_text(parser, line);
    if (!*line || starts_with(line, "//") || !strcmp(line, "PUBLIC_TMF:"))
        return NULL;
    if (*line == '#') {
        pk_error *unfinished = wpp_parser_end(parser);
        return error_first(unfinished, read_directive(parser, line));
    }
    bool is_message = parser->state == WPP_BEFORE_ARGUMENTS || parser->state == WPP_IN_ARGUMENTS;
    if (!strcmp(line, "{"))
        return NULL;
    if (*line == '}' || !strcmp(line, "{}")) {
        parser->state = WPP_BETWEEN;
        return is_message ? end_message(parser) : NULL;
    }
    /* Even after a fault, what follows a GUID must not be given to the one before. */
    char first[GUID_TEXT_SIZE] = {0};
    memcpy(first, line, strnlen(line, sizeof first - 1));
    if (parser->state == WPP_BETWEEN || guid_parse(first, &(struct pikes_guid){0})) {
        pk_error *unfinished = wpp_parser_end(parser);
        return error_first(unfinished, read_source(parser, line));
    }
    if (is_message)
        return read_argument(parser, line);
    return parser->state == WPP_IN_ENUM ? read_enum_entry(parser, line) : NULL;
}

struct file_reading {
    struct wpp_parser parser;
    const char *name;
    uint32_t line;
    pk_error *fault;
};

static pk_error *note_fault(struct file_reading *reading, pk_error *error)
{
    if (error && error->kind == ERROR_KIND_NO_MEMORY)
        return error;
    reading->fault =
        error_first(reading->fault, error_prefix(error, "%s:%u", reading->name, reading->line));
    return NULL;
}

static pk_error *read_line(void *context, char *line, uint32_t number)
{
    struct file_reading *reading = context;
    reading->line = number;
    return note_fault(reading, wpp_parser_line(&reading->parser, line));
}

pk_error *wpp_formats_read(struct wpp_formats *formats, const char *name, struct bytes file)
{
    struct file_reading reading = {{formats}, name};
    AUTO_BUFFER struct buffer text = {0};
    append_narrow_file(&text, file);
    TRY(buffer_check(&text));
    pk_error *error = text_read_lines(name, buffer_bytes(&text), read_line, &reading);
    if (!error)
        error = note_fault(&reading, wpp_parser_end(&reading.parser));
    if (!error && !reading.fault && !reading.parser.format.module)
        error = error_new("%s: it has no message GUID, so it is not a .tmf file", name);
    wpp_parser_deinit(&reading.parser);
    return error_first(error, reading.fault);
}

pk_error *wpp_formats_load(struct wpp_formats *formats, const char *path)
{
    AUTO_BUFFER struct buffer content = {0};
    TRY(file_read(path, WPP_LARGEST_FILE, &content));
    return wpp_formats_read(formats, path, buffer_bytes(&content));
}
