/* Unsigned arithmetic and narrowing that report overflow. A result that overflows is all ones. */
#ifndef PIKES_WIN_INTSAFE_H
#define PIKES_WIN_INTSAFE_H

#include "basetypes.h"

#define INTSAFE_E_ARITHMETIC_OVERFLOW ((HRESULT)0x80070216)
#define BYTE_MAX 0xff
#define USHORT_MAX 0xffff
#define WORD_MAX 0xffff
#define DWORD_MAX 0xffffffff

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define PIKES_WIN_CHECKED(name, type, operation)                    \
    static inline HRESULT name(type Left, type Right, type *Result) \
    {                                                               \
        if (!__builtin_##operation##_overflow(Left, Right, Result)) \
            return S_OK;                                            \
        *Result = (type)-1;                                         \
        return INTSAFE_E_ARITHMETIC_OVERFLOW;                       \
    }
#define PIKES_WIN_ARITHMETIC(prefix, type)    \
    PIKES_WIN_CHECKED(prefix##Add, type, add) \
    PIKES_WIN_CHECKED(prefix##Sub, type, sub) \
    PIKES_WIN_CHECKED(prefix##Mult, type, mul)
#define PIKES_WIN_NARROWING(name, from, to)                             \
    static inline HRESULT name(from Value, to *Result)                  \
    {                                                                   \
        *Result = Value > (to)-1 ? (to)-1 : (to)Value;                  \
        return *Result == Value ? S_OK : INTSAFE_E_ARITHMETIC_OVERFLOW; \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

PIKES_WIN_ARITHMETIC(UShort, USHORT)
PIKES_WIN_ARITHMETIC(UInt, UINT)
PIKES_WIN_ARITHMETIC(ULong, ULONG)
PIKES_WIN_ARITHMETIC(DWord, DWORD)
PIKES_WIN_ARITHMETIC(ULongLong, ULONGLONG)
PIKES_WIN_ARITHMETIC(SizeT, size_t)
PIKES_WIN_NARROWING(ULongToUShort, ULONG, USHORT)
PIKES_WIN_NARROWING(ULongLongToULong, ULONGLONG, ULONG)
PIKES_WIN_NARROWING(SizeTToULong, size_t, ULONG)
PIKES_WIN_NARROWING(SizeTToDWord, size_t, DWORD)

#endif
