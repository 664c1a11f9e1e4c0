/* Runs slow and rare work on a stack of pikes' own, since the program's may be nearly used up. */
#pragma once

#include <stdbool.h>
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
 * The interposer defines this: whether the stack pointer is on its signal stack, with room for a
 * call below. Such a call stays there, since the kernel puts a signal's frame at the top of that
 * stack whenever the thread is off it.
 */
__attribute__((weak, visibility("hidden"))) bool pk_signal_stack_has_room(uintptr_t sp);

/* Whether a stack pointer of this thread is on its side stack, or has run into the guard below. */
bool pk_is_on_side_stack(uintptr_t sp);
