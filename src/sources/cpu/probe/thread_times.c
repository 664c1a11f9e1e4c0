/*
 * Accounts for threads' times. A thread's timer runs only while the thread does, so a whole period
 * that is owed hid a tick.
 */
#include "sources/cpu/probe/thread_times.h"

#include "sources/syscalls/wire/signatures.h"

enum {
    LONGEST_SWITCH_NS = 10000,
    LONGEST_COPY_NS = 100 * 1000,
    /* The hooks around a call take about this long when they have a new stack to unwind. */
    NEAR_CALL_NS = 50 * 1000,
    MOST_HIDDEN = 1 << 16, /* ticks that wait for a call to end */
    HELD_TICKS = 4,        /* past a sample */
};

static void free_stacks(struct account *account)
{
    ARRAY_DEINIT(&account->shares);
    ARRAY_DEINIT(&account->hidden);
    ARRAY_DEINIT(&account->sampled);
    ARRAY_DEINIT(&account->called);
    ARRAY_DEINIT(&account->leaving);
    ARRAY_DEINIT(&account->reread);
    for (size_t i = 0; i < account->held.count; i++)
        ARRAY_DEINIT(&account->held.items[i].stack);
    ARRAY_DEINIT(&account->held);
    ARRAY_DEINIT(&account->faulting);
    for (size_t i = 0; i < MOST_CREDITS; i++)
        ARRAY_DEINIT(&account->credits[i]);
}

void thread_times_deinit(struct thread_times *times)
{
    for (size_t i = 0; i < times->accounts.count; i++) {
        free_stacks(times->accounts.items[i]);
        free(times->accounts.items[i]);
    }
    ARRAY_DEINIT(&times->accounts);
    ARRAY_DEINIT(&times->left_at);
    ARRAY_DEINIT(&times->scratch);
}

pk_error *thread_times_account(struct thread_times *times, struct perf_thread *thread,
                               struct account **out)
{
    if ((*out = thread->data) != NULL)
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(&times->accounts, times->accounts.count + 1) &&
              (*out = calloc(1, sizeof **out)));
    (*out)->thread = thread;
    thread->data = times->accounts.items[times->accounts.count++] = *out;
    return NULL;
}

static pk_error *find_share(struct account *account, uint32_t cpu, struct timer_share **out)
{
    size_t i = 0;
    while (i < account->shares.count && account->shares.items[i].cpu != cpu)
        i++;
    if (i == account->shares.count)
        TRY_ALLOC(ARRAY_PUSH(&account->shares, (struct timer_share){cpu}));
    *out = &account->shares.items[i];
    return NULL;
}

/* The scratch stack becomes a mark, called from `callers`, which is NULL if they are unknown. */
static pk_error *mark_under(struct thread_times *times, enum mark mark, const perf_stack *callers)
{
    perf_stack *stack = &times->scratch;
    stack->count = 0;
    TRY_ALLOC(ARRAY_PUSH(stack, mark_frame(mark)));
    for (size_t i = 0; callers && i < callers->count; i++)
        TRY_ALLOC(ARRAY_PUSH(stack, callers->items[i]));
    if (stack->count == 1)
        TRY_ALLOC(ARRAY_PUSH(stack, (struct perf_frame){.flags = FRAME_CUT}));
    return NULL;
}

static pk_error *post_tick(struct thread_times *times, const struct account *account,
                           const struct hidden_tick *tick, const perf_stack *stack)
{
    struct cpu_event event = {.id = PK_CPU_SAMPLE,
                              .time = tick->time,
                              .cpu = tick->cpu,
                              .nanoseconds = (uint64_t)times->period,
                              .detail = PK_CONTEXT_KERNEL};
    return event_queue_post(times->queue, account->thread, event, stack);
}

/*
 * Hidden ticks say how long the thread was in the kernel, but too roughly when. So calls are given
 * them in proportion to their own running time.
 */
static pk_error *spend_credits(struct thread_times *times, struct account *account)
{
    while (account->hidden.count && account->credits_used < account->credits_made)
        TRY(post_tick(times, account, &account->hidden.items[--account->hidden.count],
                      &account->credits[account->credits_used++ % MOST_CREDITS]));
    return NULL;
}

/* Leaves `kept` for calls and faults that are yet to be told. The callers of the rest are unknown.
 */
