/* The only code whose system calls do not trap while pages do. */
#pragma once

#include "wire/syscall.h"

#pragma GCC visibility push(hidden)

extern const char gate_start[], gate_end[];
/* GATE_SYSCALL(SYS_name, up to six arguments) is the result, or a negative errno. */
#define GATE_SYSCALL(...) GATE_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define GATE_SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
    gate_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
long gate_syscall(long number, long a, long b, long c, long d, long e, long f);

/* Returns from a signal handler. */
extern const char gate_return[];
/*
 * These make the call that the registers describe, and go on at the address on top of the stack,
 * which lies below the red zone. The second then traps once more, to resume at gate_after_call.
 */
extern const char gate_call[], gate_call_and_trap[], gate_after_call[];

enum {
    RED_ZONE = 128
};

#pragma GCC visibility pop
