/*
 * String functions that cut what does not fit, and always end the result. The Cch forms count
 * characters, and the Cb forms bytes. The Printf forms need libpikes-read.
 */
#ifndef PIKES_WIN_STRSAFE_H
#define PIKES_WIN_STRSAFE_H

#include "windows.h"

#define STRSAFE_MAX_CCH 2147483647
#define STRSAFE_E_INVALID_PARAMETER ((HRESULT)0x80070057)
#define STRSAFE_E_INSUFFICIENT_BUFFER ((HRESULT)0x8007007A)

/* NOLINTBEGIN(bugprone-macro-parentheses): these paste types. */
/* Defines the functions for one kind of character, with sizes counted in `unit`s of a character. */
#define PIKES_WIN_STRSAFE(Cx, AW, Char, unit, print)                                             \
    static inline HRESULT String##Cx##Length##AW(const Char *Text, size_t Size, size_t *Length)  \
    {                                                                                            \
        size_t Count = 0;                                                                        \
        const size_t Room = Text && Size / unit <= STRSAFE_MAX_CCH ? Size / unit : 0;            \
        while (Count < Room && Text[Count])                                                      \
            Count++;                                                                             \
        if (Length)                                                                              \
            *Length = Count < Room ? Count * unit : 0;                                           \
        return Count < Room ? S_OK : STRSAFE_E_INVALID_PARAMETER;                                \
    }                                                                                            \
    static inline HRESULT String##Cx##CopyN##AW(Char *To, size_t Size, const Char *From,         \
                                                size_t Most)                                     \
    {                                                                                            \
        size_t Count = 0;                                                                        \
        if (Size / unit - 1 >= STRSAFE_MAX_CCH)                                                  \
            return STRSAFE_E_INVALID_PARAMETER;                                                  \
        for (; Count < Most / unit && Count < Size / unit - 1 && From[Count]; Count++)           \
            To[Count] = From[Count];                                                             \
        const BOOL Cut = Count < Most / unit && From[Count];                                     \
        To[Count] = 0;                                                                           \
        return Cut ? STRSAFE_E_INSUFFICIENT_BUFFER : S_OK;                                       \
    }                                                                                            \
    static inline HRESULT String##Cx##Copy##AW(Char *To, size_t Size, const Char *From)          \
    {                                                                                            \
        return String##Cx##CopyN##AW(To, Size, From, SIZE_MAX);                                  \
    }                                                                                            \
    static inline HRESULT String##Cx##Cat##AW(Char *To, size_t Size, const Char *From)           \
    {                                                                                            \
        size_t Used;                                                                             \
        const HRESULT Result = String##Cx##Length##AW(To, Size, &Used);                          \
        return FAILED(Result) ? Result                                                           \
                              : String##Cx##Copy##AW(To + Used / unit, Size - Used, From);       \
    }                                                                                            \
    static inline HRESULT String##Cx##VPrintf##AW(Char *To, size_t Size, const Char *Format,     \
                                                  va_list Arguments)                             \
    {                                                                                            \
        if (Size / unit - 1 >= STRSAFE_MAX_CCH)                                                  \
            return STRSAFE_E_INVALID_PARAMETER;                                                  \
        return print(To, Size / unit, Format, Arguments) < 0 ? STRSAFE_E_INSUFFICIENT_BUFFER     \
                                                             : S_OK;                             \
    }                                                                                            \
    static inline HRESULT String##Cx##Printf##AW(Char *To, size_t Size, const Char *Format, ...) \
    {                                                                                            \
        va_list Arguments;                                                                       \
        va_start(Arguments, Format);                                                             \
        const HRESULT Result = String##Cx##VPrintf##AW(To, Size, Format, Arguments);             \
        va_end(Arguments);                                                                       \
        return Result;                                                                           \
    }                                                                                            \
    /* It takes no flags. */                                                                     \
    static inline HRESULT String##Cx##PrintfEx##AW(                                              \
        Char *To, size_t Size, Char **End, size_t *Left, DWORD Flags, const Char *Format, ...)   \
    {                                                                                            \
        va_list Arguments;                                                                       \
        va_start(Arguments, Format);                                                             \
        const HRESULT Result = Flags ? STRSAFE_E_INVALID_PARAMETER                               \
                                     : String##Cx##VPrintf##AW(To, Size, Format, Arguments);     \
        va_end(Arguments);                                                                       \
        size_t Used = 0;                                                                         \
        if (Result == STRSAFE_E_INVALID_PARAMETER ||                                             \
            FAILED(String##Cx##Length##AW(To, Size, &Used)))                                     \
            return STRSAFE_E_INVALID_PARAMETER;                                                  \
        if (End)                                                                                 \
            *End = To + Used / unit;                                                             \
        if (Left)                                                                                \
            *Left = Size - Used;                                                                 \
        return Result;                                                                           \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
PIKES_WIN_STRSAFE(Cch, A, char, 1, vsprintf_s)
PIKES_WIN_STRSAFE(Cb, A, char, 1, vsprintf_s)
PIKES_WIN_STRSAFE(Cch, W, wchar_t, 1, vswprintf_s)
PIKES_WIN_STRSAFE(Cb, W, wchar_t, sizeof(wchar_t), vswprintf_s)
#undef PIKES_WIN_STRSAFE

#define StringCchLength PIKES_WIN_AW(StringCchLength)
#define StringCchCopy PIKES_WIN_AW(StringCchCopy)
#define StringCchCopyN PIKES_WIN_AW(StringCchCopyN)
#define StringCchCat PIKES_WIN_AW(StringCchCat)
#define StringCchPrintf PIKES_WIN_AW(StringCchPrintf)
#define StringCchPrintfEx PIKES_WIN_AW(StringCchPrintfEx)
#define StringCchVPrintf PIKES_WIN_AW(StringCchVPrintf)
#define StringCbLength PIKES_WIN_AW(StringCbLength)
#define StringCbCopy PIKES_WIN_AW(StringCbCopy)
#define StringCbCopyN PIKES_WIN_AW(StringCbCopyN)
#define StringCbCat PIKES_WIN_AW(StringCbCat)
#define StringCbPrintf PIKES_WIN_AW(StringCbPrintf)
#define StringCbPrintfEx PIKES_WIN_AW(StringCbPrintfEx)
#define StringCbVPrintf PIKES_WIN_AW(StringCbVPrintf)

#endif
