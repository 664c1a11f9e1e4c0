/* Turns signals into a ring of the doorbell, for a recorder that runs no command. */
#pragma once

#include "record/pool.h"

/* Signals are per process, so there is one pool at a time. It may be NULL at first. */
void interrupts_init(const struct pool *pool);
/* The signals are still caught after it, and do nothing. */
void interrupts_deinit(void);
/* Gives those signals their earlier actions, for a command that has more to do. */
void interrupts_restore(void);

/* SIGINT, SIGTERM, SIGQUIT or SIGHUP has come. */
bool interrupts_want_end(void);
/* SIGIO has come since the last call. */
bool interrupts_take_news(void);