static pk_error *post_hidden(struct thread_times *times, struct account *account, size_t kept)
{
    TRY(spend_credits(times, account));
    for (; account->hidden.count && account->in_faults > 0; account->in_faults -= times->period) {
        const struct hidden_tick *tick = &account->hidden.items[--account->hidden.count];
        TRY(account->faulting.count ? post_tick(times, account, tick, &account->faulting) : NULL);
    }
    if (account->hidden.count <= kept)
        return NULL;
    size_t count = account->hidden.count - kept;
    struct hidden_tick *ticks = account->hidden.items;
    size_t left_out = MIN(count, account->in_hooks);
    account->in_hooks -= left_out;
    TRY(mark_under(times, MARK_KERNEL, NULL));
    for (size_t i = left_out; i < count; i++)
        TRY(post_tick(times, account, &ticks[i], &times->scratch));
    memmove(ticks, ticks + count, (account->hidden.count = kept) * sizeof *ticks);
    return NULL;
}

/* Counts the running up to `time`. Unless that is the end, a sample may be just about to come. */
static pk_error *count_running(struct thread_times *times, struct account *account, int64_t time,
                               bool is_last)
{
    if (account->state != ACCOUNT_RUNNING || !times->period || time < account->since)
        return NULL;
    struct timer_share *share;
    TRY(find_share(account, account->cpu, &share));
    int64_t start = account->since, period = times->period;
    share->owed += time - start;
    account->since = time;
    for (; share->owed >= period + (is_last ? 0 : period / 2); share->owed -= period) {
        /* Where the kernel is seen, the tick was lost, or the host took the processor away. */
        if (times->sees_kernel)
            continue;
        struct hidden_tick tick = {MAX(time - share->owed + period, start), account->cpu};
        TRY_ALLOC(ARRAY_PUSH(&account->hidden, tick));
        if (account->hidden.count == MOST_HIDDEN)
            TRY(post_hidden(times, account, 0));
    }
    return NULL;
}

static bool is_whole(const perf_stack *stack)
{
    return stack->count && !(stack->items[stack->count - 1].flags & FRAME_CUT);
}

/* Posts the first `count` of the held waits. */
static pk_error *release_waits(struct thread_times *times, struct account *account, size_t count)
{
    struct held_wait *waits = account->held.items;
    for (size_t i = 0; i < count; i++) {
        if (times->wants_waits)
            TRY(event_queue_post(times->queue, account->thread, waits[i].event, &waits[i].stack));
        ARRAY_DEINIT(&waits[i].stack);
    }
    if (count)
        memmove(waits, waits + count, (account->held.count -= count) * sizeof *waits);
    return NULL;
}

static pk_error *hold_wait(struct thread_times *times, struct account *account,
                           struct cpu_event event, const perf_stack *stack)
{
    if (account->held.count == MOST_HELD_WAITS)
        TRY(release_waits(times, account, 1));
    struct held_wait wait = {.event = event, .is_own = is_whole(&account->leaving)};
    TRY_ALLOC(ARRAY_PUSH(&account->held, wait));
    return perf_stack_copy(&account->held.items[account->held.count - 1].stack, stack);
}

static pk_error *end_wait(struct thread_times *times, struct account *account, int64_t time)
{
    if (account->state != ACCOUNT_WAITING || time < account->since)
        return NULL;
    if (!times->wants_waits && !times->expects_calls)
        return NULL;
    bool was_reread = account->reread.count && account->reread_at <= time;
    const perf_stack *stack = was_reread ? &account->reread : &account->leaving;
    if (!stack->count && account->reason == PK_WAIT_PREEMPTED &&
        account->ran_since_call <= NEAR_CALL_NS && account->sampled_at < account->calls_until)
        stack = &account->called;
    if (!stack->count && account->reason == PK_WAIT_PREEMPTED &&
        account->since - account->sampled_at <= 2 * times->period)
        stack = &account->sampled;
    if (!stack->count) {
        TRY(mark_under(times, MARK_NO_STACK, NULL));
        stack = &times->scratch;
    }
    struct cpu_event event = {PK_CPU_WAIT,
                              account->since,
                              account->cpu,
                              (uint64_t)(time - account->since),
                              (uint8_t)account->reason,
                              .call = account->call,
                              .argument = account->arguments[0]};
    if (times->expects_calls)
        return hold_wait(times, account, event, stack);
    return event_queue_post(times->queue, account->thread, event, stack);
}

pk_error *thread_times_start(struct thread_times *times, struct account *account, int64_t time,
                             uint32_t cpu)
{
    if (account->has_started && account->state != ACCOUNT_CLOSED)
        return NULL;
    free_stacks(account);
    *account = (struct account){.thread = account->thread,
                                .state = ACCOUNT_WAITING,
                                .since = time,
                                .cpu = cpu,
                                .reason = PK_WAIT_PREEMPTED,
                                .has_started = true,
                                .is_sleeper = account->is_sleeper};
    return event_queue_post(times->queue, account->thread,
                            (struct cpu_event){PK_CPU_THREAD_START, time, cpu}, NULL);
}

