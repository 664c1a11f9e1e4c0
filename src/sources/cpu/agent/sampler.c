/*
 * The kernel looks at CPU timers only on its tick, so fewer samples may come than were asked for.
 * Each one weighs what the thread's clock has counted since the last, but for the time in calls of
 * libc, which is measured.
 */
#include "sources/cpu/agent/sampler.h"

#include "agent/agent.h"
#include "agent/process/forks.h"
#include "agent/signal_stack.h"
#include "base/macros.h"
#include "runtime/side_call.h"
#include "runtime/stack_tree.h"
#include "sources/cpu/agent/accounts.h"
#include "sources/cpu/agent/countdown.h"
#include "sources/cpu/agent/handlers.h"
#include "sources/cpu/agent/signal.h"
#include "sources/cpu/events.h"
#include "wire/atomic.h"
#include "wire/stacks.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

enum {
    NS_PER_SECOND = 1000 * 1000 * 1000,
    HIGHEST_HZ = 1000 * 1000,
    WAITS_HZ = 1000,
    /* The clock runs on through exec. More than this has been charged by the previous program. */
    LONGEST_START_NS = 10 * 1000 * 1000,
    NO_TIMER = -1,
    BURSTS = 16,
    MOST_UNSAMPLED_TICKS = 16,
    LONG_GAP_TICKS = 4,
};

static struct pikes_provider provider = PIKES_PROVIDER_INIT;
static struct pikes_event events[] = {PK_EACH_CPU_EVENT(PK_AS_EVENT)};

static long period;        /* nanoseconds; 0 if nothing is sampled */
static long tick;          /* the kernel's, in nanoseconds */
static bool wants_samples; /* or else the timers only tell where threads are preempted */
static pthread_key_t exit_key;
static uint64_t starting_since; /* by the first thread's clock, while the agents start; else 0 */

/*
 * Ticks favour long bursts of running over short ones. So time that no tick fell in is kept by the
 * call that the thread woke from, and goes to a sample that follows the same call.
 */
struct burst {
    pk_stack woke_from;
    pk_stack sampled; /* last, or PK_STACK_NONE */
    uint64_t unsampled;
};

static __thread struct {
    pid_t tid; /* 0 unless it is sampled; another's in the child of vfork */
    int timer;
    uint64_t charged;  /* of its clock */
    uint64_t in_calls; /* the part of that which is in no sample yet */
    pk_stack last_stack;
    bool runs_on; /* it has not blocked since it was sampled there */
    struct burst bursts[BURSTS];
    struct burst *burst; /* the present one, or NULL before the thread has blocked */
} thread;

