/* The state changes before the call is made, since other threads may be confined by it at once. */
#include "runtime/sandbox/entering.h"

#include "base/macros.h"
#include "runtime/sandbox/filter.h"
#include "runtime/sandbox/program_call.h"
#include "runtime/stack_bounds.h"
#include "runtime/thread.h"
#include "wire/owner.h"

#include <sys/prctl.h>

enum change_kind {
    NO_CHANGE,
    NO_CLOCK,
    STRICT_MODE,
    FILTER,
};

struct change {
    enum change_kind kind;
    const struct sock_fprog *filter;
    /* For a call that fails. */
    bool had_filter;
    struct pk_call_set was_forbidden;
    struct pk_call_set was_fatal;
};

static bool is_readable(const void *start, size_t size)
{
    /* Where the kernel cannot be asked, there is a filter already, and this is no probe. */
    if (pk_is_forbidden(SYS_rt_sigprocmask))
        return start;
    return pk_is_readable((uintptr_t)start) &&
           pk_is_readable((uintptr_t)start + size - sizeof(uint64_t));
}

/* Libraries find out what the kernel has by making these calls with arguments that must fail. */
static enum change_kind kind_of(long number, long a, long b, const struct sock_fprog *filter)
{
    bool is_prctl = number == SYS_prctl, sets_mode = is_prctl && (int)a == PR_SET_SECCOMP;
    if (is_prctl && (int)a == PR_SET_TSC && (int)b == PR_TSC_SIGSEGV)
        return NO_CLOCK;
    if (sets_mode ? b == SECCOMP_MODE_STRICT
                  : !is_prctl && (int)a == SECCOMP_SET_MODE_STRICT && !(int)b && !filter)
        /* The kernel refuses a change of mode, as in most containers. */
        return PK_SYSCALL(SYS_prctl, PR_GET_SECCOMP) == 0 ? STRICT_MODE : NO_CHANGE;
    if (sets_mode ? b != SECCOMP_MODE_FILTER : is_prctl || (int)a != SECCOMP_SET_MODE_FILTER)
        return NO_CHANGE;
    bool is_sound = is_readable(filter, sizeof *filter) && filter->len &&
                    filter->len <= BPF_MAXINSNS &&
                    is_readable(filter->filter, filter->len * sizeof *filter->filter);
    return is_sound ? FILTER : NO_CHANGE;
}

/* The child of a vfork confines only itself, and has the state in common with its parent. */
static bool is_in_borrowed_memory(void)
{
    uint64_t owner = LOAD_RELAXED(pk_process_word);
    long pid = owner ? PK_SYSCALL(SYS_getpid) : -1;
    return pid > 0 && pid != pk_owner_pid(owner);
}

static void store_set(struct pk_call_set *to, const struct pk_call_set *from)
{
    for (size_t i = 0; i < COUNT_OF(to->bits); i++)
        STORE(&to->bits[i], from->bits[i]);
}

static NOINLINE void prepare(struct change *change)
{
    struct pk_sandbox *sandbox = pk_sandbox();
    change->had_filter = sandbox->has_filter;
    change->was_forbidden = sandbox->forbidden;
    change->was_fatal = sandbox->fatal;
    struct pk_sandbox next = {
        .has_filter = sandbox->has_filter || change->kind != NO_CLOCK,
        .has_no_clock = sandbox->has_no_clock || change->kind != FILTER,
        .forbidden = sandbox->forbidden,
        .fatal = sandbox->fatal,
    };
    if (change->kind == FILTER)
        pk_filter_judge(change->filter, &next);
    if (change->kind == STRICT_MODE) {
        memset(&next.fatal, 0xff, sizeof next.fatal);
        next.forbidden = next.fatal;
    }
    if (sandbox->before_change)
        sandbox->before_change(&next);
    if (next.has_no_clock)
        pk_threads_lose_clock();
    STORE(&sandbox->has_filter, next.has_filter);
    store_set(&sandbox->fatal, &next.fatal);
    store_set(&sandbox->forbidden, &next.forbidden);
}

static NOINLINE long enter(enum change_kind kind, long number, long a, long b, long c)
{
    struct change change = {.kind = kind, .filter = (const struct sock_fprog *)c};
    prepare(&change);
    long result = pk_program_call(number, a, b, c, 0, 0);
    if (result < 0) {
        store_set(&pk_sandbox()->forbidden, &change.was_forbidden);
        store_set(&pk_sandbox()->fatal, &change.was_fatal);
        STORE(&pk_sandbox()->has_filter, change.had_filter);
    }
    return result;
}

long pk_sandbox_forward(long number, long a, long b, long c, long d, long e)
{
    const struct sock_fprog *filter = (const struct sock_fprog *)c;
    enum change_kind kind = kind_of(number, a, b, filter);
    long result = kind && !is_in_borrowed_memory() ? enter(kind, number, a, b, c)
                                                   : pk_program_call(number, a, b, c, d, e);
    if (!pk_syscall_failed(result))
        return result;
    errno = (int)-result;
    return -1;
}

void pk_sandbox_expect(long number, long a, long b, long c)
{
    struct change change = {.filter = (const struct sock_fprog *)c};
    if ((change.kind = kind_of(number, a, b, change.filter)) == FILTER)
        prepare(&change);
}
