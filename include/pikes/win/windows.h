/* The small part of windows.h that tracing programs use. */
#ifndef PIKES_WIN_WINDOWS_H
#define PIKES_WIN_WINDOWS_H

#include "detail/crt.h"
#include "detail/wmain.h"
#include "libloaderapi.h"
#include "objbase.h"
#include "sddl.h"
#include "winapifamily.h"
#include "winbase.h"
#include "winnls.h"

#include <limits.h>

#define CALLBACK
#define APIENTRY
#define CONST const
#define UNALIGNED
#ifndef FORCEINLINE
#define FORCEINLINE __inline__
#endif
#ifndef __int64
#define __int8 char
#define __int16 short
#define __int32 int
#define __int64 long long
#endif

#define MAX_PATH 260
#define MAXUSHORT 0xffff
#define MAXDWORD 0xffffffff
#define MAXULONG 0xffffffff
#define UNICODE_NULL ((WCHAR)0)

#if defined(UNICODE) || defined(_UNICODE)
typedef WCHAR TCHAR;
#define PIKES_WIN_TEXT(text) L##text
#else
typedef CHAR TCHAR;
#define PIKES_WIN_TEXT(text) text
#endif
#define TEXT(text) PIKES_WIN_TEXT(text)
typedef TCHAR *PTSTR, *LPTSTR;
typedef const TCHAR *PCTSTR, *LPCTSTR;

#define ARRAYSIZE(array) (sizeof(array) / sizeof((array)[0]))
#ifndef _countof
#define _countof(array) ARRAYSIZE(array)
#endif
#define ZeroMemory(to, size) ((void)memset(to, 0, size))
#define RtlZeroMemory(to, size) ZeroMemory(to, size)
#define CopyMemory(to, from, size) ((void)memcpy(to, from, size))
#define RtlCopyMemory(to, from, size) CopyMemory(to, from, size)

#define FIELD_OFFSET(type, member) ((LONG)offsetof(type, member))
#define LOBYTE(value) ((BYTE)((value)&0xff))
#define HIBYTE(value) LOBYTE((value) >> 8)
#define LOWORD(value) ((WORD)((value)&0xffff))
#define HIWORD(value) LOWORD((value) >> 16)

#ifndef __declspec
#define __declspec(what) PIKES_WIN_DECLSPEC_##what
#define PIKES_WIN_DECLSPEC_selectany PIKES_WEAK
#define PIKES_WIN_DECLSPEC_noinline __attribute__((__noinline__))
#define PIKES_WIN_DECLSPEC_noreturn __attribute__((__noreturn__))
#define PIKES_WIN_DECLSPEC_dllexport __attribute__((__visibility__("default")))
#define PIKES_WIN_DECLSPEC_dllimport
#define PIKES_WIN_DECLSPEC_thread __thread
#define PIKES_WIN_DECLSPEC_align(bytes) __attribute__((__aligned__(bytes)))
#endif

#endif
