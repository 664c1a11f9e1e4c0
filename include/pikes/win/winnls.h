/* Dates and times as text. Every locale is English (United States). Link with libpikes-read. */
#ifndef PIKES_WIN_WINNLS_H
#define PIKES_WIN_WINNLS_H

#include "basetypes.h"

typedef DWORD LCID;
#define LOCALE_INVARIANT 0x007f
#define LOCALE_USER_DEFAULT 0x0400
#define LOCALE_SYSTEM_DEFAULT 0x0800
#define LANG_NEUTRAL 0x00
#define LANG_ENGLISH 0x09
#define SUBLANG_NEUTRAL 0x00
#define SUBLANG_DEFAULT 0x01
#define SUBLANG_ENGLISH_US 0x01
#define MAKELANGID(language, sublanguage) ((WORD)(sublanguage) << 10 | (WORD)(language))

/* These choose the picture if `Format` is NULL. Other flags give ERROR_INVALID_FLAGS. */
#define DATE_SHORTDATE 0x1
#define DATE_LONGDATE 0x2
#define TIME_NOSECONDS 0x2

/* A NULL `Time` is now. They return the count with the terminator; a `Count` of 0 asks for it. */
PIKES_API int GetDateFormatA(LCID Locale, DWORD Flags, const SYSTEMTIME *Time, LPCSTR Format,
                             LPSTR Text, int Count);
PIKES_API int GetDateFormatW(LCID Locale, DWORD Flags, const SYSTEMTIME *Time, LPCWSTR Format,
                             LPWSTR Text, int Count);
PIKES_API int GetTimeFormatA(LCID Locale, DWORD Flags, const SYSTEMTIME *Time, LPCSTR Format,
                             LPSTR Text, int Count);
PIKES_API int GetTimeFormatW(LCID Locale, DWORD Flags, const SYSTEMTIME *Time, LPCWSTR Format,
                             LPWSTR Text, int Count);
#define GetDateFormat PIKES_WIN_AW(GetDateFormat)
#define GetTimeFormat PIKES_WIN_AW(GetTimeFormat)

#endif
