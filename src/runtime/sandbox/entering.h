/* Sees a program enter a sandbox, and keeps pikes within it from then on. */
#pragma once

/*
 * Makes a call of the program's to prctl or seccomp. Like libc's function, it returns -1 and sets
 * errno on failure.
 */
long pk_sandbox_forward(long number, long a, long b, long c, long d, long e);

/* For such a call that the program is about to make by itself. It is taken to succeed. */
void pk_sandbox_expect(long number, long a, long b, long c);
