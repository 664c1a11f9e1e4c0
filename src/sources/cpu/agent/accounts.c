/* Each thread settles its account after a call that took a while, and at each sample. */
#include "sources/cpu/agent/accounts.h"

#include "base/macros.h"
#include "runtime/region.h"
#include "runtime/side_call.h"
#include "sources/cpu/agent/countdown.h"
#include "sources/cpu/events.h"
#include "sources/syscalls/wire/signatures.h"
#include "wire/atomic.h"

#include <stdalign.h>
#include <string.h>
#include <sys/resource.h>

enum {
    MOST_THREADS = 1 << 14,
    SHORTEST_WAIT_NS = 1000,
    NAME_SIZE = 16,
    /* A call that took longer is checked against the CPU clock, even if it made no switch. */
    LONG_CALL_NS = 200 * 1000,
    /* A call is expected to block until this many of its kind in a row have not. */
    EXPECTED_CALLS = 4,
};

struct account {
    alignas(64) pid_t tid; /* 0 if it is free */
    bool is_settling;
    int64_t settled_at; /* by pk_boot_time */
    int64_t used;       /* its CPU time then */
    long blocks, preemptions;
    int64_t in_calls; /* since then, by the wall clock */
    int64_t stolen;   /* from calls, by interrupts or the host; later calls make up for it */
    uint8_t expects_block[32]; /* by the call's number */
    pk_stack sampled;
    struct pk_timed_call call;
};

static struct pk_account_options options;
static struct pikes_event events[] = {PK_EACH_CPU_EVENT(PK_AS_EVENT)};
static struct account *accounts;
static size_t account_count;
static __thread struct account *own;

