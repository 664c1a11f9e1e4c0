/* The text is rewritten in the syntax of message.h, whose parser alone decides what a format is. */
#include "schema/wpp/message_schema.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "schema/message.h"
#include "schema/wpp/items.h"

#include <ctype.h>
#include <strings.h>

/* The attribute that tells the header's sequence number from an argument of that name. */
#define SEQUENCE_MARK "SEQUENCE=1;"

enum {
    INSERTION_MODULE = 1,
    INSERTION_NAME = 2,
    INSERTION_SEQUENCE = 7,
    MOST_FIELDS = 99, /* that a message can insert */
    LONGEST_SPECIFICATION = 24,
};

enum {
    FIELD_FUNCTION,
    FIELD_FILE,
    FIELD_LINE,
    FIELD_FLAGS,
    SOURCE_FIELDS
};

static const struct schema_field source_fields[SOURCE_FIELDS] = {
    [FIELD_FUNCTION] = {"function", IN_STRING},
    [FIELD_FILE] = {"file", IN_STRING},
    [FIELD_LINE] = {"line", IN_UINT32},
    [FIELD_FLAGS] = {"flags", IN_STRING},
};

/* By the number of the insertion. Messages have no kernel or user time, which are 5 and 6. */
static const struct header_part {
    const char *name;
    enum in_type in;
    size_t offset;
} header_parts[WPP_FIRST_ARGUMENT] = {
    [3] = {"tid", IN_UINT32, offsetof(struct wpp_header, tid)},
    [4] = {"time", IN_FILETIME, offsetof(struct wpp_header, filetime)},
    [INSERTION_SEQUENCE] = {"sequence", IN_UINT32, offsetof(struct wpp_header, sequence)},
    [8] = {"pid", IN_UINT32, offsetof(struct wpp_header, pid)},
    [9] = {"cpu", IN_UINT32, offsetof(struct wpp_header, cpu)},
};

/* A piece of a format's text: "%10!08x!", "%!FUNC!", or text with its escapes. */
struct piece {
    enum {
        PIECE_TEXT,
        PIECE_INSERTION,
        PIECE_NAME
    } kind;
    unsigned number;
    struct bytes text; /* for the others, what is between the exclamation marks */
};

/* What is known of the insertion with one number. */
struct insertion {
    bool is_used;
    char conversion;    /* of its first use */
    struct bytes label; /* the word before that, as in "size=%10!d!" */
    size_t field;       /* from 1, or 0 if it has none */
    enum wpp_style style;
};

struct builder {
    const struct wpp_format *format;
    size_t pointer_size;
    struct arena *arena;
    struct wpp_schema *schema;
    struct insertion insertions[WPP_FIRST_ARGUMENT + WPP_MOST_ARGUMENTS];
    struct schema_field *fields;
    size_t field_count;
};

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* Takes "!...!" if it holds only these characters. */
static bool take_marked(const char **at, const char *characters, struct bytes *out)
{
    size_t size = **at == '!' ? strspn(*at + 1, characters) : 0;
    if (!size || size > LONGEST_SPECIFICATION || (*at)[size + 1] != '!')
        return false;
    *out = bytes_of(*at + 1, size);
    *at += size + 2;
    return true;
}

