/* The printf family. Each prints only where, and what, the calling program asks it to. */
#include "win/compat/format.h"
#include "win/compat/wide.h"

#include <pikes/win/windows.h>

/* windows.h gives libc's names these symbols. */
PIKES_API int pikes_win_wprintf(const wchar_t *format, ...);
PIKES_API int pikes_win_fwprintf(FILE *stream, const wchar_t *format, ...);
PIKES_API int pikes_win_vwprintf(const wchar_t *format, va_list arguments);
PIKES_API int pikes_win_vfwprintf(FILE *stream, const wchar_t *format, va_list arguments);
PIKES_API int pikes_win_fputws(const wchar_t *text, FILE *stream);
PIKES_API wint_t pikes_win_putwchar(wchar_t character);
PIKES_API int pikes_win_wprintf_chk(int level, const wchar_t *format, ...);
PIKES_API int pikes_win_fwprintf_chk(FILE *stream, int level, const wchar_t *format, ...);
PIKES_API int pikes_win_vwprintf_chk(int level, const wchar_t *format, va_list arguments);
PIKES_API int pikes_win_vfwprintf_chk(FILE *stream, int level, const wchar_t *format,
                                      va_list arguments);
PIKES_API int pikes_win_swprintf_chk(wchar_t *to, size_t count, int level, size_t real_count,
                                     const wchar_t *format, ...);

/* A stream that libc's wide functions were first to use, as std::wcout does, refuses bytes. */
static bool write_text(FILE *stream, struct buffer *text)
{
    if (fwide(stream, 0) <= 0)
        return !text->size || fwrite(text->data, 1, text->size, stream) == text->size;
    wchar_t *wide = wide_copy_of(buffer_string(text));
    bool is_written = wide && fputws_unlocked(wide, stream) >= 0;
    free(wide);
    return is_written;
}

static int print(FILE *stream, const void *format, bool is_wide, va_list arguments)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!windows_format(&text, format, is_wide, arguments))
        return -1;
    flockfile(stream);
    bool is_written = write_text(stream, &text);
    funlockfile(stream);
    size_t count = is_wide ? wide_from_utf8(NULL, 0, buffer_bytes(&text)) : text.size;
    return is_written && count <= INT_MAX ? (int)count : -1;
}

int vsprintf_s(char *to, size_t count, const char *format, va_list arguments)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!to || !count)
        return -1;
    bool is_valid = windows_format(&text, format, false, arguments);
    size_t kept = MIN(text.size, count - 1);
    if (kept)
        memcpy(to, text.data, kept);
    to[kept] = 0;
    return is_valid && kept == text.size && kept <= INT_MAX ? (int)kept : -1;
}

int vswprintf_s(wchar_t *to, size_t count, const wchar_t *format, va_list arguments)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!to || !count)
        return -1;
    bool is_valid = windows_format(&text, format, true, arguments);
    size_t length = wide_from_utf8(to, count, buffer_bytes(&text));
    to[MIN(length, count - 1)] = 0;
    return is_valid && length < count && length <= INT_MAX ? (int)length : -1;
}

static int measure(const void *format, bool is_wide, va_list arguments)
{
    AUTO_BUFFER struct buffer text = {0};
    bool is_valid = windows_format(&text, format, is_wide, arguments);
    return is_valid && text.size <= INT_MAX ? (int)text_give(NULL, 0, &text, is_wide) : -1;
}

int _vscprintf(const char *format, va_list arguments)
{
    return measure(format, false, arguments);
}

int _vscwprintf(const wchar_t *format, va_list arguments)
{
    return measure(format, true, arguments);
}

/* The body of a variadic function. `call` uses `arguments`. */
#define RETURN_WITH_ARGUMENTS(call) \
    va_list arguments;              \
    va_start(arguments, format);    \
    int result = (call);            \
    va_end(arguments);              \
    return result

int printf_s(const char *format, ...)
{
    RETURN_WITH_ARGUMENTS(print(stdout, format, false, arguments));
}

int fprintf_s(FILE *stream, const char *format, ...)
{
    RETURN_WITH_ARGUMENTS(print(stream, format, false, arguments));
}

int sprintf_s(char *to, size_t count, const char *format, ...)
{
    RETURN_WITH_ARGUMENTS(vsprintf_s(to, count, format, arguments));
}

int swprintf_s(wchar_t *to, size_t count, const wchar_t *format, ...)
{
    RETURN_WITH_ARGUMENTS(vswprintf_s(to, count, format, arguments));
}

int pikes_win_wprintf(const wchar_t *format, ...)
{
    RETURN_WITH_ARGUMENTS(print(stdout, format, true, arguments));
}

int pikes_win_fwprintf(FILE *stream, const wchar_t *format, ...)
{
    RETURN_WITH_ARGUMENTS(print(stream, format, true, arguments));
}

int pikes_win_vwprintf(const wchar_t *format, va_list arguments)
{
    return print(stdout, format, true, arguments);
}

int pikes_win_vfwprintf(FILE *stream, const wchar_t *format, va_list arguments)
{
    return print(stream, format, true, arguments);
}

int pikes_win_fputws(const wchar_t *text, FILE *stream)
{
    return pikes_win_fwprintf(stream, L"%s", text);
}

wint_t pikes_win_putwchar(wchar_t character)
{
    return pikes_win_wprintf(L"%c", character) < 0 ? WEOF : (wint_t)character;
}

/* In these, `level` is about %n, which is always refused. */
int pikes_win_wprintf_chk(int level, const wchar_t *format, ...)
{
    (void)level;
    RETURN_WITH_ARGUMENTS(print(stdout, format, true, arguments));
}

int pikes_win_fwprintf_chk(FILE *stream, int level, const wchar_t *format, ...)
{
    (void)level;
    RETURN_WITH_ARGUMENTS(print(stream, format, true, arguments));
}

int pikes_win_vwprintf_chk(int level, const wchar_t *format, va_list arguments)
{
    (void)level;
    return print(stdout, format, true, arguments);
}

int pikes_win_vfwprintf_chk(FILE *stream, int level, const wchar_t *format, va_list arguments)
{
    (void)level;
    return print(stream, format, true, arguments);
}

int pikes_win_swprintf_chk(wchar_t *to, size_t count, int level, size_t real_count,
                           const wchar_t *format, ...)
{
    (void)level;
    RETURN_WITH_ARGUMENTS(vswprintf_s(to, MIN(count, real_count), format, arguments));
}
