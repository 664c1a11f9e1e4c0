/* Follows the programs that a process starts. Each returns NULL, or why it has no hooks. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

const char *pk_exec_hooks_install(void);
const char *pk_syscall_hook_install(void);
const char *pk_wait_hooks_install(void);

/* In place of libc's syscall(), for SYS_execve and SYS_execveat. */
long pk_exec_by_number(long number, long a, long b, long c, long d, long e);

/* libc's syscall() as it was, and a hook for the numbers that an agent marks. */
#define PK_SYSCALL_NUMBERS 512
extern void *pk_libc_syscall, *pk_timed_syscall_hook;
extern bool pk_is_timed_syscall[PK_SYSCALL_NUMBERS];

#pragma GCC visibility pop
