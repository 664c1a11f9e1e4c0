/*
 * For code that asks which Windows it runs on, and then looks for newer functions by name. Link
 * with libpikes-read.
 */
#ifndef PIKES_WIN_LIBLOADERAPI_H
#define PIKES_WIN_LIBLOADERAPI_H

#include "basetypes.h"

typedef struct pikes_win_module *HINSTANCE, *HMODULE;
/* Compilers let this one type be cast to any other function's without a warning. */
typedef void (*FARPROC)(void);

/* They know only the system's libraries whose functions pikes has, such as tdh.dll. */
PIKES_API HMODULE LoadLibraryA(LPCSTR Name);
PIKES_API HMODULE LoadLibraryW(LPCWSTR Name);
PIKES_API FARPROC GetProcAddress(HMODULE Module, LPCSTR Name);
#define LoadLibrary PIKES_WIN_AW(LoadLibrary)

static inline BOOL FreeLibrary(HMODULE Module)
{
    return Module != NULL;
}

#define VER_PLATFORM_WIN32_NT 2

/* NOLINTBEGIN(bugprone-macro-parentheses) */
/* The version is that of Windows 10, whose tracing functions these headers follow. */
#define PIKES_WIN_VERSION(AW, Char)                                \
    typedef struct _OSVERSIONINFO##AW {                            \
        DWORD dwOSVersionInfoSize;                                 \
        DWORD dwMajorVersion;                                      \
        DWORD dwMinorVersion;                                      \
        DWORD dwBuildNumber;                                       \
        DWORD dwPlatformId;                                        \
        Char szCSDVersion[128];                                    \
    } OSVERSIONINFO##AW, *LPOSVERSIONINFO##AW;                     \
    static inline BOOL GetVersionEx##AW(OSVERSIONINFO##AW *Answer) \
    {                                                              \
        if (Answer->dwOSVersionInfoSize != sizeof *Answer)         \
            return FALSE;                                          \
        Answer->dwMajorVersion = 10;                               \
        Answer->dwMinorVersion = Answer->dwBuildNumber = 0;        \
        Answer->dwPlatformId = VER_PLATFORM_WIN32_NT;              \
        Answer->szCSDVersion[0] = 0;                               \
        return TRUE;                                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
PIKES_WIN_VERSION(A, CHAR)
PIKES_WIN_VERSION(W, WCHAR)
#undef PIKES_WIN_VERSION
#define OSVERSIONINFO PIKES_WIN_AW(OSVERSIONINFO)
#define LPOSVERSIONINFO PIKES_WIN_AW(LPOSVERSIONINFO)
#define GetVersionEx PIKES_WIN_AW(GetVersionEx)

#endif
