/*
 * The part of Microsoft's C library that samples use. Link with libpikes-read.
 *
 * Formats follow Windows: %s is as wide as the format and %S is the other kind, %l is 32 bits and
 * %I64 is 64. Streams get UTF-8 bytes, so wide and narrow output can mix.
 */
#ifndef PIKES_WIN_DETAIL_CRT_H
#define PIKES_WIN_DETAIL_CRT_H

#include <pikes/types.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#ifdef __cplusplus
#define PIKES_WIN_NOEXCEPT noexcept
#else
#define PIKES_WIN_NOEXCEPT
#endif

/*
 * libc's own functions get other symbols. Macros would not do, since <cwchar> undefines them.
 * vswprintf stays libc's, because std::to_wstring relies on it.
 */
#if __SIZEOF_WCHAR_T__ == 4
/* NOLINTBEGIN(readability-*) */
#ifdef __cplusplus
extern "C" {
#endif
int(wprintf)(const wchar_t *, ...) __asm__("pikes_win_wprintf");
int(fwprintf)(FILE *, const wchar_t *, ...) __asm__("pikes_win_fwprintf");
int(swprintf)(wchar_t *, size_t, const wchar_t *, ...) PIKES_WIN_NOEXCEPT __asm__("swprintf_s");
int(fputws)(const wchar_t *, FILE *) __asm__("pikes_win_fputws");
wint_t(putwchar)(wchar_t) __asm__("pikes_win_putwchar");
/* What _FORTIFY_SOURCE turns them into. */
int __wprintf_chk(int, const wchar_t *, ...) __asm__("pikes_win_wprintf_chk");
int __fwprintf_chk(FILE *, int, const wchar_t *, ...) __asm__("pikes_win_fwprintf_chk");
int __swprintf_chk(wchar_t *, size_t, int, size_t, const wchar_t *, ...) PIKES_WIN_NOEXCEPT
    __asm__("pikes_win_swprintf_chk");
#if defined(__clang__) && __USE_FORTIFY_LEVEL > 0
/* clang cannot rename what libc's inline functions have already used. */
int pikes_win_vwprintf(const wchar_t *, va_list);
int pikes_win_vfwprintf(FILE *, const wchar_t *, va_list);
#define vwprintf(...) pikes_win_vwprintf(__VA_ARGS__)
#define vfwprintf(...) pikes_win_vfwprintf(__VA_ARGS__)
#else
int(vwprintf)(const wchar_t *, va_list) __asm__("pikes_win_vwprintf");
int(vfwprintf)(FILE *, const wchar_t *, va_list) __asm__("pikes_win_vfwprintf");
int __vwprintf_chk(int, const wchar_t *, va_list) __asm__("pikes_win_vwprintf_chk");
int __vfwprintf_chk(FILE *, int, const wchar_t *, va_list) __asm__("pikes_win_vfwprintf_chk");
#endif
#ifdef __cplusplus
}
#endif
/* NOLINTEND(readability-*) */
#endif

#define wprintf_s wprintf
#define fwprintf_s fwprintf
#define _putws(text) wprintf(L"%s\n", text)
PIKES_API int printf_s(const char *format, ...);
PIKES_API int fprintf_s(FILE *stream, const char *format, ...);
/* What does not fit is cut, and gives -1. */
PIKES_API int sprintf_s(char *to, size_t count, const char *format, ...);
PIKES_API int vsprintf_s(char *to, size_t count, const char *format, va_list arguments);
PIKES_API int swprintf_s(wchar_t *to, size_t count, const wchar_t *format, ...);
PIKES_API int vswprintf_s(wchar_t *to, size_t count, const wchar_t *format, va_list arguments);
/* How many characters the text would have, without a terminator. `arguments` can be used again. */
PIKES_API int _vscprintf(const char *format, va_list arguments);
PIKES_API int _vscwprintf(const wchar_t *format, va_list arguments);
/* What does not fit leaves `to` empty, and gives ERANGE. */
PIKES_API int strcpy_s(char *to, size_t count, const char *from);
PIKES_API int wcscpy_s(wchar_t *to, size_t count, const wchar_t *from);
/* With _TRUNCATE as `most`, what does not fit is cut, and gives STRUNCATE. */
PIKES_API int strncpy_s(char *to, size_t count, const char *from, size_t most);
PIKES_API int wcsncpy_s(wchar_t *to, size_t count, const wchar_t *from, size_t most);
#define _TRUNCATE ((size_t)-1)
#define STRUNCATE 80
/* What does not fit leaves `to` zeroed, and gives ERANGE. */
PIKES_API int memcpy_s(void *to, size_t room, const void *from, size_t size);
/* The absolute path, with no "." or "..". It need not exist. With no `to` it is from malloc. */
PIKES_API char *_fullpath(char *to, const char *path, size_t count);
PIKES_API wchar_t *_wfullpath(wchar_t *to, const wchar_t *path, size_t count);

#ifdef __cplusplus
/* An array brings its own count. */
extern "C++" {
template <size_t Count> inline int strcpy_s(char (&to)[Count], const char *from)
{
    return strcpy_s(to, Count, from);
}

template <size_t Count> inline int wcscpy_s(wchar_t (&to)[Count], const wchar_t *from)
{
    return wcscpy_s(to, Count, from);
}

template <size_t Count> inline int strncpy_s(char (&to)[Count], const char *from, size_t most)
{
    return strncpy_s(to, Count, from, most);
}

template <size_t Count> inline int wcsncpy_s(wchar_t (&to)[Count], const wchar_t *from, size_t most)
{
    return wcsncpy_s(to, Count, from, most);
}

template <size_t Count, class... Values>
inline int sprintf_s(char (&to)[Count], const char *format, Values... values)
{
    return sprintf_s(to, Count, format, values...);
}

template <size_t Count, class... Values>
inline int swprintf_s(wchar_t (&to)[Count], const wchar_t *format, Values... values)
{
    return swprintf_s(to, Count, format, values...);
}
}
#endif

PIKES_API int _stricmp(const char *, const char *) __asm__("strcasecmp");
PIKES_API int _strnicmp(const char *, const char *, size_t) __asm__("strncasecmp");
PIKES_API int _wcsicmp(const wchar_t *, const wchar_t *) __asm__("wcscasecmp");
PIKES_API int _wcsnicmp(const wchar_t *, const wchar_t *, size_t) __asm__("wcsncasecmp");
PIKES_API char *_strdup(const char *) __asm__("strdup");
PIKES_API wchar_t *_wcsdup(const wchar_t *) __asm__("wcsdup");
#define _wtoi(text) ((int)wcstol(text, NULL, 10))
#define _byteswap_ushort __builtin_bswap16
#define _byteswap_ulong __builtin_bswap32
#define _byteswap_uint64 __builtin_bswap64

#endif
