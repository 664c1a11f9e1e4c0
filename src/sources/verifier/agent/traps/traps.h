/*
 * Exact bounds for direct reads. A guard page is exact only for the end of a block that touches it,
 * and alignment keeps most ends away. So a guarded block's own first and last page are protected
 * too. Each access to them traps, is compared with the bounds, and is then made with the page open.
 *
 * The kernel's accesses would fail instead of trapping. So for as long as any page is protected,
 * every system call traps as well, and the blocks that it names are opened for it. That also shows
 * whatever the traps could not live with, such as a second thread, before it happens. They then
 * stop for good, and leave the process as it would have been without them. They also stop at a
 * budget, since a trap costs microseconds.
 *
 * The process has one thread while they are on, and all their state is changed with asynchronous
 * signals blocked, so there are no locks.
 */
#pragma once

#include "sources/verifier/agent/pool/pool.h"
#include "sources/verifier/agent/traps/gate.h"

#pragma GCC visibility push(hidden)

/* In the kernel's form of a signal set. */
#define SIGNAL_BIT(number) BIT((number)-1)
/* The kernel ends a process that raises one of these while it is blocked. */
#define TRAP_SIGNALS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))
#define ASYNCHRONOUS_SIGNALS \
    (~(TRAP_SIGNALS | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGILL)))

#define ASM_LABEL(name) ".globl " name "\n.hidden " name "\n" name ":\n"

/* Nanoseconds, as on a virtual machine. Fixed costs make a run repeat, as a clock would not. */
enum {
    COST_OF_INSTRUCTION = 25,
    COST_OF_OPENING = 2500, /* a page, and protecting it again */
    COST_OF_SIGNAL = 3500,
    COST_OF_BLOCK = 6000,
    COST_OF_STEP = 12000,
};

struct traps {
    bool is_on;
    enum pk_trap_limit limit; /* why they are off */
    uint64_t spent, budget;
    stack_t stack;        /* of the handlers */
    bool has_handlers;    /* the program has set one that runs on its ordinary stack */
    bool inspects_others; /* it calls ptrace or process_vm_readv, perhaps on a child */
    int loading_locales;  /* calls that are under way */
    uint64_t blocked;     /* those of TRAP_SIGNALS that the program believes to be */
};

extern struct traps traps;

/* For changes outside the handlers. It returns the mask to restore. */
static inline uint64_t traps_block_signals(void)
{
    uint64_t blocked = ASYNCHRONOUS_SIGNALS, before = 0;
    GATE_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &before, sizeof blocked);
    return before;
}

static inline void traps_restore_signals(uint64_t before)
{
    GATE_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
}

/* ---- control.c ---- */

/* Only from the handlers of the traps. */
void traps_stop(enum pk_trap_limit why);
/* Puts the program's own action for a signal in place for a moment, and takes it over again. */
void traps_release_signal(int number);
void traps_claim_signal(int number);
/* Has this thread's system calls trap. A forked child must ask again. */
bool traps_dispatch_calls(void);

static inline uint64_t *mask_of(ucontext_t *context)
{
    return (uint64_t *)&context->uc_sigmask;
}

/* ---- pages.c ---- */

/* It holds no address of the block, which a search for leaks would take for the program's. */
struct trapped_block {
    struct slot slot;
    uint64_t spent;
    bool is_trapped;
    bool is_lent;        /* to a system call, and so accessible */
    bool is_apart;       /* its pages are mappings of their own, even while they are open */
    bool has_open_start; /* only its last page traps */
    bool is_rare;        /* among the first from its stack */
};

static inline uintptr_t start_of(const struct trapped_block *block)
{
    return block_address(block->slot);
}

/* The block in whose slot the address is, if it is trapped. */
struct trapped_block *pages_find(uintptr_t address);
/* Whether the address is on one of the pages that are protected for it. */
bool pages_cover(const struct trapped_block *block, uintptr_t address);
/* Of the page at the address. A block whose page cannot be protected again is given up. */
void pages_open(struct trapped_block *block, uintptr_t address);
void pages_close(struct trapped_block *block, uintptr_t address);
/* A block that has had its share of the budget is given up. */
void pages_charge(struct trapped_block *block, unsigned cost);
/* Makes it accessible for good. */
void pages_give_up(struct trapped_block *block, enum pk_trap_limit why);
void pages_give_up_all(enum pk_trap_limit why);
/*
 * A stack that begins between a block's first and last page is not noticed until it touches the
 * first, and the kernel could not put a signal's frame there. So such first pages stay open.
 */
void pages_allow_for_handlers(void);

/* Each is false if there was nothing to lend. */
bool pages_lend(uintptr_t address);
bool pages_lend_all(void);
void pages_take_back(void);
/* For a call whose end will not be seen. */
void pages_give_up_lent(void);

/* ---- accesses.c. Each is false if the signal was not caused by a trap. ---- */

void accesses_start(void);
bool accesses_on_fault(const siginfo_t *info, ucontext_t *context);
bool accesses_on_step(const siginfo_t *info, ucontext_t *context);
/* For a fault within accesses_make. */
bool accesses_recover(const siginfo_t *info, ucontext_t *context);
/* Leaves a context that was being stepped as the program had it. */
void accesses_end_step(ucontext_t *context);
/* For when the program changes its mappings. */
void accesses_forget_code(void);

enum access {
    ACCESS_READ,
    ACCESS_READ_TO_WRITE, /* the write that follows is the one to check */
    ACCESS_WRITE,
};

struct trapped_run;

/* Makes and checks one access for the interpreter. False if it would fault. */
bool accesses_make(struct trapped_run *run, enum access how, uintptr_t address, unsigned width,
                   uint64_t *value);

/* ---- interpreter.c ---- */

#ifdef __x86_64__
/* Runs the next instruction, or changes nothing and returns false. */
bool interpreter_step(struct trapped_run *run, greg_t *registers);
#endif

/* ---- string_calls.c ---- */

void string_calls_start(void);

/* ---- system_calls.c ---- */

bool system_calls_on_trap(const siginfo_t *info, ucontext_t *context);

/* ---- instruction.c ---- */

struct access_kind {
    bool is_vector;   /* or anything else that may rightly reach beyond a block */
    uint8_t repeated; /* the size of an element of `rep movs` or `rep stos`, or 0 */
    bool is_copy;     /* `movs` */
};

struct access_kind instruction_access(const uint8_t *code);

#pragma GCC visibility pop
