/* Makes a system call of the program's that a function of ours has taken over from libc. */
#pragma once

#include "wire/syscall.h"

/* The interposer defines this, so that its observers see the call. */
__attribute__((weak, visibility("hidden"))) long
pk_observed_program_call(long number, long a, long b, long c, long d, long e);

/* It gives a negative errno. */
static inline long pk_program_call(long number, long a, long b, long c, long d, long e)
{
    return pk_observed_program_call ? pk_observed_program_call(number, a, b, c, d, e)
                                    : pk_syscall(number, a, b, c, d, e, 0);
}
