/* Follows the programs that a process starts. Each returns NULL, or why it has no hooks. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

const char *pk_exec_hooks_install(void);
const char *pk_syscall_hook_install(void);
const char *pk_wait_hooks_install(void);

/* In place of libc's syscall(), for SYS_execve and SYS_execveat. */
long pk_exec_by_number(long number, long a, long b, long c, long d, long e);

/* libc's syscall() as it was. */
extern void *pk_libc_syscall;

#pragma GCC visibility pop
