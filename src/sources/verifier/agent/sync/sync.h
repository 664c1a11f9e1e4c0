/* What the checks of levels and locks share with each other and with those of I/O. */
#pragma once

#include "sources/verifier/agent/verifier.h"

#pragma GCC visibility push(hidden)

/* Starts a hook that the system's headers may not declare. */
#define DEFINE_HOOK(type, name, parameters) \
    PK_HOOK type name parameters;           \
    PK_HOOK type name parameters

/* ---- A lock for rare work. Signals wait while it is held, so handlers may take it too. ---- */

struct latch {
    uint32_t state; /* 0: free; 1: held; 2: and someone may be asleep */
    uint64_t signal_mask;
};

void latch_take(struct latch *latch);
void latch_release(struct latch *latch);
/* The same within pk_side_call, where signals wait already. */
void latch_enter(struct latch *latch);
void latch_exit(struct latch *latch);

/* ---- Levels ---- */

/* What is wrong with a call above level 0. */
enum hazard {
    HAZARD_BLOCKS = 1, /* at level 2 */
    HAZARD_UNSAFE = 2, /* in a handler */
    HAZARD_SLEEPS = 4, /* it is safe in a handler, but does nothing except wait */
    HAZARD_LOCKS = HAZARD_BLOCKS | HAZARD_UNSAFE,
};

/* These are for use between verifier_enter and verifier_leave. */
void level_check(const char *name, enum hazard hazard, pk_stack stack);
void level_spin_lock(const void *lock, bool is_taken, pk_stack stack);

struct running_handler {
    int signal;
    uintptr_t function;
};

/* Exchanges *handler with the thread's innermost, so pass the same one when leaving. */
void level_handler(struct running_handler *handler, bool is_entering, pk_stack stack);
void level_start(void);

/* For the start of a hook. */
static ALWAYS_INLINE void level_note_call(const char *name, enum hazard hazard)
{
    if (UNLIKELY(verifier_thread.level) && hazard && verifier_enter(PK_CHECK_IRQL)) {
        level_check(name, hazard, verifier_stack());
        verifier_leave();
    }
}

/* ---- Signal handlers ---- */

void handlers_start(void);
/* How many asynchronous handlers the stack is within. */
unsigned handlers_in(pk_stack stack);
/* Whether the program has a handler that makes a blocked call fail with EINTR. */
bool handlers_interrupt_calls(void);

#pragma GCC visibility pop
