/*
 * The signal that the timers send. It is the one that glibc keeps for setuid, because libc will not
 * let a program handle, block or wait for that. So SIGPROF and all masks stay the program's own.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

enum {
    PK_SAMPLE_SIGNAL = 33
};

/* `on_timer` runs with every signal blocked, on the alternate stack. False if that cannot be. */
bool pk_signal_take(void (*on_timer)(const ucontext_t *context, const siginfo_t *info));
/* Call it after anything that may have made the first thread, since glibc then takes the signal. */
void pk_signal_retake(void);
void pk_signal_unblock(void);
/* sigaddset and sigdelset refuse this signal. */
void pk_signal_put_in_set(sigset_t *set, bool is_member);
