/* For hooks in the middle of code, which may have values in any vector register. */
#pragma once

#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Call it before the first hook is in place. */
void pk_vectors_measure(void);

/*
 * Calls the function, and keeps the registers of SSE, AVX and AVX-512. That takes up to 2.7 KB of
 * the stack, which need not be aligned.
 */
uintptr_t pk_call_keeping_vectors(void *argument, uintptr_t (*function)(void *));

#pragma GCC visibility pop