static uint64_t thread_time(void)
{
    struct timespec now = {0};
    PK_SYSCALL(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static void write_event(enum pk_cpu_event id, const void *payload, size_t size, pk_stack stack)
{
    struct pikes_write write;
    for (unsigned char *to = pk_write_begin_stack(&write, &provider, &events[id], size, stack); to;
         to = pikes_write_next(&write))
        pikes_put(to, payload, size);
}

static void write_sample(uint64_t weight, enum pk_cpu_context context, pk_stack stack)
{
    struct pk_cpu_sample sample = {.weight_ns = weight, .context = context};
    if (wants_samples)
        write_event(PK_CPU_SAMPLE, &sample, sizeof sample, stack);
}

static void charge(pk_stack stack)
{
    uint64_t now = thread_time(), weight = now - MIN(thread.charged, now);
    /* On a busy machine many ticks in a row can miss. Each end of the gap tells of half of it. */
    if (thread.runs_on && stack != thread.last_stack &&
        weight > LONG_GAP_TICKS * (uint64_t)MAX(tick, period)) {
        write_sample(weight / 2, PK_CONTEXT_USER, thread.last_stack);
        weight -= weight / 2;
    }
    thread.charged = now;
    thread.last_stack = stack;
    thread.runs_on = true;
    if (thread.burst) {
        weight += thread.burst->unsampled;
        thread.burst->unsampled = 0;
        thread.burst->sampled = stack;
    }
    write_sample(weight, PK_CONTEXT_USER, stack);
}

/* A tick in a hook stands for time that the program would not have taken alone. */
static void leave_out_hook(void)
{
    uint64_t now = thread_time(), left = (uint64_t)MAX(tick, period);
    uint64_t uncharged = MIN(now - MIN(thread.charged, now), left);
    thread.charged += uncharged;
    if (thread.burst)
        thread.burst->unsampled -= MIN(thread.burst->unsampled, left - uncharged);
}

/* What was never sampled is left to the thread's next sample. */
static void forget_burst(struct burst *burst)
{
    if (burst->sampled && burst->unsampled)
        write_sample(burst->unsampled, PK_CONTEXT_USER, burst->sampled);
    else
        thread.charged -= MIN(burst->unsampled, thread.charged);
    *burst = (struct burst){0};
}

static void blocked_in_call(const struct pk_timed_call *call, uint64_t used)
{
    struct burst *burst = thread.burst;
    thread.runs_on = false;
    if (!wants_samples || !pikes_gate_open(&provider, 0, 0))
        return;
    if (burst && used > thread.charged) {
        burst->unsampled += used - thread.charged;
        thread.charged = used;
    }
    if (burst && burst->unsampled > MOST_UNSAMPLED_TICKS * (uint64_t)MAX(tick, period)) {
        write_sample(burst->unsampled, PK_CONTEXT_USER, burst->sampled ?: pk_unknown_stack());
        burst->unsampled = 0;
    }
    pk_stack stack = pk_timed_call_stack(call);
    struct burst *least = thread.bursts, *end = thread.bursts + BURSTS;
    for (burst = thread.bursts; burst < end && burst->woke_from != stack; burst++) {
        if (least->woke_from && (!burst->woke_from || burst->unsampled < least->unsampled))
            least = burst;
    }
    if (burst == end)
        forget_burst(burst = least);
    burst->woke_from = stack;
    thread.burst = burst;
}

struct interruption {
    const ucontext_t *context;
    const siginfo_t *info;
};

static void take_sample(void *argument)
{
    const struct interruption *at = argument;
    if (starting_since || !pikes_gate_open(&provider, 0, 0))
        return;
    /* A signal that a handler's mask held back comes where the time was not spent. */
    bool was_held = pk_handlers_mask_samples() && at->info->si_overrun * period > 2 * tick;
    bool is_countdown = at->info->si_value.sival_int == PK_COUNTDOWN_VALUE;
    pk_stack stack = was_held ? pk_unknown_stack() : pk_stack_capture_context(at->context);
    bool is_in_hook = pk_calls_hook_holds(stack);
    if (is_in_hook && (is_countdown || pk_accounts_is_in_call(stack)))
        return;
    pk_countdown_sampled(is_countdown);
    if (is_in_hook) {
        leave_out_hook();
    } else {
        pk_accounts_sample(stack);
        charge(stack);
    }
}

/* Ticks are too few, and on a busy machine too biased, for a thread that blocks all the time. */
static void ran_in_call(const struct pk_timed_call *call, int64_t nanoseconds)
{
    thread.charged += (uint64_t)nanoseconds;
    thread.in_calls += (uint64_t)nanoseconds;
    uint64_t step = (uint64_t)LOAD_RELAXED(&period);
    if (!step || thread.in_calls < step)
        return;
    uint64_t weight = thread.in_calls - thread.in_calls % step;
    thread.in_calls -= weight;
    if (wants_samples && pikes_gate_open(&provider, 0, 0))
        write_sample(weight, PK_CONTEXT_KERNEL, pk_timed_call_stack(call));
}

static void on_timer(const ucontext_t *context, const siginfo_t *info)
{
    if (LOAD_RELAXED(&thread.tid))
        pk_side_call(take_sample, &(struct interruption){.context = context, .info = info});
}

static bool is_sampled(void)
{
    return LOAD_RELAXED(&period) && thread.tid && thread.tid == PK_SYSCALL(SYS_gettid);
}

static void rearm(void)
{
    /* A short first period lets a thread that lives for a moment be met by a tick. */
    enum {
        FIRST_NS = 50 * 1000
    };
    struct itimerspec times = {{period / NS_PER_SECOND, period % NS_PER_SECOND}};
    if (!is_sampled())
        return;
    bool takes_signals = pk_signal_stack_takes_signals();
    pk_countdown_allow(takes_signals);
    times.it_value.tv_nsec = takes_signals ? FIRST_NS : 0;
    if (thread.timer != NO_TIMER)
        PK_SYSCALL(SYS_timer_settime, thread.timer, 0, &times, NULL);
}

static void after_stack_change(void)
{
    pk_handlers_note_stack();
    rearm();
}

/*
 * On a busy machine a thread gets the processor at a tick. If its slice is shorter than a tick, a
 * call that updates its account, such as a reading of its clock, ends the turn, and no tick ever
 * finds it running. Linux has let a thread choose its slice since 6.12.
 */
static void outlast_a_tick(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } now = {0};
    uint64_t wanted = (uint64_t)(tick + tick / 8);
    if (PK_SYSCALL(SYS_sched_getattr, 0, &now, sizeof now, 0) != 0 || !now.slice ||
        now.slice >= wanted || (now.policy != SCHED_OTHER && now.policy != SCHED_BATCH))
        return;
    now.slice = wanted;
    PK_SYSCALL(SYS_sched_setattr, 0, &now, 0);
}

/* `stack` is what all of its stacks are known to start with. */
static void enter(pk_stack stack, uint64_t charged, bool is_forked)
{
    int saved_errno = errno;
    pid_t tid = (pid_t)PK_SYSCALL(SYS_gettid);
    struct sigevent delivery = {.sigev_signo = PK_SAMPLE_SIGNAL, .sigev_notify = SIGEV_THREAD_ID};
    delivery._sigev_un._tid = tid;
    if (!pk_signal_stack_init() ||
        PK_SYSCALL(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &delivery, &thread.timer) != 0)
        thread.timer = NO_TIMER;
    outlast_a_tick();
    thread.charged = charged;
    thread.in_calls = 0;
    thread.burst = NULL;
    memset(thread.bursts, 0, sizeof thread.bursts);
    thread.last_stack = pk_stack_push(stack, PK_UNSAMPLED_ADDRESS);
    thread.runs_on = false;
    thread.tid = tid;
    pthread_setspecific(exit_key, &thread);
    write_event(PK_CPU_THREAD_START, NULL, 0, PK_STACK_NONE);
    pk_accounts_enter_thread(is_forked);
    pk_countdown_enter_thread();
    pk_signal_unblock();
    rearm();
    errno = saved_errno;
}

void pk_sampler_enter_thread(pk_stack stack)
{
    enter(stack, 0, false);
}

void pk_sampler_leave_thread(void)
{
    if (!is_sampled())
        return;
    int saved_errno = errno;
    STORE(&thread.tid, 0);
    pk_countdown_leave_thread();
    if (thread.timer != NO_TIMER)
        PK_SYSCALL(SYS_timer_delete, thread.timer);
    for (size_t i = 0; i < BURSTS; i++)
        forget_burst(&thread.bursts[i]);
    thread.charged -= MIN(thread.in_calls, thread.charged);
    charge(thread.last_stack);
    pk_accounts_leave_thread();
    write_event(PK_CPU_THREAD_END, NULL, 0, PK_STACK_NONE);
    errno = saved_errno;
}

/* Destructors run in rounds while any key is set. Waiting one lets the program's be sampled. */
static void at_thread_exit(void *value)
{
    if (value == &thread && pthread_setspecific(exit_key, &exit_key) == 0)
        return;
    pk_sampler_leave_thread();
    if (LOAD_RELAXED(&period))
        pk_signal_stack_deinit();
}

/* A child inherits no timer, and its clock starts again. */
static void after_fork(void)
{
    if (period)
        enter(pk_unknown_stack(), 0, true);
}

void pk_sampler_start(void)
{
    const char *text = secure_getenv("PIKES_CPU_HZ");
    long hz = text ? strtol(text, NULL, 10) : 0;
    bool wants_waits = secure_getenv("PIKES_CPU_WAITS");
    wants_samples = hz > 0;
    hz = wants_waits && !wants_samples ? WAITS_HZ : hz;
    struct pikes_provider_options options = {sizeof options, PK_CPU_PROVIDER};
    /* The library's fork handler must come before ours, so it is registered first. */
    if (hz <= 0 || pikes_register(&provider, &options) != 0 ||
        pthread_key_create(&exit_key, at_thread_exit) != 0 || !pk_signal_take(on_timer))
        return;
    period = NS_PER_SECOND / MIN(hz, HIGHEST_HZ);
    struct timespec resolution = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    tick = resolution.tv_nsec;
    pk_countdown_start(tick, period);
    pk_signal_stack_changed = after_stack_change;
    pk_on_every_fork(NULL, after_fork);
    pk_accounts_start(&(struct pk_account_options){.waits = wants_waits ? &provider : NULL,
                                                   .ran_in_call = ran_in_call,
                                                   .blocked_in_call = blocked_in_call});
    uint64_t used = starting_since = thread_time();
    enter(pk_stack_push(PK_STACK_NONE, getauxval(AT_ENTRY)), used > LONGEST_START_NS ? used : 0,
          false);
}

void pk_sampler_started(void)
{
    if (starting_since)
        thread.charged += thread_time() - starting_since;
    starting_since = 0;
}

/* The kernel lists a process's timers, each with its signal. */
static void stop_all_timers(void)
{
    FILE *timers = fopen("/proc/self/timers", "re");
    char line[128];
    for (long id = NO_TIMER; timers && fgets(line, sizeof line, timers);) {
        if (strncmp(line, "ID:", strlen("ID:")) == 0)
            id = strtol(line + strlen("ID:"), NULL, 10);
        else if (strncmp(line, "signal:", strlen("signal:")) == 0 &&
                 strtol(line + strlen("signal:"), NULL, 10) == PK_SAMPLE_SIGNAL)
            PK_SYSCALL(SYS_timer_settime, id, 0, &(struct itimerspec){0}, NULL);
    }
    if (timers)
        fclose(timers);
}

void pk_sampler_before_sandbox(const struct pk_sandbox *next)
{
    bool lacks_calls = PK_HAS_ANY(&next->forbidden, SYS_rt_sigreturn, SYS_rt_sigaction,
                                  SYS_sigaltstack, SYS_clock_gettime, SYS_timer_create,
                                  SYS_timer_settime, SYS_timer_delete, SYS_mprotect, SYS_getrusage);
    if (!period || !(lacks_calls || pk_are_agents_quiet))
        return;
    if (!pk_are_agents_quiet)
        pk_agent_unobserved("cpu", "its seccomp filter forbids the calls of the sampling timers");
    pk_sampler_leave_thread();
    pk_accounts_end_all();
    STORE(&period, 0);
    pk_countdown_stop();
    stop_all_timers();
}

bool pk_sampler_is_on(void)
{
    return period != 0;
}
