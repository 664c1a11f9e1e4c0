/* Keeps each thread's level, and reports the calls that its level forbids. */
#include "base/linux.h"
#include "sources/verifier/agent/core.h"
#include "sources/verifier/agent/sync/sync.h"
#include "wire/hash.h"

#include <pikes/verifier.h>
#include <stdlib.h>

enum {
    LEVEL_RAISED = 2,
    LEVEL_HANDLER = 3,
};

static __thread struct {
    uint32_t spin_locks;
    uint32_t sections;
    uint32_t handlers;  /* too high after a jump out of one, until the next look at the stack */
    uint32_t inherited; /* handlers below those on the stack, within which the process was forked */
    struct running_handler innermost;
    pk_stack raised;   /* where it went to level 2 */
    uint32_t reported; /* the node of the last call that was */
    bool is_exiting;   /* from a handler, which has been reported */
} self;

static void update(const char *cause, const void *lock, pk_stack stack)
{
    uint8_t old = verifier_thread.level;
    uint8_t new = self.handlers                      ? LEVEL_HANDLER
                  : self.spin_locks || self.sections ? LEVEL_RAISED
                                                     : 0;
    if (new == old)
        return;
    verifier_thread.level = new;
    if (!old)
        self.raised = stack;
    if (!verifier_is_verified(stack))
        return;
    if (new > old)
        VERIFIER_COUNT(raises);
    verifier_log(PK_LOG_LEVELS, stack, cause,
                 (struct pk_log_entry){.action = new > old ? PK_ACTION_RAISE : PK_ACTION_LOWER,
                                       .address = (uintptr_t)lock,
                                       .size = old,
                                       .detail = new});
}

/* A handler can be left by siglongjmp, setcontext or an exception. The stack shows them all. */
static void notice_jumps(pk_stack stack)
{
    if (!self.handlers && !self.inherited)
        return;
    unsigned found = handlers_in(stack);
    self.inherited = MIN(self.inherited, found);
    self.handlers = MIN(self.handlers, found - self.inherited);
    update("jump", NULL, stack);
}

static void count(uint32_t *depth, bool is_entering)
{
    if (is_entering)
        ++*depth;
    else if (*depth)
        --*depth;
}

void level_spin_lock(const void *lock, bool is_taken, pk_stack stack)
{
    notice_jumps(stack);
    count(&self.spin_locks, is_taken);
    update("spin lock", lock, stack);
}

void level_handler(struct running_handler *handler, bool is_entering, pk_stack stack)
{
    struct running_handler outer = self.innermost;
    self.innermost = *handler;
    *handler = outer;
    if (is_entering)
        notice_jumps(stack);
    count(is_entering || self.handlers ? &self.handlers : &self.inherited, is_entering);
    update("signal", NULL, stack);
}

/* A child that is forked in a handler may live there for good, as a server's workers do. */
void level_start(void)
{
    self.inherited += self.handlers;
    self.handlers = self.reported = 0;
    self.is_exiting = false;
    verifier_thread.level = self.spin_locks || self.sections ? LEVEL_RAISED : 0;
}

PK_HOOK void pikes_verifier_realtime_(int is_entering)
{
    if (!verifier_enter(PK_CHECK_IRQL))
        return;
    pk_stack stack = verifier_stack();
    notice_jumps(stack);
    count(&self.sections, is_entering);
    update("real time", NULL, stack);
    verifier_leave();
}

/* What libc does within a reported call, such as printf's malloc, is the same fault. */
static bool is_new_fault(pk_stack stack)
{
    const struct pk_verifier_node *node = verifier_node(stack);
    uint32_t number = verifier_node_number(node);
    if (!(node->flags & PK_NODE_VERIFIED) || self.is_exiting ||
        (self.reported && number != self.reported && node_descends_from(number, self.reported)))
        return false;
    self.reported = number;
    return true;
}

static void check_in_handler(const char *name, enum hazard hazard, pk_stack stack)
{
    if (!(hazard & (HAZARD_UNSAFE | HAZARD_SLEEPS)) || !is_new_fault(stack))
        return;
    bool is_unsafe = hazard & HAZARD_UNSAFE;
    const char *signal = signal_abbreviation(self.innermost.signal);
    struct finding finding = {
        is_unsafe ? PK_FINDING_UNSAFE_IN_SIGNAL : PK_FINDING_BLOCKING_AT_RAISED_LEVEL,
        stack,
    };
    /* The fault is the handler's, whichever calls it makes and wherever the signal arrives. */
    uint16_t module = (uint16_t)modules_find(self.innermost.function);
    finding.site = pk_hash_word(modules_identity(module),
                                self.innermost.function - verifier_module(module)->bias) |
                   1;
    verifier_report(&finding, "%s %s at level 3, in a handler for %s%s", name,
                    is_unsafe ? "is not async-signal-safe, and was called" : "was called",
                    signal ? "SIG" : "a real-time signal", signal ? signal : "");
}

void level_check(const char *name, enum hazard hazard, pk_stack stack)
{
    notice_jumps(stack);
    if (self.handlers) {
        check_in_handler(name, hazard, stack);
    } else if (verifier_thread.level && hazard & HAZARD_BLOCKS && is_new_fault(stack)) {
        struct finding finding = {
            PK_FINDING_BLOCKING_AT_RAISED_LEVEL, stack, {{"level raised", self.raised}}};
        verifier_report(&finding, "%s may block, and was called at level 2, %s", name,
                        self.spin_locks ? "under a spin lock" : "in a real-time section");
    }
}

void sync_raised_call(const char *name, pk_stack stack)
{
    level_check(name, HAZARD_LOCKS, stack);
}

PK_HOOK void(exit)(int status)
{
    level_note_call("exit", HAZARD_UNSAFE);
    self.is_exiting = self.handlers;
    PK_NEXT(exit)(status);
    __builtin_unreachable();
}
