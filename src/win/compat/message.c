/* FormatMessage. Unlike an event's message, its insertions are C values that only a format types.
 */
#include "schema/status.h"
#include "win/common/text.h"
#include "win/compat/format.h"
#include "win/compat/last_error.h"
#include "win/compat/wide.h"

#include <ctype.h>

struct insertions {
    DWORD flags;
    va_list *arguments;
    bool is_wide;
};

/* Each is a pointer or an integer, and so fills one word. */
static uintptr_t argument_at(const struct insertions *insertions, unsigned index)
{
    if (insertions->flags & FORMAT_MESSAGE_ARGUMENT_ARRAY)
        return ((const uintptr_t *)insertions->arguments)[index];
    va_list rest;
    va_copy(rest, *insertions->arguments);
    uintptr_t value = 0;
    for (unsigned i = 0; i <= index; i++)
        value = va_arg(rest, uintptr_t);
    va_end(rest);
    return value;
}

static bool append_formatted(struct buffer *out, bool is_wide, const void *format, ...)
{
    va_list values;
    va_start(values, format);
    bool is_valid = windows_format(out, format, is_wide, values);
    va_end(values);
    return is_valid;
}

/* *at is the first digit of "%1" or "%1!08x!". Each "*" takes an argument before the value. */
static bool insert(struct buffer *out, const char **at, const struct insertions *insertions)
{
    unsigned number = (unsigned)(*(*at)++ - '0'), count = 1;
    if (isdigit((unsigned char)**at))
        number = 10 * number + (unsigned)(*(*at)++ - '0');
    char format[32] = "%s";
    if (**at == '!') {
        size_t size = strcspn(++*at, "!%");
        if ((*at)[size] != '!' || !size || size + 2 > sizeof format)
            return false;
        *(char *)mempcpy(format + 1, *at, size) = 0;
        *at += size + 1;
    }
    for (const char *star = format; (star = strchr(star + 1, '*'));)
        count++;
    uintptr_t values[3] = {0};
    if (!insertions->arguments || count > COUNT_OF(values) || strpbrk(format, "aAeEfFgG"))
        return false;
    for (unsigned i = 0; i < count; i++)
        values[i] = argument_at(insertions, number - 1 + i);
    WCHAR wide[COUNT_OF(format)] = L"";
    wide_from_utf8(wide, COUNT_OF(wide), bytes_of_string(format));
    return append_formatted(out, insertions->is_wide, insertions->is_wide ? (void *)wide : format,
                            values[0], values[1], values[2]);
}

static bool expand(struct buffer *out, const char *at, const struct insertions *insertions)
{
    bool joins_lines = insertions->flags & FORMAT_MESSAGE_MAX_WIDTH_MASK;
    bool keeps_insertions = insertions->flags & FORMAT_MESSAGE_IGNORE_INSERTS;
    while (*at) {
        char first = *at++;
        if (first == '\r' || first == '\n') {
            at += first == '\r' && *at == '\n';
            buffer_append_string(out, joins_lines ? " " : "\r\n");
        } else if (first != '%') {
            buffer_append_byte(out, (uint8_t)first);
        } else if (!*at || *at == '0') {
            return *at;
        } else if (strchr("nrt", *at)) {
            buffer_append_string(out, *at == 'n' ? "\r\n" : *at == 'r' ? "\r" : "\t");
            at++;
        } else if (keeps_insertions) {
            buffer_append(out, at++ - 1, 2);
        } else if (!isdigit((unsigned char)*at)) {
            buffer_append_byte(out, *at == 'b' ? ' ' : (uint8_t)*at);
            at++;
        } else if (!insert(out, &at, insertions)) {
            return false;
        }
    }
    return true;
}

static DWORD find_message(DWORD flags, const void *source, DWORD id, bool is_wide,
                          struct buffer *out)
{
    if (flags & FORMAT_MESSAGE_FROM_STRING) {
        caller_text(out, source, SIZE_MAX, is_wide);
        return source ? ERROR_SUCCESS : ERROR_INVALID_PARAMETER;
    }
    if (!(flags & (FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_FROM_HMODULE)))
        return ERROR_INVALID_PARAMETER;
    const char *name = win32_error_name(id) ?: hresult_name(id) ?: ntstatus_name(id);
    if (!name)
        return ERROR_MR_MID_NOT_FOUND;
    buffer_printf(out, "%s\n", name);
    return ERROR_SUCCESS;
}

static DWORD format_message(struct insertions insertions, const void *source, DWORD id, void *to,
                            size_t room)
{
    bool allocates = insertions.flags & FORMAT_MESSAGE_ALLOCATE_BUFFER;
    if (to && allocates)
        *(void **)to = NULL;
    AUTO_BUFFER struct buffer message = {0}, text = {0};
    DWORD failure = find_message(insertions.flags, source, id, insertions.is_wide, &message);
    if (failure || !to || !expand(&text, buffer_string(&message), &insertions))
        return (DWORD)fail_with(failure ?: ERROR_INVALID_PARAMETER);
    size_t length = text_give(NULL, 0, &text, insertions.is_wide);
    if (allocates && !text.failed && !message.failed) {
        room = MAX(room, length + 1);
        to = *(void **)to = calloc(room, insertions.is_wide ? sizeof(WCHAR) : 1);
    }
    if (text.failed || message.failed || !to)
        return (DWORD)fail_with(ERROR_NOT_ENOUGH_MEMORY);
    if (length >= room)
        return (DWORD)fail_with(ERROR_INSUFFICIENT_BUFFER);
    return (DWORD)text_give(to, room, &text, insertions.is_wide);
}

DWORD FormatMessageA(DWORD Flags, LPCVOID Source, DWORD MessageId, DWORD LanguageId, LPSTR Text,
                     DWORD Count, va_list *Arguments)
{
    (void)LanguageId;
    return format_message((struct insertions){Flags, Arguments, false}, Source, MessageId, Text,
                          Count);
}

DWORD FormatMessageW(DWORD Flags, LPCVOID Source, DWORD MessageId, DWORD LanguageId, LPWSTR Text,
                     DWORD Count, va_list *Arguments)
{
    (void)LanguageId;
    return format_message((struct insertions){Flags, Arguments, true}, Source, MessageId, Text,
                          Count);
}
