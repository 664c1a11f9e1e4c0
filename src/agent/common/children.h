/* Follows the programs that a process starts. Each returns NULL, or why it has no hooks. */
#pragma once

#pragma GCC visibility push(hidden)

const char *pk_exec_hooks_install(void);
const char *pk_wait_hooks_install(void);

#pragma GCC visibility pop
