/* Sleeps until a ring may be a quarter full. */
#include "record/perf/pump.h"

#include "base/thread.h"
#include "base/timestamp.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ROUND_NS = 10 * NS_PER_MS,
    HURRIED_ROUND_NS = NS_PER_MS,
    SHORTEST_ROUND_NS = NS_PER_MS / 5,
    FIRST_HURRY_NS = 20 * NS_PER_MS,
    EMPTY_ROUNDS = 100,
    MADE_PER_ROUND = 32,
    LARGEST_BACKLOG = 256 << 20, /* past it samples are lost, and past twice that all records */
};

void record_list_deinit(record_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    ARRAY_DEINIT(list);
}

/* Takes over the record, which may be NULL for want of memory. */
static pk_error *keep(struct pump *pump, struct perf_record *record)
{
    if (!record || !ARRAY_PUSH(&pump->round, record)) {
        free(record);
        return error_no_memory();
    }
    pump->round_size += perf_record_size(record);
    return NULL;
}

static pk_error *take_record(void *context, const struct perf_record *record)
{
    struct pump *pump = context;
    size_t limit = (size_t)LARGEST_BACKLOG * (record->type == PERF_RECORD_SAMPLE ? 1 : 2);
    if (pump->backlog > limit) {
        pump->dropped += record->layout != &pump->counters->layouts[FEED_SWITCHES];
        return NULL;
    }
    if (pump->maker)
        TRY(pump->maker->note(pump->maker, record));
    return keep(pump, perf_record_copy(record));
}

static pk_error *report_dropped(struct pump *pump)
{
    struct perf_record loss = {PERF_RECORD_LOST_SAMPLES, .lost = pump->dropped,
                               .time = clock_now(CLOCK_BOOTTIME) - pump->clock_offset};
    pump->dropped = 0;
    return loss.lost ? keep(pump, perf_record_copy(&loss)) : NULL;
}

static pk_error *make_round(struct pump *pump)
{
    for (size_t i = 0; i < pump->counters->rings.count; i++)
        TRY(ring_drain(&pump->counters->rings.items[i], take_record, pump));
    for (size_t i = 0; pump->maker && i < MADE_PER_ROUND && pump->backlog < LARGEST_BACKLOG; i++) {
        struct perf_record *copy;
        TRY(pump->maker->next(pump->maker, &copy));
        if (!copy)
            break;
        TRY(keep(pump, copy));
    }
    TRY(report_dropped(pump));
    TRY_ALLOC(ARRAY_PUSH(&pump->round, NULL));
    return NULL;
}

/* False if that was the last. */
static bool hand_over(struct pump *pump, pk_error *error, bool is_last)
{
    record_list *round = &pump->round, *queue = &pump->queue;
    pthread_mutex_lock(&pump->lock);
    if (!error && !ARRAY_RESERVE(queue, queue->count + round->count))
        error = error_no_memory();
    if (!error) {
        memcpy(queue->items + queue->count, round->items, round->count * sizeof(void *));
        queue->count += round->count;
        pump->backlog = pump->queue_size += pump->round_size;
        round->count = pump->round_size = 0;
    }
    pump->error = error;
    pump->has_ended = is_last = is_last || error;
    pthread_mutex_unlock(&pump->lock);
    pthread_cond_signal(&pump->has_news);
    return !is_last;
}

static void rest(struct pump *pump, bool is_hurried)
{
    int64_t safe = MAX(counters_fill_time(pump->counters) / 4, SHORTEST_ROUND_NS);
    struct timespec length = {0, MIN(safe, is_hurried ? HURRIED_ROUND_NS : ROUND_NS)};
    ppoll(pump->descriptors.items, pump->descriptors.count, &length, NULL);
}

/* Asks to run soon after each wake-up: by priority if it may, and by a short slice since
 * Linux 6.12. */
static void ask_for_promptness(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } wish = {sizeof wish, SCHED_OTHER, .runtime = SHORTEST_ROUND_NS};
    setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MIN);
    wish.nice = getpriority(PRIO_PROCESS, (id_t)gettid());
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &wish, 0);
}

static void *run(void *context)
{
    struct pump *pump = context;
    ask_for_promptness();
    const struct pollfd *end = &pump->descriptors.items[pump->descriptors.count - 1];
    int64_t start = clock_now(CLOCK_MONOTONIC);
    /* Empty rounds settle records and let held events go; after many there is nothing left. */
    for (unsigned empty = 0;;) {
        bool is_hurried = __atomic_load_n(&pump->is_in_a_hurry, __ATOMIC_RELAXED);
        bool is_new = clock_now(CLOCK_MONOTONIC) < start + FIRST_HURRY_NS;
        rest(pump,
             is_hurried || is_new || (pump->maker && pump->maker->needs_short_rounds(pump->maker)));
        pk_error *error = make_round(pump);
        empty = pump->round.count == 1 && !is_hurried ? empty + 1 : 0;
        /* A second round settles the first at once, so a stack that needs reading is seen early. */
        if (!error && !empty && !is_hurried)
            error = make_round(pump);
        if (empty > EMPTY_ROUNDS && !error && !end->revents)
            pump->round.count = 0;
        else if (!hand_over(pump, error, end->revents))
            return NULL;
    }
}

pk_error *pump_start(struct pump *pump)
{
    const struct counters *counters = pump->counters;
    TRY_ALLOC(ARRAY_RESERVE(&pump->descriptors, counters->rings.count + 1));
    int end = eventfd(0, EFD_CLOEXEC);
    if (end < 0)
        return error_errno(errno, "eventfd");
    for (size_t i = 0; i <= counters->rings.count; i++) {
        int fd = i < counters->rings.count ? counters->rings.items[i].fd : end;
        pump->descriptors.items[pump->descriptors.count++] = (struct pollfd){fd, POLLIN};
    }
    pthread_mutex_init(&pump->lock, NULL);
    pthread_cond_init(&pump->has_news, NULL);
    TRY(start_quiet_thread(&pump->thread, run, pump));
    pump->is_running = true;
    return NULL;
}

void pump_stop(struct pump *pump)
{
    if (!pump->is_running)
        return;
    eventfd_write(pump->descriptors.items[pump->descriptors.count - 1].fd, 1);
    pthread_join(pump->thread, NULL);
    pump->is_running = false;
}

void pump_deinit(struct pump *pump)
{
    pump_stop(pump);
    if (pump->descriptors.count)
        close(pump->descriptors.items[pump->descriptors.count - 1].fd);
    ARRAY_DEINIT(&pump->descriptors);
    record_list_deinit(&pump->round);
    record_list_deinit(&pump->queue);
    error_destroy(pump->error);
}

pk_error *pump_take(struct pump *pump, record_list *out, bool *is_last)
{
    pthread_mutex_lock(&pump->lock);
    while (!pump->queue.count && !pump->has_ended)
        pthread_cond_wait(&pump->has_news, &pump->lock);
    record_list taken = pump->queue;
    pump->queue = *out;
    pump->queue_size = 0;
    *out = taken;
    *is_last = pump->has_ended;
    pk_error *error = pump->error;
    pump->error = NULL;
    pthread_mutex_unlock(&pump->lock);
    return error;
}
