/*
 * Shows the program's system calls to agents. The instructions that enter the kernel are patched,
 * so the calls that libc makes inside itself are seen too, and a function that stays in user space
 * costs nothing. No signal is used, so no call fails with EINTR that would not have done so alone.
 */
#pragma once

#include "runtime/stack.h"
#include "wire/sandbox.h"

#include <link.h>

#pragma GCC visibility push(hidden)

struct pk_system_call {
    long number;
    long arguments[6];
    long result;             /* or a negative errno; only for `after` */
    struct pk_caller caller; /* pk_stack_capture of this starts at the call itself */
    /* It may be the child of a vfork, which has its parent's memory and thread-local state. */
    bool may_be_vfork_child;
};

/*
 * Both functions may be NULL, and need not keep errno. They run on the program's stack, at any
 * point of the program, also inside its allocator or a signal handler, and may be interrupted and
 * entered again. Their own system calls must go through PK_SYSCALL, or they would see those too.
 *
 * `after` does not follow a call that never returns, as by exit, cancellation or a jump out of a
 * handler. After a fork or a clone it runs only in the parent. Neither runs for the calls that
 * pikes makes while it starts or is on a side stack, nor once the agents have gone quiet.
 */
struct pk_syscall_observer {
    const short *numbers; /* ends in -1; NULL for all */
    uint64_t (*before)(const struct pk_system_call *call);
    void (*after)(const struct pk_system_call *call, uint64_t from_before);
    /* For one observer that times calls: no other runs between its `before` and its `after`. */
    bool is_innermost;
    /* Without this, only libc, the loader and the vDSO are searched, which is far quicker. */
    bool wants_all_modules;
    /* Optional: false for another module that is known to have no such instruction. */
    bool (*should_search)(const struct link_map *module);
    /* Optional: what was found in a module. A call that is `missed` will not be seen. */
    void (*searched)(const struct link_map *module, unsigned found, unsigned missed);
};

/* From an agent's `start`. The code is patched once all have started. The observer must last. */
void pk_syscalls_observe(const struct pk_syscall_observer *observer);

/* CLOCK_BOOTTIME in nanoseconds, from libc itself. For observers, which may also write events. */
int64_t pk_boot_time(void);

/* For a hook that makes the program's call in place of libc. It gives a negative errno. */
long pk_syscall_observed(struct pk_caller caller, long number, const long arguments[6]);

/* The interposer's own: after every agent's `start`, and for each module that comes later. */
void pk_syscalls_start(void);
void pk_syscalls_module_loaded(const struct link_map *module);
/* Before a join: drops the observers of the last one. */
void pk_syscalls_forget(void);

/* While this is set, the thread's calls are pikes' own, and no observer sees them. */
extern __thread bool pk_syscalls_are_own;

#pragma GCC visibility pop
