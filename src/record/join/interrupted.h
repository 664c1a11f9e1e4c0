/* Undoes what a stop does to the system call that a thread is blocked in. */
#pragma once

#include "record/join/hold.h"

/* Before any stop: notes for how long the threads have slept whose timeouts would start over. */
void interrupted_prepare(struct hold *hold);
/* Changes a stopped thread's `registers`, and returns whether it did. */
bool interrupted_mend(struct hold *hold, struct held *thread);

/* Whether the thread was blocked in a call, which the kernel will make again. */
bool interrupted_is_blocked(const struct user_regs_struct *registers);
/* Does to the registers what the kernel would, for a thread that goes on without its help. */
void interrupted_rewind(struct user_regs_struct *registers);
/* The registers as the program has them, without what a mended transfer has added. */
struct user_regs_struct interrupted_own_registers(const struct hold *hold,
                                                  const struct held *thread);
