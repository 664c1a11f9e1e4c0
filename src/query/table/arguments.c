/* Walks an event's fields as wire/layout.h describes them. */
#include "query/table/arguments.h"

#include "base/text.h"
#include "query/table/table.h"
#include "wire/layout.h"

/* The last byte of a field's metadata. */
#define CODE_OF(field) ((uint8_t)(field)[sizeof(field) - 2])

/* NULL unless a table that takes such events has a column of arguments. */
static const struct table_column *find_argument(const struct event_type *type)
{
    for (const struct table *const *table = all_tables; *table; table++) {
        for (const struct table_column *own = (*table)->columns; own && own->name; own++) {
            if (own->is_argument && (*table)->wants && (*table)->wants(type))
                return own;
        }
    }
    return NULL;
}

/* Of a field that is not text. */
static size_t size_of_field(uint8_t code)
{
    if (code == CODE_OF(PK_FIELD_U8(x)))
        return sizeof(uint8_t);
    bool is_narrow = code == CODE_OF(PK_FIELD_I32(x)) || code == CODE_OF(PK_FIELD_U32(x));
    return is_narrow ? sizeof(uint32_t) : sizeof(uint64_t);
}

/* A program that sets its own title puts all of it in its first argument, which is then quoted. */
static void append_program(struct buffer *out, const char *command)
{
    size_t word = command_word_size(command), kept = strcspn(command, " ");
    buffer_append(out, command, kept);
    if (kept < word)
        buffer_append(out, command + word - 1, 1);
}

static bool edit_payload(const struct event *event, struct buffer *out)
{
    const struct event_type *type = event->type;
    const char *field = (const char *)type->metadata.data, *end = field + type->metadata.size;
    if (!starts_with(type->provider_name, "Pikes-") || type->metadata.size < 2 ||
        !memchr(field, CODE_OF(PK_FIELD_TEXT(x)), type->metadata.size))
        return false;
    const struct table_column *column = find_argument(type);
    if (!column)
        return false;
    /* Its tags and its name come first. */
    field += 2 + strnlen(field + 1, type->metadata.size - 1);
    struct bytes rest = event->payload;
    for (const char *nul; field < end - 1 && (nul = memchr(field, 0, (size_t)(end - 1 - field)));
         field = nul + 2) {
        const char *value = (const char *)rest.data;
        bool is_text = (uint8_t)nul[1] == CODE_OF(PK_FIELD_TEXT(x));
        size_t size = is_text ? strnlen(value, rest.size) + 1 : size_of_field((uint8_t)nul[1]);
        if (size > rest.size)
            break;
        if (!is_text)
            buffer_append(out, value, size);
        else if (column->cell == ROW_COMMAND)
            append_program(out, value);
        buffer_append(out, "", is_text);
        rest = bytes_of(value + size, rest.size - size);
    }
    return true;
}

const struct reader_censor without_arguments = {.edit_payload = edit_payload,
                                                .kept_of_command = command_word_size};
