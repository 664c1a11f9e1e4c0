/*
 * What all the checks share in a verified program. A hook has this shape:
 *
 *     if (!verifier_enter(PK_CHECK_IO))
 *         return PK_NEXT(close)(fd);
 *     pk_stack stack = verifier_stack();
 *     if (verifier_is_verified(stack))
 *         ...
 *     verifier_leave();
 *     return PK_NEXT(close)(fd);
 *
 * Everything here is safe in any thread and in a signal handler, and allocates nothing.
 */
#pragma once

#include "agent/agent.h"
#include "base/macros.h"
#include "runtime/stack.h"
#include "sources/verifier/agent/table.h"
#include "sources/verifier/wire/verifier.h"
#include "wire/clock.h"

#include <errno.h>
#include <signal.h>

#pragma GCC visibility push(hidden)

struct verifier {
    /* A page that the kernel zeroes in a child: 0 until this process has started its checks. */
    uint32_t *generation;
    struct pk_verifier_settings settings; /* a private copy; no checks if there is no tool */
    struct pk_verifier_header *header;
    struct pk_verifier_process *process; /* hang settings are read from here */
    size_t page_size;
    struct table tables[PK_TABLES]; /* those of its slot */
};

struct verifier_thread {
    uint32_t generation; /* in which `tid` was read */
    uint32_t tid;
    uint32_t tag;
    const char *tag_text;
    int saved_errno;
    int *errno_at;   /* which spares two calls into libc in each hook */
    bool is_busy;    /* between verifier_enter and verifier_leave, where hooks only forward */
    bool holds_pool; /* any of the allocator's locks */
    uint8_t arena;   /* that it allocates from */
    bool has_loaded; /* the loader has allocated, so there may be new modules */
    bool is_ending;  /* the process ends with what the thread reports now */
    uint32_t interrupted_hooks; /* by signal handlers that have not returned */
    uint64_t deferred_signals;  /* they wait until it gives up the allocator's lock */
    uint8_t level;              /* 0, 2 or 3; the irql check keeps it */
};

extern struct verifier verifier;
extern __thread struct verifier_thread verifier_thread;

/* Takes a slot in the tool's memory, at first and again after a fork. */
void verifier_catch_up(void);

/* True if any of `checks` is on and the call is not the verifier's own. Follow it with leave. */
static inline bool verifier_enter(uint32_t checks)
{
    if (verifier_thread.is_busy)
        return false;
    /* Pairs with the store in start_process. */
    if (UNLIKELY(verifier_thread.generation != LOAD_ACQUIRE(verifier.generation) ||
                 !verifier_thread.generation))
        verifier_catch_up();
    if (!(verifier.settings.checks & checks))
        return false;
    verifier_thread.is_busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    verifier_thread.saved_errno = *verifier_thread.errno_at;
    return true;
}

/* Puts errno back as it was at verifier_enter. */
static inline void verifier_leave(void)
{
    *verifier_thread.errno_at = verifier_thread.saved_errno;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    verifier_thread.is_busy = false;
}

static inline bool verifier_checks(uint32_t checks)
{
    return verifier.settings.checks & checks;
}

/* The rest is for use between verifier_enter and verifier_leave. */

/* A locked addition would wait for every store before it. */
static ALWAYS_INLINE void verifier_add(uint64_t *counter, int change)
{
    if (pk_is_single_threaded())
        *counter += (uint64_t)change;
    else
        __atomic_fetch_add(counter, (uint64_t)change, __ATOMIC_RELAXED);
}

/* VERIFIER_COUNT(spin_locks) */
#define VERIFIER_COUNT(counter) verifier_add(&verifier.process->statistics.counter, 1)

/* Tells the tool, once, that a part of this process goes unchecked. */
void verifier_note_gap(enum pk_gap gap);

/* ---- The tables of the process's slot ---- */

void *verifier_grow(enum pk_table table, uint32_t index);

/* NULL if the table does not reach so far. */
static ALWAYS_INLINE void *verifier_find(enum pk_table table, uint32_t index)
{
    return table_find(&verifier.tables[table], pk_table_shape(table), index);
}

/* NULL if it cannot be made to. */
static ALWAYS_INLINE void *verifier_reach(enum pk_table table, uint32_t index)
{
    void *item = verifier_find(table, index);
    return LIKELY(item) ? item : verifier_grow(table, index);
}

/* ---- Stacks and modules ---- */

/* The stack of the call that was hooked, at any depth within the hook: agents' frames are left out.
 */
#define verifier_stack() pk_stack_capture(PK_CALLER)

enum {
    FIRST_NODES_BY_STACK = 2048
};

