/* Shows how far long reading has come, if standard error is a terminal, and handles Ctrl-C in it.
 */
#pragma once

#include "base/watch.h"

/* For a reader of files. There is one for the process. */
struct watch *progress_watch(void);
/* Before writing results. From then on nothing is shown, if they could reach a terminal. */
void progress_yield_to(int fd);

enum on_interrupt {
    INTERRUPT_ENDS_READING, /* the command goes on with what it has */
    INTERRUPT_FAILS_READING,
};

/* Call it once the input is open. Without it, or at a second Ctrl-C, the process ends at once. */
void progress_catch_interrupts(enum on_interrupt choice);
bool progress_was_interrupted(void);
/* After an interrupt: says so, and ends the process by that signal, as a shell expects. */
void progress_exit_if_interrupted(bool has_failed);