pk_error *thread_times_run(struct thread_times *times, struct account *account, int64_t time,
                           uint32_t cpu)
{
    if (account->state == ACCOUNT_CLOSED)
        return NULL;
    /* Where one thread hands over to another, the kernel charges the switch itself too. */
    int64_t left_at = cpu < times->left_at.capacity ? times->left_at.items[cpu] : 0;
    if (left_at > account->since && time - left_at < LONGEST_SWITCH_NS)
        time = left_at;
    if (time > account->since)
        TRY(end_wait(times, account, time));
    if (account->awaited.count == 1 && account->woken_at < account->since) {
        struct cpu_event wake = {.id = PK_CPU_WAKE,
                                 .time = MIN(account->awaited.time, time),
                                 .cpu = cpu,
                                 .detail = PK_WAKE_UNTIMED,
                                 .woken_tid = account->thread->tid};
        TRY(event_queue_post(times->queue, account->awaited.thread, wake, NULL));
    }
    account->leaving.count = account->reread.count = 0;
    account->call = NULL;
    account->awaited.count = 0;
    memset(account->arguments, 0, sizeof account->arguments);
    account->state = ACCOUNT_RUNNING;
    account->since = account->resumed_at = time;
    account->cpu = cpu;
    return NULL;
}

pk_error *thread_times_wait(struct thread_times *times, struct account *account, int64_t time,
                            uint32_t cpu, enum pk_wait_reason reason)
{
    if (account->state == ACCOUNT_CLOSED)
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(&times->left_at, (size_t)cpu + 1));
    times->left_at.items[cpu] = time;
    /* The copying of the stack that it leaves with counts as part of the wait. */
    if (account->leaving_at >= account->since && time - account->leaving_at < LONGEST_COPY_NS) {
        times->copy_ns += (time - account->leaving_at - times->copy_ns) / 16;
        time = account->leaving_at;
    }
    TRY(count_running(times, account, time, false));
    account->ran_since_call += MAX(time - MAX(account->resumed_at, account->calls_until), 0);
    account->state = ACCOUNT_WAITING;
    account->since = time;
    account->cpu = cpu;
    account->reason = reason;
    return NULL;
}

pk_error *thread_times_sample(struct thread_times *times, struct account *account,
                              uint64_t event_id, struct cpu_event sample, perf_stack *stack)
{
    if (account->state == ACCOUNT_CLOSED || !times->period)
        return event_queue_post(times->queue, account->thread, sample, stack);
    bool was_running = account->state == ACCOUNT_RUNNING;
    if (!was_running)
        TRY(thread_times_run(times, account, sample.time, sample.cpu));
    TRY(count_running(times, account, sample.time, false));
    struct timer_share *share;
    TRY(find_share(account, sample.cpu, &share));
    if (share->event_id && share->event_id != event_id)
        return NULL;
    share->event_id = event_id;
    /*
     * The timer runs a little before and after the records of a switch, in time that counts as
     * waiting. In a virtual machine that is microseconds, and those ticks come as the thread
     * resumes.
     */
    bool is_of_switch = was_running && sample.detail == PK_CONTEXT_KERNEL &&
                        sample.time - account->resumed_at < 3 * LONGEST_SWITCH_NS + times->copy_ns;
    if (is_of_switch && share->owed < times->period / 2)
        return NULL;
    share->owed -= times->period;
    TRY(post_hidden(times, account, HELD_TICKS));
    account->in_faults -= account->in_faults > 0 ? times->period : 0;
    TRY(release_waits(times, account, account->held.count));
    TRY(event_queue_post(times->queue, account->thread, sample, stack));
    perf_stack spare = account->sampled;
    account->sampled = *stack;
    account->sampled_at = sample.time;
    account->sampled_context = sample.detail;
    *stack = spare;
    return NULL;
}

pk_error *thread_times_copied(struct thread_times *times, struct account *account, int64_t time)
{
    if (account->state != ACCOUNT_RUNNING || !times->period)
        return NULL;
    struct timer_share *share;
    TRY(find_share(account, account->cpu, &share));
    share->owed -= times->copy_ns;
    account->resumed_at = time;
    return NULL;
}

pk_error *thread_times_hook(struct thread_times *times, struct account *account, int64_t time,
                            uint32_t cpu)
{
    if (account->state != ACCOUNT_RUNNING)
        TRY(thread_times_run(times, account, time, cpu));
    /* It stays owed, and so becomes a hidden tick. */
    account->in_hooks = MIN(account->in_hooks + 1, account->hidden.count + MOST_CREDITS);
    return NULL;
}

