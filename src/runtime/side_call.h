/* Runs slow and rare work on a stack of pikes' own, since the program's may be nearly used up. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PK_SIDE_STACK_SIZE = 64 << 10
};

/*
 * Calls the function on a side stack, or in place if the thread is on one already or none can be
 * had. It takes about 150 bytes of the caller's stack, where it leaves the callee-saved registers
 * for a leak scan to find, and two system calls. It does not itself change errno, and is safe in a
 * signal handler and in the child of fork or vfork.
 *
 * Every signal but those of a fault is blocked meanwhile, including the two with which glibc
 * cancels a thread and changes its user. So the function must not wait for long, nor start a thread
 * or a program, which would inherit the mask. It must return, and not run the program's code.
 */
void pk_side_call(void (*function)(void *), void *argument);

/*
 * Has this thread make its side calls in place while it is on that signal stack. If it left, the
 * kernel would put the next signal's frame at the stack's top, over the handler that is running.
 */
void pk_side_calls_stay_on(void *signal_stack, size_t size);

/* Whether a stack pointer of this thread is on its side stack, or has run into the guard below. */
bool pk_is_on_side_stack(uintptr_t sp);
