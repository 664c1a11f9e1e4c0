/* Each thread's window grows over the addresses that the unwinder asks for. */
#include "sources/cpu/probe/deep.h"

#include "base/timestamp.h"
#include "sources/cpu/probe/procfs.h"

enum {
    MOST_THREADS = 32,
    PAGE = 4096,
    READINGS_BEFORE = 3,
    FLICKER = 8, /* readings; callers that last no longer may also fall between two */
    FIRST_DOUBT = 32,
    MOST_FLICKERS = 7,
    SMALLEST_WINDOW = 64 << 10,
    LARGEST_WINDOW = 8 << 20,
    /* Larger windows are read less often: 1 GB a second, at most. */
    NS_PER_BYTE = 1,
};

#define SHORTEST_INTERVAL (NS_PER_MS * 3 / 4)
#define WIDEST_BRACKET (30 * NS_PER_MS)
#define KEPT_FOR (500 * NS_PER_MS)

static void thread_deinit(struct deep_thread *thread)
{
    for (size_t i = 0; i < DEEP_READINGS; i++)
        buffer_deinit(&thread->readings[i].content);
}

void deep_stacks_deinit(struct deep_stacks *deep)
{
    for (size_t i = 0; i < deep->threads.count; i++)
        thread_deinit(&deep->threads.items[i]);
    ARRAY_DEINIT(&deep->threads);
    ARRAY_DEINIT(&deep->before);
    ARRAY_DEINIT(&deep->after);
}

/* NULL if there are too many. */
static struct deep_thread *find_thread(struct deep_stacks *deep, uint32_t tid)
{
    for (size_t i = 0; i < deep->threads.count; i++) {
        if (deep->threads.items[i].tid == tid)
            return &deep->threads.items[i];
    }
    if (deep->threads.count == MOST_THREADS ||
        !ARRAY_PUSH(&deep->threads, (struct deep_thread){tid}))
        return NULL;
    return &deep->threads.items[deep->threads.count - 1];
}

static void widen(struct deep_thread *thread, uint64_t missed)
{
    uint64_t page = missed - missed % PAGE;
    if (!missed || missed >> 63 || (missed >= thread->low && missed + PAGE <= thread->high))
        return;
    if (MAX(thread->high, page + PAGE) - MIN(thread->low, page) > LARGEST_WINDOW)
        thread->low = thread->high = page;
    thread->low = MIN(thread->low, page);
    uint64_t wanted = MAX(2 * (page - thread->low), SMALLEST_WINDOW);
    thread->high = MAX(thread->high, thread->low + MIN(wanted, LARGEST_WINDOW));
}

/* Leaves *out empty unless it is whole. */
static pk_error *walk_with(struct deep_thread *thread, const struct deep_reading *reading,
                           struct perf_walker *walker, struct perf_process *process,
                           const struct perf_record *sample, perf_stack *out)
{
    struct perf_memory beyond = {reading->address, buffer_bytes(&reading->content)};
    TRY(perf_walk_sample(walker, process, sample, &beyond, out));
    if (walker->ending == PK_REACHED_ENTRY)
        return NULL;
    out->count = 0;
    widen(thread, walker->missed);
    return NULL;
}

/*
 * Brief callers slip between readings, and their samples would go to the usual ones. So each that
 * is caught doubles the calm that is needed, and is never forgotten. With a calm of N readings, at
 * most 1 / (e * N) of the samples are finished wrongly, whatever the brief callers' share.
 */
bool deep_thread_is_doubted(const struct deep_thread *thread, size_t reading)
{
    return thread->flickers &&
           reading < thread->last_change + ((size_t)FIRST_DOUBT << (thread->flickers - 1));
}

void deep_thread_note_change(struct deep_thread *thread, size_t reading)
{
    if (reading <= thread->last_change)
        return;
    if (thread->last_change && reading <= thread->last_change + FLICKER)
        thread->flickers = MIN(thread->flickers + 1, MOST_FLICKERS);
    thread->last_change = reading;
}

static const struct deep_reading *reading_at(const struct deep_thread *thread, size_t number)
{
    return &thread->readings[number % DEEP_READINGS];
}

static pk_error *finish(struct deep_stacks *deep, struct deep_thread *thread,
                        struct perf_walker *walker, struct perf_process *process,
                        const struct perf_record *sample, perf_stack *out)
{
    size_t oldest = thread->count - MIN(thread->count, DEEP_READINGS), after = oldest;
    while (after < thread->count && reading_at(thread, after)->time <= sample->time)
        after++;
    if (after < oldest + READINGS_BEFORE || after == thread->count ||
        reading_at(thread, after)->time - reading_at(thread, after - 1)->time > WIDEST_BRACKET)
        return NULL;
    bool is_steady = true;
    for (size_t i = after - READINGS_BEFORE; i <= after; i++) {
        perf_stack earlier = deep->after;
        deep->after = deep->before;
        deep->before = earlier;
        TRY(walk_with(thread, reading_at(thread, i), walker, process, sample, &deep->after));
        size_t count = deep->after.count;
        if (!count && walker->ending == PK_CUT_UNREADABLE)
            return NULL;
        if (i > after - READINGS_BEFORE &&
            (earlier.count != count || perf_stack_shared(&earlier, &deep->after) != count)) {
            deep_thread_note_change(thread, i);
            is_steady = false;
        }
    }
    bool is_sure = is_steady && deep->after.count && !deep_thread_is_doubted(thread, after);
    return is_sure ? perf_stack_copy(out, &deep->after) : NULL;
}

pk_error *deep_stacks_walk(struct deep_stacks *deep, struct perf_walker *walker,
                           struct perf_process *process, const struct perf_record *sample,
                           perf_stack *out)
{
    TRY(perf_walk_sample(walker, process, sample, NULL, out));
    if (walker->ending != PK_CUT_UNREADABLE || !walker->missed)
        return NULL;
    struct deep_thread *thread = find_thread(deep, sample->tid);
    if (!thread)
        return NULL;
    thread->last_need = sample->time;
    widen(thread, walker->missed);
    return finish(deep, thread, walker, process, sample, out);
}

static pk_error *read_thread(struct deep_thread *thread, int64_t now)
{
    int64_t interval = MAX(SHORTEST_INTERVAL, (int64_t)(thread->high - thread->low) * NS_PER_BYTE);
    if (thread->count &&
        now < thread->readings[(thread->count - 1) % DEEP_READINGS].time + interval)
        return NULL;
    struct deep_reading *reading = &thread->readings[thread->count % DEEP_READINGS];
    reading->time = now;
    reading->address = thread->low;
    TRY(procfs_read_memory(thread->tid, thread->low, thread->high - thread->low,
                           &reading->content));
    thread->count++;
    /* The stack ends there. */
    if (reading->content.size)
        thread->high = thread->low + reading->content.size;
    return NULL;
}

pk_error *deep_stacks_read(struct deep_stacks *deep, int64_t now)
{
    for (size_t i = deep->threads.count; i--;) {
        struct deep_thread *thread = &deep->threads.items[i];
        if (now < thread->last_need + KEPT_FOR) {
            TRY(read_thread(thread, now));
            continue;
        }
        thread_deinit(thread);
        *thread = deep->threads.items[--deep->threads.count];
    }
    return NULL;
}
