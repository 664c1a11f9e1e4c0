/* Converts and copies strings. */
#include "win/compat/wide.h"

#include "base/utf8.h"
#include "win/compat/last_error.h"

#include <pikes/win/windows.h>

size_t wide_from_utf8(wchar_t *to, size_t room, struct bytes text)
{
    size_t count = 0;
    for (const uint8_t *at = text.data; text.size && at < text.data + text.size; count++) {
        uint32_t character = utf8_next(&at, text.data + text.size);
        if (count < room)
            to[count] = (wchar_t)(character == UTF8_INVALID ? UTF8_REPLACEMENT : character);
    }
    return count;
}

size_t text_give(void *to, size_t room, const struct buffer *text, bool is_wide)
{
    size_t length = is_wide ? wide_from_utf8(NULL, 0, buffer_bytes(text)) : text->size;
    if (length >= room)
        return length;
    if (is_wide)
        ((wchar_t *)to)[wide_from_utf8(to, room, buffer_bytes(text))] = 0;
    else
        *(char *)(length ? mempcpy(to, text->data, length) : to) = 0;
    return length;
}

wchar_t *wide_copy_of(const char *text)
{
    struct bytes bytes = bytes_of_string(text);
    wchar_t *copy = calloc(bytes.size + 1, sizeof *copy);
    if (copy)
        wide_from_utf8(copy, bytes.size, bytes);
    return copy;
}

/* Each list starts with a link to the one before, so that leak checkers can reach them all. */
wchar_t **pikes_win_widen_list(char **list)
{
    static void *volatile newest;
    size_t count = 0, characters = 0;
    for (; list[count]; count++)
        characters += strlen(list[count]) + 1;
    void **block = calloc(1, (count + 2) * sizeof(void *) + characters * sizeof(wchar_t));
    if (!block)
        return NULL;
    block[0] = newest;
    newest = block;
    wchar_t **wide = (wchar_t **)(block + 1);
    wchar_t *next = (wchar_t *)(wide + count + 1);
    for (size_t i = 0; i < count; i++) {
        wide[i] = next;
        next += wide_from_utf8(next, SIZE_MAX, bytes_of_string(list[i])) + 1;
    }
    return wide;
}

static bool can_convert(UINT code_page, const void *from, int from_count, const void *to, int room)
{
    return (code_page == CP_ACP || code_page == CP_UTF8) && from && from_count && room >= 0 &&
           (to || !room);
}

/* A `room` of 0 asks only for the count. */
static int conversion_result(size_t count, int room)
{
    return count > (size_t)(room ? room : INT_MAX) ? fail_with(ERROR_INSUFFICIENT_BUFFER)
                                                   : (int)count;
}

int MultiByteToWideChar(UINT CodePage, DWORD Flags, LPCSTR From, int FromSize, LPWSTR To,
                        int ToCount)
{
    if (!can_convert(CodePage, From, FromSize, To, ToCount))
        return fail_with(ERROR_INVALID_PARAMETER);
    struct bytes text = bytes_of(From, FromSize < 0 ? strlen(From) + 1 : (size_t)FromSize);
    if (Flags & MB_ERR_INVALID_CHARS && !utf8_is_valid(text))
        return fail_with(ERROR_NO_UNICODE_TRANSLATION);
    return conversion_result(wide_from_utf8(To, (size_t)ToCount, text), ToCount);
}

int WideCharToMultiByte(UINT CodePage, DWORD Flags, LPCWSTR From, int FromCount, LPSTR To,
                        int ToSize, LPCSTR DefaultChar, PBOOL UsedDefaultChar)
{
    /* UTF-8 has every character, so there is nothing to approximate. */
    (void)Flags;
    (void)DefaultChar;
    if (UsedDefaultChar)
        *UsedDefaultChar = FALSE;
    if (!can_convert(CodePage, From, FromCount, To, ToSize))
        return fail_with(ERROR_INVALID_PARAMETER);
    size_t count = FromCount < 0 ? wcslen(From) + 1 : (size_t)FromCount;
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        uint8_t bytes[UTF8_MAX];
        size_t length = (size_t)(utf8_store(bytes, load_u32(From + i)) - bytes);
        if (size + length <= (size_t)ToSize)
            memcpy(To + size, bytes, length);
        size += length;
    }
    return conversion_result(size, ToSize);
}

static int copy_whole(void *to, size_t room, const void *from, size_t length, size_t width)
{
    if (!to || !room)
        return EINVAL;
    if (!from || length >= room) {
        memset(to, 0, width);
        return from ? ERANGE : EINVAL;
    }
    memmove(to, from, length * width);
    memset((char *)to + length * width, 0, width);
    return 0;
}

int strcpy_s(char *to, size_t count, const char *from)
{
    return copy_whole(to, count, from, from ? strlen(from) : 0, sizeof *to);
}

int wcscpy_s(wchar_t *to, size_t count, const wchar_t *from)
{
    return copy_whole(to, count, from, from ? wcslen(from) : 0, sizeof *to);
}

static int copy_part(void *to, size_t room, const void *from, size_t length, size_t most,
                     size_t width)
{
    bool cut = most == _TRUNCATE && room && length == room;
    int error = copy_whole(to, room, from, length - cut, width);
    return cut && !error ? STRUNCATE : error;
}

int strncpy_s(char *to, size_t count, const char *from, size_t most)
{
    return copy_part(to, count, from, from ? strnlen(from, MIN(most, count)) : 0, most, sizeof *to);
}

int wcsncpy_s(wchar_t *to, size_t count, const wchar_t *from, size_t most)
{
    return copy_part(to, count, from, from ? wcsnlen(from, MIN(most, count)) : 0, most, sizeof *to);
}

int memcpy_s(void *to, size_t room, const void *from, size_t size)
{
    if (!size)
        return 0;
    if (!to)
        return EINVAL;
    if (!from || size > room) {
        memset(to, 0, room);
        return from ? ERANGE : EINVAL;
    }
    memmove(to, from, size);
    return 0;
}