/* Negative if the thread is gone. */
static int64_t time_used(pid_t tid)
{
    enum {
        OF_THREAD = 6 /* how the kernel numbers a thread's CPU clock */
    };
    struct timespec now = {0};
    if (PK_SYSCALL(SYS_clock_gettime, (clockid_t)(~(unsigned)tid << 3 | OF_THREAD), &now) != 0)
        return -1;
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

struct found_wait {
    pid_t tid;
    const char *thread; /* its name, or "" for the calling thread */
    int64_t duration;
    int64_t ago;
    enum pk_wait_reason reason;
    pk_stack stack;
    const struct pk_timed_call *call; /* or NULL */
};

static void write_wait(const struct found_wait *found)
{
    if (found->duration < SHORTEST_WAIT_NS || !options.waits ||
        !pikes_gate_open(options.waits, 0, 0))
        return;
    const struct pk_timed_call *call = found->reason == PK_WAIT_BLOCKED ? found->call : NULL;
    const char *call_name = call ? pk_signature_numbered(call->number)->name : "";
    struct pk_cpu_past_wait wait = {
        .duration_ns = (uint64_t)found->duration,
        .reason = found->reason,
        .ago_ns = (uint64_t)found->ago,
        .tid = (uint32_t)found->tid,
        .futex = call ? pk_waited_on(call_name, (uint64_t)call->argument) : 0};
    size_t call_size = strlen(call_name) + 1, thread_size = strlen(found->thread) + 1;
    struct pikes_write write;
    for (unsigned char *to =
             pk_write_begin_stack(&write, options.waits, &events[PK_CPU_PAST_WAIT],
                                  sizeof wait + call_size + thread_size, found->stack);
         to; to = pikes_write_next(&write)) {
        memcpy(to, &wait, sizeof wait);
        memcpy(to + sizeof wait, call_name, call_size);
        memcpy(to + sizeof wait + call_size, found->thread, thread_size);
    }
}

/* Moves the account up to now, and returns for how long the thread has not run. */
static int64_t advance(struct account *account)
{
    int64_t used = time_used(account->tid), now = pk_boot_time();
    if (used < 0)
        return 0;
    int64_t idle = now - account->settled_at - (used - account->used);
    account->settled_at = now;
    account->used = used;
    return idle;
}

struct settlement {
    const struct pk_timed_call *call; /* the one that has just ended, or NULL */
    int64_t end;                      /* of that */
    long blocks, preemptions;
    int64_t ran; /* in the call */
};

static NOINLINE bool count_switches(struct settlement *out)
{
    struct rusage usage = {0};
    long result = PK_SYSCALL(SYS_getrusage, RUSAGE_THREAD, &usage);
    out->blocks = usage.ru_nvcsw;
    out->preemptions = usage.ru_nivcsw;
    return result == 0;
}

static void settle(void *argument)
{
    struct settlement *settlement = argument;
    const struct pk_timed_call *call = settlement->call;
    struct account *account = own;
    int64_t since = account->settled_at, idle = advance(account), now = account->settled_at;
    /* The child of a vfork has its parent's account. */
    if (now == since)
        return;
    bool has_blocked = settlement->blocks != account->blocks;
    bool was_preempted = settlement->preemptions != account->preemptions;
    account->blocks = settlement->blocks;
    account->preemptions = settlement->preemptions;
    int64_t length = call ? now - MAX(call->start, since) : 0, within = MIN(MAX(idle, 0), length);
    int64_t in_calls = account->in_calls;
    account->in_calls = 0;
    settlement->ran = MAX(length - within - (now - settlement->end), 0);
    if (!has_blocked && !was_preempted) {
        double share = (double)in_calls / (double)MAX(now - since - length, 1);
        account->stolen += (int64_t)(MIN(share, 1) * (double)MAX(idle - within, 0));
        return;
    }
    write_wait(
        &(struct found_wait){.tid = account->tid,
                             .thread = "",
                             .duration = idle - within,
                             .ago = now - since,
                             .reason = was_preempted ? PK_WAIT_PREEMPTED : PK_WAIT_BLOCKED,
                             .stack = was_preempted ? account->sampled : pk_unknown_stack()});
    if (within && options.waits)
        write_wait(&(struct found_wait){.tid = account->tid,
                                        .thread = "",
                                        .duration = within,
                                        .ago = length,
                                        .reason = has_blocked ? PK_WAIT_BLOCKED : PK_WAIT_PREEMPTED,
                                        .stack = pk_timed_call_stack(call),
                                        .call = call});
}

/* Returns for how long the thread ran in a call that it spent on the processor. */
static int64_t count_unswitched(int64_t duration)
{
    int64_t repaid = MIN(own->stolen, duration / 2);
    own->in_calls += duration;
    own->stolen -= repaid;
    return duration - repaid;
}

/*
 * Returns for how long the thread ran in the call. The CPU clock is not read without need, since
 * that may end the thread's turn before a tick finds it.
 */
static int64_t settle_own(const struct pk_timed_call *call, int64_t end)
{
    struct settlement settlement = {.call = call, .end = end};
    /* A signal's handler, or the thread that ends the process, may come at any moment. */
    if (EXCHANGE(&own->is_settling, true))
        return 0;
    bool is_counted = count_switches(&settlement);
    if (call && end - call->start < LONG_CALL_NS && settlement.blocks == own->blocks &&
        settlement.preemptions == own->preemptions)
        settlement.ran = count_unswitched(MAX(end - MAX(call->start, own->settled_at), 0));
    else if (is_counted)
        pk_side_call(settle, &settlement);
    STORE_RELEASE(&own->is_settling, false);
    return settlement.ran;
}

static struct pk_timed_call *open_call(void)
{
    return own ? &own->call : NULL;
}

static uint8_t *expectation_of(long number)
{
    return &own->expects_block[(unsigned long)number % COUNT_OF(own->expects_block)];
}

/* Otherwise the time that the thread has lost before a call would count as waiting in it. */
static void beginning(long number)
{
    if (own && *expectation_of(number) && pk_boot_time() - own->settled_at > 4 * PK_BRIEF_CALL_NS)
        settle_own(NULL, 0);
}

static void ended(const struct pk_timed_call *call, int64_t end)
{
    if (!own)
        return;
    int64_t duration = end - call->start;
    long blocks = own->blocks;
    options.ran_in_call(call, duration < PK_BRIEF_CALL_NS ? count_unswitched(duration)
                                                          : settle_own(call, end));
    uint8_t *expectation = expectation_of(call->number);
    *expectation = own->blocks != blocks ? EXPECTED_CALLS : *expectation - (*expectation > 0);
    if (own->blocks != blocks)
        options.blocked_in_call(call, (uint64_t)own->used);
    pk_countdown_after_call(call, end);
}

bool pk_accounts_is_in_call(pk_stack stack)
{
    return own && pk_timed_call_holds(&own->call, stack);
}

void pk_accounts_sample(pk_stack stack)
{
    if (!own)
        return;
    own->sampled = stack;
    own->call.start = 0;
    settle_own(NULL, 0);
}

void pk_accounts_enter_thread(bool is_forked)
{
    pid_t tid = (pid_t)PK_SYSCALL(SYS_gettid);
    if (!accounts)
        return;
    if (is_forked)
        memset(accounts, 0, EXCHANGE(&account_count, 0) * sizeof *accounts);
    own = NULL;
    size_t i = 0;
    while (i < MOST_THREADS &&
           (LOAD_RELAXED(&accounts[i].tid) || !SWAP_IF(&accounts[i].tid, 0, tid)))
        i++;
    if (i == MOST_THREADS)
        return;
    for (size_t count; (count = LOAD(&account_count)) <= i;)
        SWAP_IF(&account_count, count, i + 1);
    struct rusage usage = {0};
    PK_SYSCALL(SYS_getrusage, RUSAGE_THREAD, &usage);
    accounts[i] = (struct account){.tid = tid,
                                   .used = time_used(tid),
                                   .settled_at = pk_boot_time(),
                                   .blocks = usage.ru_nvcsw,
                                   .preemptions = usage.ru_nivcsw,
                                   .sampled = pk_unknown_stack()};
    own = &accounts[i];
}

void pk_accounts_leave_thread(void)
{
    if (!own)
        return;
    settle_own(own->call.start ? &own->call : NULL, pk_boot_time());
    struct account *left = own;
    own = NULL;
    left->settled_at = 0;
    STORE(&left->tid, 0);
}

/* Returns its state, such as 'R', or 0. */
static char read_thread_state(pid_t tid, char name[NAME_SIZE])
{
    char text[64] = "/proc/self/task/", *at = text + strlen(text);
    for (pid_t unit = 1000000000; unit; unit /= 10) {
        if (tid >= unit)
            *at++ = (char)('0' + tid / unit % 10);
    }
    memcpy(at, "/stat", sizeof "/stat");
    long fd = PK_SYSCALL(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
    long size = fd < 0 ? 0 : PK_SYSCALL(SYS_read, fd, text, sizeof text - 1);
    if (fd >= 0)
        PK_SYSCALL(SYS_close, fd);
    text[MAX(size, 0)] = 0;
    const char *first = strchr(text, '('), *last = strrchr(text, ')');
    if (!first || !last || last < first || !last[1])
        return 0;
    memcpy(name, first + 1, (size_t)MIN(last - first - 1, NAME_SIZE - 1));
    return last[2];
}

static void end_wait(struct account *account)
{
    char name[NAME_SIZE] = "";
    struct pk_timed_call call = account->call;
    pk_stack stack = call.start ? pk_timed_call_stack(&call) : pk_unknown_stack();
    /* If it has gone on meanwhile, its stack was changing. */
    if (LOAD(&account->call.start) != call.start)
        stack = pk_unknown_stack();
    bool is_ready = read_thread_state(account->tid, name) == 'R' && !call.start;
    int64_t since = account->settled_at, idle = advance(account);
    int64_t length = account->settled_at - MAX(call.start, since);
    write_wait(&(struct found_wait){.tid = account->tid,
                                    .thread = name,
                                    .duration = MIN(idle, length),
                                    .ago = length,
                                    .reason = is_ready ? PK_WAIT_PREEMPTED : PK_WAIT_BLOCKED,
                                    .stack = is_ready ? account->sampled : stack,
                                    .call = call.start ? &call : NULL});
}

static void end_all(void *unused)
{
    (void)unused;
    for (struct account *account = accounts; account < accounts + LOAD(&account_count); account++) {
        if (!LOAD(&account->tid) || EXCHANGE(&account->is_settling, true))
            continue;
        if (account->settled_at)
            end_wait(account);
        STORE(&account->is_settling, false);
    }
}

void pk_accounts_end_all(void)
{
    if (accounts && options.waits)
        pk_side_call(end_all, NULL);
}

void pk_accounts_start(const struct pk_account_options *chosen)
{
    options = *chosen;
    struct account *room = pk_region_map(MOST_THREADS * sizeof *room);
    if (!room || !pk_calls_start(&(struct pk_call_observer){.open_call = open_call,
                                                            .entering = pk_countdown_before_call,
                                                            .beginning = beginning,
                                                            .ended = ended,
                                                            .wants_all_modules = true}))
        return;
    accounts = room;
}