static struct piece take_piece(const char **at)
{
    const char *start = (*at)++;
    struct piece piece = {PIECE_TEXT};
    if (*start == '%' && isdigit((unsigned char)**at)) {
        piece = (struct piece){PIECE_INSERTION, (unsigned)(*(*at)++ - '0')};
        if (piece.number && isdigit((unsigned char)**at))
            piece.number = piece.number * 10 + (unsigned)(*(*at)++ - '0');
        if (piece.number)
            take_marked(at, "-+ #.*0123456789IhlLwzjtdiuoxXpcCsSZeEfFgGaA", &piece.text);
    } else if (*start == '%' && take_marked(at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ", &piece.text)) {
        piece.kind = PIECE_NAME;
    } else {
        *at += *start == '%' ? **at != 0 : strcspn(*at, "%");
        piece.text = bytes_of(start, (size_t)(*at - start));
    }
    return piece;
}

static char conversion_of(const struct piece *piece)
{
    return piece->text.size ? (char)piece->text.data[piece->text.size - 1] : 's';
}

static struct bytes label_before(const char *text, const char *end)
{
    if (end - text > 2 && !strncasecmp(end - 2, "0x", 2))
        end -= 2;
    if (end == text || *--end != '=')
        return (struct bytes){0};
    const char *start = end;
    while (start > text && is_name_character(start[-1]))
        start--;
    while (start < end && isdigit((unsigned char)*start))
        start++;
    return bytes_of(start, (size_t)(end - start));
}

static void note_insertions(struct builder *builder)
{
    const char *text = builder->format->text;
    for (const char *at = text; *at;) {
        const char *start = at;
        struct piece piece = take_piece(&at);
        struct insertion *insertion = &builder->insertions[piece.number];
        if (piece.kind == PIECE_INSERTION && !insertion->is_used)
            *insertion = (struct insertion){true, conversion_of(&piece), label_before(text, start)};
    }
}

/* The "size" of "(ULONG)request->size". It is empty for a constant, a call or a calculation. */
static struct bytes variable_name(const char *expression)
{
    const char *at = expression;
    if (*at == '(' && strchr(at, ')'))
        at = strchr(at, ')') + 1;
    at += strspn(at, " &*");
    const char *name = at;
    bool has_lower_case = false;
    for (; *at; at++) {
        if (*at == '.' || starts_with(at, "->")) {
            at += *at == '-';
            name = at + 1;
        } else if (!is_name_character(*at) || (at == name && isdigit((unsigned char)*at))) {
            return (struct bytes){0};
        }
        has_lower_case |= islower((unsigned char)*at) != 0;
    }
    /* A public PDB calls every argument Arg. */
    return has_lower_case && strcmp(expression, "Arg") ? bytes_of_string(name) : (struct bytes){0};
}

static pk_error *add_arguments(struct builder *builder)
{
    const struct wpp_format *format = builder->format;
    struct schema_provider *provider = &builder->schema->provider;
    struct schema_map *maps =
        ARENA_NEW(builder->arena, struct schema_map, format->argument_count + 1);
    TRY_ALLOC(provider->maps = maps);
    for (size_t i = 0; i < format->argument_count && builder->field_count < MOST_FIELDS; i++) {
        const struct wpp_argument *argument = &format->arguments[i];
        struct insertion *insertion = &builder->insertions[WPP_FIRST_ARGUMENT + i];
        struct schema_field *field = &builder->fields[builder->field_count++];
        struct schema_map *map = &maps[provider->map_count];
        insertion->field = builder->field_count;
        TRY(wpp_item_field(argument, insertion->conversion, builder->arena, map, field,
                           &insertion->style));
        struct bytes name = variable_name(argument->expression);
        name = name.size ? name : insertion->label;
        TRY_ALLOC(field->name = name.size ? arena_copy(builder->arena, name.data, name.size)
                                          : arena_printf(builder->arena, "arg%zu", i + 1));
        if (field->map)
            TRY_ALLOC(map->name = arena_printf(builder->arena, "map%zu", ++provider->map_count));
        if (!wpp_item_is_known(argument->type))
            break;
    }
    return NULL;
}

/* With one macro argument, the preprocessor calls the flag a level. */
static const char *flags_of(const struct wpp_format *format)
{
    if (starts_with(format->flags, "TRACE_LEVEL_"))
        return format->level;
    return *format->flags || starts_with(format->level, "TRACE_LEVEL_") ? format->flags
                                                                        : format->level;
}

static pk_error *add_leading_fields(struct builder *builder)
{
    const struct wpp_format *format = builder->format;
    const char *flags = flags_of(format);
    AUTO_BUFFER struct buffer values = {0};
    buffer_append(&values, format->function, strlen(format->function) + 1);
    buffer_append(&values, format->file, strlen(format->file) + 1);
    buffer_append(&values, &format->line, sizeof format->line);
    buffer_append(&values, flags, strlen(flags) + 1);
    TRY(buffer_check(&values));
    builder->schema->source.size = values.size;
    TRY_ALLOC(builder->schema->source.data = arena_copy(builder->arena, values.data, values.size));
    memcpy(builder->fields, source_fields, sizeof source_fields);
    builder->field_count = SOURCE_FIELDS;
    for (unsigned i = 0; i < WPP_FIRST_ARGUMENT; i++) {
        const struct header_part *part = &header_parts[i];
        struct insertion *insertion = &builder->insertions[i];
        if (!part->name || !insertion->is_used)
            continue;
        builder->fields[builder->field_count++] = (struct schema_field){part->name, part->in};
        builder->schema->header_parts |= 1U << i;
        insertion->field = builder->field_count;
        insertion->style = part->in == IN_FILETIME ? STYLE_TIME : STYLE_NONE;
    }
    return NULL;
}

static void append_literal(struct buffer *out, struct bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        buffer_append(out, "%", text.data[i] == '%' || text.data[i] == '!');
        buffer_append_byte(out, text.data[i]);
    }
}

