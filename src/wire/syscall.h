/*
 * System calls without libc, which may choose another call than the one named, act on a
 * cancellation, or be replaced by the program. These leave errno alone and need no stack.
 */
#pragma once

#include "wire/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/*
 * PK_SYSCALL(SYS_name, up to six arguments) is the result, or a negative errno. It is for pikes'
 * own calls: one that the program's sandbox forbids is not made, and gives -EPERM.
 */
#define PK_SYSCALL(...) PK_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define PK_SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
    pk_own_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline __attribute__((always_inline)) long pk_syscall(long number, long a, long b, long c,
                                                             long d, long e, long f)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e,
                     x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#endif
}

static inline __attribute__((always_inline)) long pk_own_syscall(long number, long a, long b,
                                                                 long c, long d, long e, long f)
{
    return pk_is_forbidden(number) ? -EPERM : pk_syscall(number, a, b, c, d, e, f);
}

/* For calls that return an address. */
static inline bool pk_syscall_failed(long result)
{
    return (unsigned long)result > -4096UL;
}

/* The manual lists `stat`, which is another call where the kernel has none of that name. */
static inline long pk_stat(const char *path, struct stat *status)
{
#ifdef SYS_stat
    if (!pk_is_forbidden(SYS_stat))
        return PK_SYSCALL(SYS_stat, path, status);
#endif
    return PK_SYSCALL(SYS_newfstatat, AT_FDCWD, path, status);
}
