/* Takes SIGTRAP for watchpoints. The program keeps its own use of that signal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* Called in the thread that wrote to the address, just after the instruction. */
typedef void pk_trap_handler(uintptr_t address, uint64_t tag, const ucontext_t *context);

void pk_trap_take(pk_trap_handler *handler);