static pk_error *earn_credits(struct thread_times *times, struct account *account, int64_t running,
                              const perf_stack *stack)
{
    account->in_calls += running;
    /* More would only replace each other. */
    account->in_calls =
        MIN(account->in_calls, (int64_t)(account->hidden.count + MOST_CREDITS) * times->period);
    for (; account->in_calls >= times->period; account->in_calls -= times->period) {
        account->credits_used += account->credits_made - account->credits_used == MOST_CREDITS;
        TRY(mark_under(times, MARK_KERNEL, stack));
        TRY(perf_stack_copy(&account->credits[account->credits_made++ % MOST_CREDITS],
                            &times->scratch));
        TRY(spend_credits(times, account));
    }
    return NULL;
}

pk_error *thread_times_call(struct thread_times *times, struct account *account,
                            struct timed_call call, const perf_stack *stack)
{
    if (account->state == ACCOUNT_CLOSED)
        return NULL;
    TRY(count_running(times, account, call.end, false));
    /* What came before either of these was a handler's, or has been counted. */
    int64_t start = MAX(call.start, MAX(account->calls_until, account->sampled_at));
    int64_t running = call.end - start;
    size_t count = 0;
    for (; count < account->held.count; count++) {
        struct held_wait *wait = &account->held.items[count];
        if (wait->event.time > call.end)
            break;
        if (wait->event.time < call.start) {
            int64_t lead = call.start - wait->event.time - (int64_t)wait->event.nanoseconds;
            if (wait->event.detail == PK_WAIT_PREEMPTED && lead <= NEAR_CALL_NS &&
                !is_whole(&wait->stack))
                TRY(perf_stack_copy(&wait->stack, stack));
            continue;
        }
        running -= (int64_t)wait->event.nanoseconds;
        if (times->wants_waits && wait->event.detail == PK_WAIT_BLOCKED) {
            wait->event.call = pk_signature_numbered(call.number)->name;
            wait->event.argument = call.argument;
        }
        if (!wait->is_own)
            TRY(perf_stack_copy(&wait->stack, stack));
    }
    TRY(release_waits(times, account, count));
    account->calls_until = MAX(account->calls_until, call.end);
    account->ran_since_call = 0;
    TRY(perf_stack_copy(&account->called, stack));
    return times->period ? earn_credits(times, account, call.brief_ns ?: MAX(running, 0), stack)
                         : NULL;
}

pk_error *thread_times_fault(struct thread_times *times, struct account *account, int64_t time,
                             int64_t longest, const perf_stack *stack)
{
    if (account->state == ACCOUNT_CLOSED || !times->period)
        return NULL;
    TRY(count_running(times, account, time, false));
    TRY(mark_under(times, MARK_KERNEL, stack));
    TRY(perf_stack_copy(&account->faulting, &times->scratch));
    if (!stack)
        account->faulting.count = 0;
    account->in_faults = longest;
    return post_hidden(times, account, SIZE_MAX);
}

/* Many threads that each run for less than a period add up to samples. */
static pk_error *settle(struct thread_times *times, struct account *account, int64_t time)
{
    for (size_t i = 0; i < account->shares.count; i++)
        times->left_over += MAX(account->shares.items[i].owed, -times->period);
    const perf_stack *stack = account->sampled.count ? &account->sampled : &times->scratch;
    TRY(mark_under(times, MARK_UNSAMPLED, NULL));
    struct cpu_event sample = {PK_CPU_SAMPLE, time, account->cpu, (uint64_t)times->period,
                               (uint8_t)account->sampled_context};
    for (; 2 * times->left_over > times->period; times->left_over -= times->period)
        TRY(event_queue_post(times->queue, account->thread, sample, stack));
    return NULL;
}

pk_error *thread_times_close(struct thread_times *times, struct account *account, int64_t time)
{
    TRY(count_running(times, account, time, !times->sees_kernel));
    TRY(end_wait(times, account, time));
    TRY(release_waits(times, account, account->held.count));
    TRY(post_hidden(times, account, 0));
    if (account->shares.count)
        TRY(settle(times, account, MIN(time, account->since)));
    free_stacks(account);
    account->state = ACCOUNT_CLOSED;
    return NULL;
}

void thread_times_forget(struct thread_times *times, uint32_t cpu, uint64_t count)
{
    for (size_t i = 0; i < times->accounts.count; i++) {
        struct account *account = times->accounts.items[i];
        if (account->state == ACCOUNT_RUNNING && account->cpu == cpu)
            account->state = ACCOUNT_UNKNOWN;
        /* Its latest missing ticks were those samples, and not time in the kernel. */
        struct hidden_tick *ticks = account->hidden.items;
        for (size_t j = account->hidden.count; count && j--;) {
            if (ticks[j].cpu == cpu) {
                ticks[j] = ticks[--account->hidden.count];
                count--;
            }
        }
    }
}