static void append_name(struct buffer *out, const struct builder *builder, struct bytes name)
{
    const struct wpp_format *format = builder->format;
    const struct {
        const char *name, *text;
        size_t field;
    } names[] = {
        {"FUNC", NULL, FIELD_FUNCTION},
        {"FILE", NULL, FIELD_FILE},
        {"LINE", NULL, FIELD_LINE},
        {"LEVEL", format->level},
        {"FLAGS", format->flags},
        {"COMPNAME", format->component},
        {"SUBCOMP", format->subcomponent},
        {"MOD", format->module},
        {"TYP", format->name},
        {"SPACE", " "},
        {"STDPREFIX", ""},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!bytes_equal(name, bytes_of_string(names[i].name)))
            continue;
        if (names[i].text)
            append_literal(out, bytes_of_string(names[i].text));
        else
            buffer_printf(out, "%%%zu!s!", names[i].field + 1);
        return;
    }
    buffer_printf(out, "%%%%%%!%.*s%%!", (int)name.size, (const char *)name.data);
}

static void append_insertion(struct buffer *out, const struct builder *builder,
                             const struct piece *piece)
{
    const struct insertion *insertion = &builder->insertions[piece->number];
    if (piece->number == INSERTION_MODULE || piece->number == INSERTION_NAME) {
        const struct wpp_format *format = builder->format;
        append_literal(
            out, bytes_of_string(piece->number == INSERTION_NAME ? format->name : format->module));
        return;
    }
    if (!insertion->field) {
        /* %0 is the place of tracefmt's prefix. */
        buffer_append(out, "?", piece->number != 0);
        return;
    }
    const struct schema_field *field = &builder->fields[insertion->field - 1];
    const char *options = piece->text.size ? (const char *)piece->text.data : "";
    int size = piece->text.size ? (int)piece->text.size - 1 : 0;
    char conversion = conversion_of(piece);
    bool is_text = conversion == 's' || conversion == 'S';
    buffer_printf(out, "%%%zu!", insertion->field);
    if (conversion == 'p')
        buffer_printf(out, "%.*s.%zuX", (int)strspn(options, "-0123456789"), options,
                      2 * builder->pointer_size);
    else if (is_text && field_kind(field) == VALUE_REAL)
        buffer_printf(out, "%.*s%c", size, options, memchr(options, '.', (size_t)size) ? 'f' : 'g');
    else if (is_text && insertion->style)
        buffer_printf(out, "%.*ss:%s", size, options, wpp_style_names[insertion->style]);
    else
        buffer_printf(out, "%.*s%c", size, options, conversion);
    buffer_append_byte(out, '!');
}

