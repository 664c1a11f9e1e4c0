/* The agent that tells the recorder the stacks of system calls, beside perf events. */
#include "sources/cpu/wire/call_log.h"

#include "agent/agent.h"
#include "agent/patch/detour.h"
#include "agent/process/forks.h"
#include "agent/segment.h"
#include "base/macros.h"
#include "sources/cpu/agent/calls.h"
#include "sources/cpu/events.h"
#include "wire/atomic.h"
#include "wire/syscall.h"

#include <stdlib.h>

enum {
    /* What a call is measured to take if it does not enter the kernel. */
    EMPTY_CALL_NS = 40,
    /* Brief calls are sampled, one for each such time in them. */
    BRIEF_PERIOD_NS = 100 * 1000,
};

static struct pk_call_log *shared;
static uint32_t own_pid;
static __thread uint32_t own_tid; /* 0 until it is needed */
static __thread int64_t brief_ns;

static void put_frames(struct pk_logged_call *to, pk_stack stack)
{
    uint16_t count = 0;
    for (struct pk_stack_node node; stack && count < PK_LOGGED_FRAMES; stack = node.caller) {
        if ((node = pk_stack_read(stack)).is_cut)
            break;
        /* An interrupted caller is told as if it had made a call of one byte. */
        to->frames[count] = node.address + !node.is_return;
        count++;
    }
    to->frame_count = count;
    to->is_cut = stack != PK_STACK_NONE;
}

static void log_call(const struct pk_timed_call *call, int64_t end, int64_t stands_for,
                     pk_stack stack)
{
    own_tid = own_tid ?: (uint32_t)PK_SYSCALL(SYS_gettid);
    struct pk_logged_call *to = &shared->calls[(ADD(&shared->count, 1) - 1) % PK_LOGGED_CALLS];
    /* A fault that a load takes maps the next pages too. */
    if (LOAD_RELAXED(&to->state) || !SWAP_IF(&to->state, PK_LOGGED_FREE, PK_LOGGED_WRITING))
        return;
    to->pid = own_pid;
    to->tid = own_tid;
    to->number = (uint64_t)call->number;
    to->argument = (uint64_t)call->argument;
    to->brief_ns = (uint32_t)stands_for;
    to->start = call->start;
    to->end = end;
    put_frames(to, stack);
    /* Pairs with the recorder's load. */
    STORE_RELEASE(&to->state, PK_LOGGED_READY);
}

static void ended(const struct pk_timed_call *call, int64_t end)
{
    int64_t duration = end - call->start, stands_for = 0;
    if (duration < PK_BRIEF_CALL_NS) {
        if ((brief_ns += MAX(duration - EMPTY_CALL_NS, 0)) < BRIEF_PERIOD_NS)
            return;
        brief_ns -= stands_for = BRIEF_PERIOD_NS;
    }
    log_call(call, end, stands_for, pk_timed_call_stack(call));
}

static void note_ids(void)
{
    own_pid = (uint32_t)PK_SYSCALL(SYS_getpid);
    own_tid = 0;
}

static void start(void)
{
    /* Those that are made in order to wait, or that reach a disk. */
    static const short rare[] = {SYS_fsync,     SYS_fdatasync,       SYS_sync_file_range,
                                 SYS_msync,     SYS_syncfs,          SYS_pread64,
                                 SYS_pwrite64,  SYS_preadv,          SYS_pwritev,
                                 SYS_ftruncate, SYS_fallocate,       SYS_flock,
                                 SYS_nanosleep, SYS_clock_nanosleep, SYS_futex,
                                 SYS_semop,     SYS_semtimedop,      SYS_connect,
                                 SYS_wait4,     SYS_waitid,          -1};
    if (!(shared = pk_segment_join(PK_CALL_LOG_VARIABLE, sizeof *shared)))
        return;
    note_ids();
    pk_on_every_fork(NULL, note_ids);
    pk_calls_start(&(struct pk_call_observer){
        .ended = ended, .numbers = secure_getenv(PK_RARE_CALLS_VARIABLE) ? rare : NULL});
}

static void tell_of_stubs(void)
{
    for (const uint8_t *const *stubs = pk_stub_mappings(); shared && *stubs; stubs++) {
        struct pk_timed_call call = {
            .start = pk_boot_time(), .number = (long)PK_LOGGED_STUBS, .argument = (long)*stubs};
        log_call(&call, call.start, 0, PK_STACK_NONE);
    }
}

PK_AGENT(calls) = {.name = "calls", .start = start, .load = tell_of_stubs};