#define NODES_BY_STACK ((struct pk_table_shape){sizeof(void *), FIRST_NODES_BY_STACK})

extern struct table verifier_nodes_by_stack;
struct pk_verifier_node *verifier_add_nodes(pk_stack stack);

static ALWAYS_INLINE struct pk_verifier_node *verifier_known_node(pk_stack stack)
{
    struct pk_verifier_node **known = table_find(&verifier_nodes_by_stack, NODES_BY_STACK, stack);
    /* Pairs with the swap in add_nodes. */
    return LIKELY(known) ? LOAD_ACQUIRE(known) : NULL;
}

/* Makes the stack known to the tool. Node 0, with no flags, stands for none. */
static inline struct pk_verifier_node *verifier_node(pk_stack stack)
{
    struct pk_verifier_node *node = verifier_known_node(stack);
    return LIKELY(node) ? node : verifier_add_nodes(stack);
}

static inline uint32_t verifier_node_number(const struct pk_verifier_node *node)
{
    return node->number;
}

/* Whether the call belongs to a verified module: its nearest caller outside libc and libstdc++. */
static inline bool verifier_is_verified(pk_stack stack)
{
    return verifier_node(stack)->flags & PK_NODE_VERIFIED;
}

/* What the tool sees of a module. One that it does not know has no path and no role. */
static ALWAYS_INLINE struct pk_verifier_module *verifier_module(uint16_t number)
{
    extern struct pk_verifier_module verifier_unknown_module;
    struct pk_verifier_module *module = verifier_find(PK_TABLE_MODULES, number);
    return LIKELY(module) ? module : &verifier_unknown_module;
}

/* The last part of the path of a module, by its number. "" for 0. */
const char *verifier_module_name(unsigned module);

/* ---- Findings ---- */

struct related_stack {
    const char *role; /* under 60 characters; NULL ends a list */
    pk_stack stack;
};

struct finding {
    enum pk_finding_kind kind;
    pk_stack stack;
    struct related_stack related[PK_VERIFIER_RELATED];
    uint64_t key;     /* findings are the same if their kinds, stacks and keys are */
    uint64_t site;    /* if not 0, it stands for the stack in that comparison */
    uint64_t address; /* of the block, lock or request; these four may be 0 */
    uint64_t size;
    uint32_t tag;
    uint16_t module; /* the one at fault, if that is not the stack's owner */
};

/* Counts it. The message is made only the first time; the format takes no floats or positions. */
void verifier_report(const struct finding *finding, const char *format, ...) PRINTF(2, 3);

/* Marks the newest finding of a kind as the one that the process ends with. */
void verifier_mark_fatal(enum pk_finding_kind kind);
/* Takes back what was reported of a stack. */
void verifier_withdraw(enum pk_finding_kind kind, pk_stack stack);

/* ---- Logs ---- */

/*
 * Fills in the time, thread, processor and stack, and overwrites the ring's oldest entry. What the
 * other members mean is in wire/verifier_events.h. `name` may be NULL.
 */
void verifier_log(enum pk_log log, pk_stack stack, const char *name, struct pk_log_entry entry);

/* ---- Injection. A decision depends on the seed, the stack and how often it has been asked. ----
 */

struct failure {
    enum pk_fail_calls calls; /* which kind this is */
    const char *name;         /* "read" */
    int error;
    int descriptor; /* or -1 */
    uint64_t size;
    uint32_t tag;
};

/* Whether to fail this call. If so it has been counted and logged. It applies every setting. */
bool verifier_should_fail(pk_stack stack, const struct failure *failure);
/* For the pending check: 0 to leave the call alone, or else random bits to choose a result by. */
uint64_t verifier_should_pend(pk_stack stack);

/* ---- The allocator ---- */

/* Has sync_block_freed called when the heap block that holds the address is freed, if there is one.
 */
void pool_watch(const void *address);
/* Of a buffer that is about to go to the kernel, whose own access raises no signal. */
void pool_check_buffer(pk_stack stack, const void *buffer, size_t size, bool is_written);

/* ---- What the core calls in the checks of sync/ and io/ ---- */

#define OPTIONAL __attribute__((weak))

/* In a new process, before any other hook passes verifier_enter. It must not start a thread. */
OPTIONAL void sync_start(bool is_forked);
OPTIONAL void io_start(bool is_forked);
/* The allocator was called while verifier_thread.level is above 0. */
OPTIONAL void sync_raised_call(const char *name, pk_stack stack);
OPTIONAL void sync_block_freed(uintptr_t address, size_t size);
OPTIONAL void sync_module_unloaded(uintptr_t address, size_t size);
/* After the program's own destructors. */
OPTIONAL void io_at_exit(void);

#pragma GCC visibility pop
