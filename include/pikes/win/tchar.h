/* Text functions that are wide if UNICODE or _UNICODE is defined, and otherwise narrow. */
#ifndef PIKES_WIN_TCHAR_H
#define PIKES_WIN_TCHAR_H

#include "windows.h"

#if defined(UNICODE) || defined(_UNICODE)
#define PIKES_WIN_T(narrow, wide) wide
#else
#define PIKES_WIN_T(narrow, wide) narrow
#endif

typedef PIKES_WIN_T(char, wchar_t) _TCHAR;
#define __T(text) PIKES_WIN_T(text, L##text)
#define _T(text) __T(text)
#define _TEXT(text) __T(text)
#define _tmain(...) PIKES_WIN_T(main(__VA_ARGS__), wmain(__VA_ARGS__))

#define _tprintf PIKES_WIN_T(printf_s, wprintf)
#define _ftprintf PIKES_WIN_T(fprintf_s, fwprintf)
#define _stprintf_s PIKES_WIN_T(sprintf_s, swprintf_s)
#define _tcslen PIKES_WIN_T(strlen, wcslen)
#define _tcscmp PIKES_WIN_T(strcmp, wcscmp)
#define _tcsncmp PIKES_WIN_T(strncmp, wcsncmp)
#define _tcsicmp PIKES_WIN_T(_stricmp, _wcsicmp)
#define _tcsnicmp PIKES_WIN_T(_strnicmp, _wcsnicmp)
#define _tcscpy PIKES_WIN_T(strcpy, wcscpy)
#define _tcscpy_s PIKES_WIN_T(strcpy_s, wcscpy_s)
#define _tcsncpy_s PIKES_WIN_T(strncpy_s, wcsncpy_s)
#define _tfullpath PIKES_WIN_T(_fullpath, _wfullpath)
#define _vsctprintf PIKES_WIN_T(_vscprintf, _vscwprintf)
#define _tcschr PIKES_WIN_T(strchr, wcschr)
#define _tcsstr PIKES_WIN_T(strstr, wcsstr)
#define _tcstoul PIKES_WIN_T(strtoul, wcstoul)
#define _ttoi PIKES_WIN_T(atoi, _wtoi)

#endif