static pk_error *rewrite_text(const struct builder *builder, const char **out)
{
    AUTO_BUFFER struct buffer text = {0};
    for (const char *at = builder->format->text; *at && text.size < MESSAGE_SIZE_LIMIT;) {
        struct piece piece = take_piece(&at);
        if (piece.kind == PIECE_INSERTION)
            append_insertion(&text, builder, &piece);
        else if (piece.kind == PIECE_NAME)
            append_name(&text, builder, piece.text);
        else
            buffer_append(&text, piece.text.data, piece.text.size);
    }
    const char *start = buffer_string(&text);
    TRY(buffer_check(&text));
    size_t size = text.size;
    while (size && strchr("\r\n", start[size - 1]))
        size--;
    TRY_ALLOC(*out = arena_copy(builder->arena, start, size));
    return NULL;
}

/* Programs have names of their own for levels, but end them in the usual words. */
static uint8_t level_of(const char *name)
{
    static const struct {
        const char *word;
        uint8_t level;
    } words[] = {
        {"CRITICAL", PIKES_CRITICAL}, {"FATAL", PIKES_CRITICAL},   {"ERROR", PIKES_ERROR},
        {"ERR", PIKES_ERROR},         {"WARNING", PIKES_WARNING},  {"WARN", PIKES_WARNING},
        {"INFO", PIKES_INFO},         {"INFORMATION", PIKES_INFO}, {"VERBOSE", PIKES_VERBOSE},
    };
    const char *last = strrchr(name, '_');
    last = last ? last + 1 : name;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!strcasecmp(last, words[i].word))
            return words[i].level;
    }
    uint64_t number;
    if (starts_with(name, "TRACE_LEVEL_RESERVED"))
        name += strlen("TRACE_LEVEL_RESERVED");
    return parse_unsigned(name, &number) && number <= UINT8_MAX ? (uint8_t)number : 0;
}

static pk_error *add_event(const struct builder *builder)
{
    const struct wpp_format *format = builder->format;
    struct schema_provider *provider = &builder->schema->provider;
    struct schema_template *template = ARENA_NEW(builder->arena, struct schema_template, 1);
    struct schema_event *event = ARENA_NEW(builder->arena, struct schema_event, 1);
    struct schema_name *level = ARENA_NEW(builder->arena, struct schema_name, 1);
    TRY_ALLOC(template && event && level);
    *template = (struct schema_template){format->name, {builder->fields, builder->field_count}};
    level->name = starts_with(format->flags, "TRACE_LEVEL_") ? format->flags : format->level;
    *event = (struct schema_event){
        .descriptor = {.id = format->number, .level = level_of(level->name)},
        .name = format->name,
        .template = template,
        .attributes =
            arena_printf(builder->arena, "%sLEVEL=%s;FLAGS=%s;MJ=%s;MN=%s",
                         builder->insertions[INSERTION_SEQUENCE].is_used ? SEQUENCE_MARK : "",
                         format->level, format->flags, format->component, format->subcomponent),
    };
    TRY_ALLOC(event->attributes);
    provider->events = event;
    provider->templates = template;
    provider->event_count = provider->template_count = 1;
    if (!event->descriptor.level && *level->name && *format->flags)
        provider->levels = (struct schema_names){level, 1};
    return rewrite_text(builder, &event->message);
}

