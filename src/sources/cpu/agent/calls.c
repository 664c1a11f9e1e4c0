/* Observes every call of the interposer's, and keeps each thread's open one. */
#include "sources/cpu/agent/calls.h"

#include "agent/next.h"
#include "agent/patch/symbols.h"
#include "base/bytes.h"
#include "base/macros.h"
#include "runtime/side_call.h"
#include "runtime/stack_bounds.h"
#include "runtime/stack_tree.h"
#include "sources/cpu/agent/renames.h"
#include "unwind/machine.h"
#include "wire/atomic.h"
#include "wire/syscall.h"

enum {
    MOST_SEARCHED = 16 << 20 /* bytes of modules beside libc */
};

static struct pk_call_observer observer;
static bool has_missed_calls;
static __thread struct {
    /*
     * While a hook runs, the stack pointer of its call. A handler may jump out of a hook, so only
     * the calls below that count as made within it.
     */
    uintptr_t hook_sp;
    uintptr_t latest_pc;
    int64_t told_until;
    struct pk_timed_call open; /* unless the observer keeps it */
} thread;

pk_stack pk_unknown_stack(void)
{
    struct pk_frame room[1];
    uint64_t hash[1];
    return pk_stack_intern(room, 0, true, hash);
}

static bool returns_to(pk_stack stack, uintptr_t pc)
{
    for (stack = pk_stack_read(stack).caller; stack;) {
        struct pk_stack_node node = pk_stack_read(stack);
        if (!node.is_return || node.address == (pc & PK_ADDRESS_BITS))
            return node.is_return;
        stack = node.caller;
    }
    return false;
}

bool pk_timed_call_holds(const struct pk_timed_call *call, pk_stack stack)
{
    return call->start && returns_to(stack, call->caller.pc);
}

/* The hooks look like functions that the instruction of a system call has called. */
static bool follows_system_call(struct pk_stack_node node)
{
    if (!node.module)
        return false;
#ifdef __x86_64__
    return load_u16((const void *)(node.address - 2)) == 0x050f;
#else
    return load_u32((const void *)(node.address - 4)) == 0xd4000001;
#endif
}

bool pk_calls_hook_holds(pk_stack stack)
{
    const struct pk_module *own = pk_module_at((uintptr_t)pk_calls_hook_holds);
    for (struct pk_stack_node node = pk_stack_read(stack), callee; node.caller;) {
        callee = node;
        if (!(node = pk_stack_read(node.caller)).is_return)
            return false;
        if (callee.module == own && (node.address == thread.latest_pc || follows_system_call(node)))
            return true;
    }
    return false;
}

pk_stack pk_timed_call_stack(const struct pk_timed_call *call)
{
    return pk_stack_capture(call->caller);
}

static struct pk_timed_call *open_call(void)
{
    return (observer.open_call ? observer.open_call() : NULL) ?: &thread.open;
}

static void set_hook_sp(uintptr_t sp)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread.hook_sp = sp;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* A coroutine's or a handler's may have little room left. */
static bool is_on_own_stack(uintptr_t sp)
{
    return pk_stack_bounds.top - sp < pk_stack_bounds.span;
}

/* Calls within the call, as from a signal's handler, have been told already. */
static void tell(struct pk_timed_call call, int64_t end)
{
    STORE_RELAXED(&open_call()->start, 0);
    call.start = MAX(call.start, thread.told_until);
    observer.ended(&call, thread.told_until = end);
}

/* A call that is still open has been interrupted, if it is on the stack, or else left by a jump. */
static NOINLINE void tell_outer(const struct pk_timed_call *outer, struct pk_caller inner)
{
    int64_t now = pk_boot_time();
    if (now - outer->start < PK_BRIEF_CALL_NS)
        return;
    pk_stack stack = pk_stack_read(pk_stack_capture(inner)).caller;
    while (stack && pk_stack_read(stack).address != (outer->caller.pc & PK_ADDRESS_BITS))
        stack = pk_stack_read(stack).caller;
    if (stack)
        tell(*outer, now);
}

/* Returns the start of a call that is timed, or 0. */
static uint64_t before(const struct pk_system_call *call)
{
    if (call->may_be_vfork_child)
        return 0;
    if (observer.entering)
        observer.entering();
    if (call->caller.sp < thread.hook_sp || call->number == SYS_rt_sigreturn)
        return 0;
    set_hook_sp(call->caller.sp);
    struct pk_timed_call *open = open_call();
    if (open->start)
        tell_outer(open, call->caller);
    thread.latest_pc = call->caller.pc;
    if (observer.beginning && is_on_own_stack(call->caller.sp))
        observer.beginning(call->number);
    open->number = call->number;
    open->argument = call->arguments[0];
    open->caller = call->caller;
    int64_t start = pk_boot_time();
    /* Pairs with the load of a thread that ends the process. */
    STORE_RELEASE(&open->start, start);
    set_hook_sp(0);
    return (uint64_t)start;
}

struct ending {
    const struct pk_system_call *call;
    int64_t start;
    int64_t end;
};

static NOINLINE void tell_ending(void *argument)
{
    const struct ending *ending = argument;
    const struct pk_system_call *call = ending->call;
    tell((struct pk_timed_call){.start = ending->start,
                                .number = call->number,
                                .argument = call->arguments[0],
                                .caller = call->caller},
         ending->end);
}

static void after(const struct pk_system_call *call, uint64_t start)
{
    if (!start)
        return;
    set_hook_sp(call->caller.sp);
    struct ending ending = {.call = call, .start = (int64_t)start, .end = pk_boot_time()};
    thread.latest_pc = call->caller.pc;
    if (is_on_own_stack(call->caller.sp))
        tell_ending(&ending);
    else
        pk_side_call(tell_ending, &ending);
    pk_renames_follow(call);
    set_hook_sp(0);
}

/* Go makes its calls on stacks that have no room for a hook. Large modules would slow each start.
 */
static bool should_search(const struct link_map *module)
{
    static size_t searched_size;
    struct pk_extent extent = pk_extent_of(module->l_ld);
    size_t size = extent.end - extent.start;
    bool is_searched =
        searched_size + size <= MOST_SEARCHED && !pk_module_exports(module, "_cgo_topofstack");
    if (is_searched)
        searched_size += size;
    else
        STORE(&has_missed_calls, true);
    return is_searched;
}

static void searched(const struct link_map *module, unsigned found, unsigned missed)
{
    (void)module;
    (void)found;
    if (missed)
        STORE(&has_missed_calls, true);
}

bool pk_calls_are_all_seen(void)
{
    return observer.wants_all_modules && !LOAD_RELAXED(&has_missed_calls);
}

bool pk_calls_start(const struct pk_call_observer *chosen)
{
    static struct pk_syscall_observer all_calls = {.before = before,
                                                   .after = after,
                                                   .is_innermost = true,
                                                   .should_search = should_search,
                                                   .searched = searched};
    if (observer.ended && observer.ended != chosen->ended)
        return false;
    observer = *chosen;
    all_calls.wants_all_modules = chosen->wants_all_modules;
    all_calls.numbers = chosen->numbers;
    pk_syscalls_observe(&all_calls);
    return true;
}
