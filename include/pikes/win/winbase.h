/* Errors, processes, memory, time and text. What is not inline needs libpikes-read. */
#ifndef PIKES_WIN_WINBASE_H
#define PIKES_WIN_WINBASE_H

#include "basetypes.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#define INFINITE 0xFFFFFFFF
#define INVALID_HANDLE_VALUE ((HANDLE)(LONG_PTR)-1)

/* Each thread has its own. */
PIKES_API DWORD GetLastError(void);
PIKES_API VOID SetLastError(DWORD Error);

/* libc's functions under other names: strict C hides them, and their headers take common words. */
EXTERN_C int pikes_win_getpid(void) __asm__("getpid");
EXTERN_C int pikes_win_gettid(void) __asm__("gettid");
EXTERN_C int pikes_win_nanosleep(const struct timespec *, struct timespec *) __asm__("nanosleep");

static inline DWORD GetCurrentProcessId(void)
{
    return (DWORD)pikes_win_getpid();
}

static inline DWORD GetCurrentThreadId(void)
{
    return (DWORD)pikes_win_gettid();
}

static inline VOID Sleep(DWORD Milliseconds)
{
    for (;;) {
        struct timespec Left = {Milliseconds / 1000, Milliseconds % 1000 * 1000000L};
        while (pikes_win_nanosleep(&Left, &Left) != 0 && errno == EINTR)
            continue;
        if (Milliseconds != INFINITE)
            return;
    }
}

static inline VOID GetSystemTimeAsFileTime(LPFILETIME Time)
{
    const LONGLONG SecondsFrom1601To1970 = 11644473600;
    struct timespec Now = {0, 0};
    (void)timespec_get(&Now, TIME_UTC);
    const LONGLONG Ticks = (Now.tv_sec + SecondsFrom1601To1970) * 10000000 + Now.tv_nsec / 100;
    Time->dwLowDateTime = (DWORD)Ticks;
    Time->dwHighDateTime = (DWORD)(Ticks >> 32);
}

PIKES_API VOID GetSystemTime(LPSYSTEMTIME Time);
PIKES_API VOID GetLocalTime(LPSYSTEMTIME Time);
PIKES_API BOOL FileTimeToSystemTime(const FILETIME *From, LPSYSTEMTIME To);
PIKES_API BOOL SystemTimeToFileTime(const SYSTEMTIME *From, LPFILETIME To);
/* As on Windows, this uses today's offset from UTC whatever the date. */
PIKES_API BOOL FileTimeToLocalFileTime(const FILETIME *From, LPFILETIME To);
/* `Zone` must be NULL, which is the process's own. */
PIKES_API BOOL SystemTimeToTzSpecificLocalTime(const TIME_ZONE_INFORMATION *Zone,
                                               const SYSTEMTIME *From, LPSYSTEMTIME To);
/* These count from boot: nanoseconds, and milliseconds. */
PIKES_API BOOL QueryPerformanceCounter(LARGE_INTEGER *Count);
PIKES_API BOOL QueryPerformanceFrequency(LARGE_INTEGER *Frequency);
PIKES_API ULONGLONG GetTickCount64(void);

static inline DWORD GetTickCount(void)
{
    return (DWORD)GetTickCount64();
}

/* There is one heap, and it is malloc's. */
#define HEAP_ZERO_MEMORY 0x8
#define LMEM_FIXED 0x0
#define LMEM_ZEROINIT 0x40
#define LPTR 0x40
#define GMEM_FIXED 0x0
#define GMEM_ZEROINIT 0x40
#define GPTR 0x40
typedef HANDLE HLOCAL, HGLOBAL;

static inline HANDLE GetProcessHeap(void)
{
    static char Heap;
    return &Heap;
}

static inline LPVOID HeapAlloc(HANDLE Heap, DWORD Flags, SIZE_T Size)
{
    (void)Heap;
    return Flags & HEAP_ZERO_MEMORY ? calloc(1, Size) : malloc(Size);
}

static inline BOOL HeapFree(HANDLE Heap, DWORD Flags, LPVOID Memory)
{
    (void)Heap;
    (void)Flags;
    free(Memory);
    return TRUE;
}

static inline HLOCAL LocalAlloc(UINT Flags, SIZE_T Size)
{
    return Flags & LMEM_ZEROINIT ? calloc(1, Size) : malloc(Size);
}

static inline HLOCAL LocalFree(HLOCAL Memory)
{
    free(Memory);
    return NULL;
}

static inline HGLOBAL GlobalAlloc(UINT Flags, SIZE_T Size)
{
    return LocalAlloc(Flags, Size);
}

static inline HGLOBAL GlobalFree(HGLOBAL Memory)
{
    return LocalFree(Memory);
}

/* The process's arguments, quoted so that CommandLineToArgvW gives them back. */
PIKES_API LPSTR GetCommandLineA(void);
PIKES_API LPWSTR GetCommandLineW(void);
#define GetCommandLine PIKES_WIN_AW(GetCommandLine)

#define FORMAT_MESSAGE_MAX_WIDTH_MASK 0x00ff
#define FORMAT_MESSAGE_ALLOCATE_BUFFER 0x0100
#define FORMAT_MESSAGE_IGNORE_INSERTS 0x0200
#define FORMAT_MESSAGE_FROM_STRING 0x0400
#define FORMAT_MESSAGE_FROM_HMODULE 0x0800
#define FORMAT_MESSAGE_FROM_SYSTEM 0x1000
#define FORMAT_MESSAGE_ARGUMENT_ARRAY 0x2000
/* The system's message for a code is its name, such as ERROR_ACCESS_DENIED. */
PIKES_API DWORD FormatMessageA(DWORD Flags, LPCVOID Source, DWORD MessageId, DWORD LanguageId,
                               LPSTR Text, DWORD Count, va_list *Arguments);
PIKES_API DWORD FormatMessageW(DWORD Flags, LPCVOID Source, DWORD MessageId, DWORD LanguageId,
                               LPWSTR Text, DWORD Count, va_list *Arguments);
#define FormatMessage PIKES_WIN_AW(FormatMessage)

/* Both code pages are UTF-8, and there are no others. */
#define CP_ACP 0
#define CP_UTF8 65001
#define MB_ERR_INVALID_CHARS 0x8
PIKES_API int MultiByteToWideChar(UINT CodePage, DWORD Flags, LPCSTR From, int FromSize, LPWSTR To,
                                  int ToCount);
PIKES_API int WideCharToMultiByte(UINT CodePage, DWORD Flags, LPCWSTR From, int FromCount, LPSTR To,
                                  int ToSize, LPCSTR DefaultChar, PBOOL UsedDefaultChar);

#endif
