/* A thread's timer runs only while the thread does, so a whole period that is owed hid a tick. */
#include "sources/cpu/probe/ledger.h"

enum {
    LONGEST_SWITCH_NS = 10000,
    MOST_HIDDEN = 2048 /* ticks that wait for the next sample to tell where they were */
};

static void free_stacks(struct account *account)
{
    ARRAY_DEINIT(&account->shares);
    ARRAY_DEINIT(&account->hidden);
    ARRAY_DEINIT(&account->sampled);
    ARRAY_DEINIT(&account->leaving);
}

void ledger_deinit(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->accounts.count; i++) {
        free_stacks(ledger->accounts.items[i]);
        free(ledger->accounts.items[i]);
    }
    ARRAY_DEINIT(&ledger->accounts);
    ARRAY_DEINIT(&ledger->left_at);
    ARRAY_DEINIT(&ledger->scratch);
}

pk_error *ledger_account(struct ledger *ledger, struct perf_thread *thread, struct account **out)
{
    if ((*out = thread->data) != NULL)
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(&ledger->accounts, ledger->accounts.count + 1) &&
              (*out = calloc(1, sizeof **out)));
    (*out)->thread = thread;
    thread->data = ledger->accounts.items[ledger->accounts.count++] = *out;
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

/* The scratch stack becomes a mark, called from the `kept` outer frames of `callers`. */
static pk_error *mark_under(struct ledger *ledger, enum mark mark, const perf_stack *callers,
                            size_t kept)
{
    perf_stack *stack = &ledger->scratch;
    stack->count = 0;
    TRY_ALLOC(ARRAY_PUSH(stack, mark_frame(mark)));
    for (size_t i = callers->count - kept; i < callers->count; i++)
        TRY_ALLOC(ARRAY_PUSH(stack, callers->items[i]));
    if (!kept)
        TRY_ALLOC(ARRAY_PUSH(stack, (struct perf_frame){.flags = FRAME_CUT}));
    return NULL;
}

/* They are put under the callers that the samples before and after them share. */
static pk_error *post_hidden(struct ledger *ledger, struct account *account, const perf_stack *next)
{
    if (!account->hidden.count)
        return NULL;
    size_t kept = next ? perf_stack_shared(&account->sampled, next) : 0;
    /* The innermost frame is where a sample fell, and made no call there. */
    TRY(mark_under(ledger, MARK_KERNEL, &account->sampled,
                   kept - (kept && kept == account->sampled.count)));
    for (size_t i = 0; i < account->hidden.count; i++) {
        const struct hidden_tick *tick = &account->hidden.items[i];
        struct cpu_event event = {PK_CPU_SAMPLE, tick->time, tick->cpu, (uint64_t)ledger->period,
                                  PK_CONTEXT_KERNEL};
        TRY(outbox_post(ledger->outbox, account->thread, event, &ledger->scratch));
    }
    account->hidden.count = 0;
    return NULL;
}

/* Counts the running up to `time`. Unless that is the end, a sample may be just about to come. */
static pk_error *count_running(struct ledger *ledger, struct account *account, int64_t time,
                               bool is_last)
{
    if (account->state != ACCOUNT_RUNNING || !ledger->period || time < account->since)
        return NULL;
    struct timer_share *share;
    TRY(find_share(account, account->cpu, &share));
    int64_t start = account->since, period = ledger->period;
    share->owed += time - start;
    account->since = time;
    for (; share->owed >= period + (is_last ? 0 : period / 2); share->owed -= period) {
        /* Where the kernel is seen, the tick was lost, or the host took the processor away. */
        if (ledger->sees_kernel)
            continue;
        struct hidden_tick tick = {MAX(time - share->owed + period, start), account->cpu};
        TRY_ALLOC(ARRAY_PUSH(&account->hidden, tick));
        if (account->hidden.count == MOST_HIDDEN)
            TRY(post_hidden(ledger, account, NULL));
    }
    return NULL;
}

static pk_error *end_wait(struct ledger *ledger, struct account *account, int64_t time)
{
    if (account->state != ACCOUNT_WAITING || !ledger->wants_waits || time < account->since)
        return NULL;
    const perf_stack *stack = &account->leaving;
    if (!stack->count && account->reason == PK_WAIT_PREEMPTED &&
        account->since - account->sampled_at <= 2 * ledger->period)
        stack = &account->sampled;
    if (!stack->count) {
        TRY(mark_under(ledger, MARK_NO_STACK, stack, 0));
        stack = &ledger->scratch;
    }
    struct cpu_event event = {PK_CPU_WAIT, account->since, account->cpu,
                              (uint64_t)(time - account->since), (uint8_t)account->reason};
    return outbox_post(ledger->outbox, account->thread, event, stack);
}