pk_error *wpp_schema_create(const struct wpp_format *format, size_t pointer_size, bool has_sequence,
                            struct arena *arena, const struct wpp_schema **out)
{
    struct builder builder = {
        .format = format,
        .pointer_size = pointer_size,
        .arena = arena,
        .schema = ARENA_NEW(arena, struct wpp_schema, 1),
        .fields = ARENA_NEW(arena, struct schema_field,
                            SOURCE_FIELDS + WPP_FIRST_ARGUMENT + format->argument_count),
    };
    TRY_ALLOC(builder.schema && builder.fields);
    builder.schema->provider = (struct schema_provider){format->module, .guid = format->guid};
    note_insertions(&builder);
    builder.insertions[INSERTION_SEQUENCE].is_used |= has_sequence;
    TRY(add_leading_fields(&builder));
    TRY(add_arguments(&builder));
    TRY(add_event(&builder));
    *out = builder.schema;
    return NULL;
}

void wpp_schema_payload(const struct wpp_schema *schema, const struct wpp_header *header,
                        struct bytes arguments, struct buffer *out)
{
    buffer_append(out, schema->source.data, schema->source.size);
    for (unsigned left = schema->header_parts; left; left &= left - 1) {
        const struct header_part *part = &header_parts[__builtin_ctz(left)];
        buffer_append(out, (const char *)header + part->offset, in_type_size(part->in, 0));
    }
    buffer_append(out, arguments.data, arguments.size);
}

struct wpp_header wpp_header_of(const struct event *event, uint32_t sequence)
{
    int64_t ticks = event->time / (NS_PER_SECOND / WPP_TICKS_PER_SECOND);
    return (struct wpp_header){
        .filetime = (uint64_t)(ticks + WPP_SECONDS_BEFORE_1970 * WPP_TICKS_PER_SECOND),
        .tid = event->tid,
        .pid = event->pid,
        .cpu = event->cpu,
        .sequence = sequence,
    };
}

bool wpp_is_source_field(const char *name)
{
    for (size_t i = 0; i < SOURCE_FIELDS; i++) {
        if (!strcmp(source_fields[i].name, name))
            return true;
    }
    return false;
}

/* The event may come from a converted trace, so neither schema nor payload is trusted. */
static bool read_field(const struct event *event, size_t index, const char *name, enum in_type in,
                       struct value *out)
{
    struct field_shortcut shortcut;
    const uint8_t *end = event->payload.data + event->payload.size;
    return field_shortcut_init(&shortcut, event->type, index) && shortcut.field->in == in &&
           !strcmp(shortcut.field->name, name) && field_shortcut_read(&shortcut, event, out) &&
           (in != IN_STRING || out->bytes.data + out->bytes.size < end);
}

bool wpp_event_source(const struct event *event, struct wpp_source *out)
{
    struct value values[SOURCE_FIELDS], sequence;
    if (event->type->form != EVENT_FORM_WPP || !event->payload.size)
        return false;
    for (size_t i = 0; i < SOURCE_FIELDS; i++) {
        if (!read_field(event, i, source_fields[i].name, source_fields[i].in, &values[i]))
            return false;
    }
    *out = (struct wpp_source){(const char *)values[FIELD_FUNCTION].bytes.data,
                               (const char *)values[FIELD_FILE].bytes.data,
                               (uint32_t)value_bits(&values[FIELD_LINE])};
    if (!starts_with(event->type->schema->attributes, SEQUENCE_MARK))
        return true;
    for (size_t i = SOURCE_FIELDS; i < SOURCE_FIELDS + INSERTION_SEQUENCE; i++) {
        if (read_field(event, i, header_parts[INSERTION_SEQUENCE].name, IN_UINT32, &sequence)) {
            out->sequence = (uint32_t)value_bits(&sequence);
            break;
        }
    }
    return true;
}

const char *wpp_attribute(const struct schema_event *event, const char *key, struct arena *arena)
{
    size_t length = strlen(key);
    for (const char *at = event->attributes ?: ""; *at; at += *at == ';') {
        size_t size = strcspn(at, ";");
        if (starts_with(at, key) && at[length] == '=')
            return arena_copy(arena, at + length + 1, size - length - 1);
        at += size;
    }
    return "";
}