pk_error *ledger_start(struct ledger *ledger, struct account *account, int64_t time, uint32_t cpu)
{
    if (account->has_started && account->state != ACCOUNT_CLOSED)
        return NULL;
    free_stacks(account);
    *account =
        (struct account){account->thread, ACCOUNT_WAITING, time, cpu, PK_WAIT_PREEMPTED, true};
    return outbox_post(ledger->outbox, account->thread,
                       (struct cpu_event){PK_CPU_THREAD_START, time, cpu}, NULL);
}

pk_error *ledger_run(struct ledger *ledger, struct account *account, int64_t time, uint32_t cpu)
{
    if (account->state == ACCOUNT_CLOSED)
        return NULL;
    /* Where one thread hands over to another, the kernel charges the switch itself too. */
    int64_t left_at = cpu < ledger->left_at.capacity ? ledger->left_at.items[cpu] : 0;
    if (left_at > account->since && time - left_at < LONGEST_SWITCH_NS)
        time = left_at;
    if (time > account->since)
        TRY(end_wait(ledger, account, time));
    account->leaving.count = 0;
    account->state = ACCOUNT_RUNNING;
    account->since = time;
    account->cpu = cpu;
    return NULL;
}

pk_error *ledger_wait(struct ledger *ledger, struct account *account, int64_t time, uint32_t cpu,
                      enum pk_wait_reason reason)
{
    if (account->state == ACCOUNT_CLOSED)
        return NULL;
    TRY(count_running(ledger, account, time, false));
    TRY_ALLOC(ARRAY_RESERVE(&ledger->left_at, (size_t)cpu + 1));
    ledger->left_at.items[cpu] = time;
    account->state = ACCOUNT_WAITING;
    account->since = time;
    account->cpu = cpu;
    account->reason = reason;
    return NULL;
}

pk_error *ledger_sample(struct ledger *ledger, struct account *account, uint64_t event_id,
                        struct cpu_event sample, perf_stack *stack)
{
    if (account->state == ACCOUNT_CLOSED || !ledger->period)
        return outbox_post(ledger->outbox, account->thread, sample, stack);
    if (account->state != ACCOUNT_RUNNING)
        TRY(ledger_run(ledger, account, sample.time, sample.cpu));
    TRY(count_running(ledger, account, sample.time, false));
    struct timer_share *share;
    TRY(find_share(account, sample.cpu, &share));
    if (share->event_id && share->event_id != event_id)
        return NULL;
    share->event_id = event_id;
    share->owed -= ledger->period;
    TRY(post_hidden(ledger, account, stack));
    TRY(outbox_post(ledger->outbox, account->thread, sample, stack));
    perf_stack spare = account->sampled;
    account->sampled = *stack;
    account->sampled_at = sample.time;
    account->sampled_context = sample.detail;
    *stack = spare;
    return NULL;
}

/* Many threads that each run for less than a period add up to samples. */
static pk_error *settle(struct ledger *ledger, struct account *account, int64_t time)
{
    for (size_t i = 0; i < account->shares.count; i++)
        ledger->left_over += MAX(account->shares.items[i].owed, -ledger->period);
    const perf_stack *stack = account->sampled.count ? &account->sampled : &ledger->scratch;
    TRY(mark_under(ledger, MARK_UNSAMPLED, stack, 0));
    struct cpu_event sample = {PK_CPU_SAMPLE, time, account->cpu, (uint64_t)ledger->period,
                               (uint8_t)account->sampled_context};
    for (; 2 * ledger->left_over > ledger->period; ledger->left_over -= ledger->period)
        TRY(outbox_post(ledger->outbox, account->thread, sample, stack));
    return NULL;
}

pk_error *ledger_close(struct ledger *ledger, struct account *account, int64_t time)
{
    TRY(count_running(ledger, account, time, !ledger->sees_kernel));
    TRY(end_wait(ledger, account, time));
    TRY(post_hidden(ledger, account, NULL));
    if (account->shares.count)
        TRY(settle(ledger, account, MIN(time, account->since)));
    free_stacks(account);
    account->state = ACCOUNT_CLOSED;
    return NULL;
}

void ledger_forget(struct ledger *ledger, uint32_t cpu, uint64_t count)
{
    for (size_t i = 0; i < ledger->accounts.count; i++) {
        struct account *account = ledger->accounts.items[i];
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
