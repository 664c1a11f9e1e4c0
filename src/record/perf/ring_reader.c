/* Sleeps until a ring may be a quarter full. */
#include "record/perf/ring_reader.h"

#include "base/linux.h"
#include "base/thread.h"
#include "base/timestamp.h"
#include "record/perf/procfs.h"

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
    LARGEST_BACKLOG = 256 << 20, /* past it samples are lost, and past twice that all records */
};

#define EACH_MAKER(maker, reader)                                                    \
    for (struct record_maker *const *at_ = (reader)->makers,                         \
                                    *maker; /* NOLINT(bugprone-macro-parentheses) */ \
         at_ < (reader)->makers + COUNT_OF((reader)->makers) && ((maker) = *at_); at_++)

void record_list_deinit(record_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    ARRAY_DEINIT(list);
}

/* Takes over the record, which may be NULL for want of memory. */
static pk_error *keep(struct ring_reader *ring_reader, struct perf_record *record)
{
    if (!record || !ARRAY_PUSH(&ring_reader->round, record)) {
        free(record);
        return error_no_memory();
    }
    ring_reader->round_size += perf_record_size(record);
    return NULL;
}

static pk_error *take_record(void *context, const struct perf_record *record)
{
    struct ring_reader *ring_reader = context;
    size_t limit = (size_t)LARGEST_BACKLOG * (record->type == PERF_RECORD_SAMPLE ? 1 : 2);
    if (ring_reader->backlog > limit) {
        const struct perf_layout *layouts = ring_reader->counters->layouts;
        ring_reader->dropped +=
            record->layout != &layouts[FEED_SWITCHES] && record->layout != &layouts[FEED_WAKINGS];
        return NULL;
    }
    EACH_MAKER(maker, ring_reader)
    TRY(maker->note ? maker->note(maker, record) : NULL);
    struct perf_record *copy = perf_record_copy(record);
    if (copy && record->layout == &ring_reader->counters->layouts[FEED_WAKINGS])
        copy->time += ring_reader->suspended;
    return keep(ring_reader, copy);
}

static pk_error *report_dropped(struct ring_reader *ring_reader)
{
    struct perf_record loss = {PERF_RECORD_LOST_SAMPLES, .lost = ring_reader->dropped,
                               .time = clock_now(CLOCK_BOOTTIME) - ring_reader->clock_offset};
    ring_reader->dropped = 0;
    return loss.lost ? keep(ring_reader, perf_record_copy(&loss)) : NULL;
}

static pk_error *ask_maker(struct ring_reader *ring_reader, struct record_maker *maker)
{
    while (ring_reader->backlog < LARGEST_BACKLOG) {
        struct perf_record *made;
        TRY(maker->next(maker, &made));
        if (!made)
            break;
        TRY(keep(ring_reader, made));
    }
    return NULL;
}

/* It changes only when the machine sleeps, so the figure is kept while the clocks allow it. */
static void measure_suspension(struct ring_reader *ring_reader)
{
    int64_t shift = ring_reader->monotonic_offset - ring_reader->clock_offset;
    int64_t before = clock_now(CLOCK_MONOTONIC), boot = clock_now(CLOCK_BOOTTIME) + shift;
    int64_t least = boot - clock_now(CLOCK_MONOTONIC);
    ring_reader->suspended = MIN(MAX(ring_reader->suspended, least), boot - before);
}

static pk_error *make_round(struct ring_reader *ring_reader)
{
    measure_suspension(ring_reader);
    for (size_t i = 0; i < ring_reader->counters->rings.count; i++)
        TRY(ring_drain(&ring_reader->counters->rings.items[i], take_record, ring_reader));
    EACH_MAKER(maker, ring_reader)
    TRY(ask_maker(ring_reader, maker));
    TRY(report_dropped(ring_reader));
    TRY_ALLOC(ARRAY_PUSH(&ring_reader->round, NULL));
    return NULL;
}

/* False if that was the last. */
static bool hand_over(struct ring_reader *ring_reader, pk_error *error, bool is_last)
{
    record_list *round = &ring_reader->round, *queue = &ring_reader->queue;
    pthread_mutex_lock(&ring_reader->lock);
    if (!error && !ARRAY_RESERVE(queue, queue->count + round->count))
        error = error_no_memory();
    if (!error) {
        memcpy(queue->items + queue->count, round->items, round->count * sizeof(void *));
        queue->count += round->count;
        ring_reader->backlog = ring_reader->queue_size += ring_reader->round_size;
        round->count = ring_reader->round_size = 0;
    }
    ring_reader->error = error;
    ring_reader->has_ended = is_last = is_last || error;
    pthread_mutex_unlock(&ring_reader->lock);
    pthread_cond_signal(&ring_reader->has_news);
    return !is_last;
}

static void rest(struct ring_reader *ring_reader, bool is_hurried)
{
    int64_t safe = MAX(counters_fill_time(ring_reader->counters) / 4, SHORTEST_ROUND_NS);
    struct timespec length = {0, MIN(safe, is_hurried ? HURRIED_ROUND_NS : ROUND_NS)};
    ppoll(ring_reader->descriptors.items, ring_reader->descriptors.count, &length, NULL);
}

void thread_ask_for_promptness(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } wish = {sizeof wish, SCHED_OTHER, .runtime = SHORTEST_ROUND_NS};
    setpriority(PRIO_PROCESS, (id_t)current_tid(), PRIO_MIN);
    wish.nice = getpriority(PRIO_PROCESS, (id_t)current_tid());
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &wish, 0);
}

static void *run(void *context)
{
    struct ring_reader *ring_reader = context;
    thread_ask_for_promptness();
    const struct pollfd *end = &ring_reader->descriptors.items[ring_reader->descriptors.count - 1];
    int64_t start = clock_now(CLOCK_MONOTONIC);
    /* Empty rounds settle records and let held events go; after many there is nothing left. */
    for (unsigned empty = 0;;) {
        bool is_hurried = clock_now(CLOCK_MONOTONIC) < start + FIRST_HURRY_NS;
        EACH_MAKER(maker, ring_reader)
        is_hurried |= maker->needs_short_rounds(maker);
        rest(ring_reader, is_hurried);
        pk_error *error = make_round(ring_reader);
        empty = ring_reader->round.count == 1 ? empty + 1 : 0;
        /* A second round settles the first at once, so a stack that needs reading is seen early. */
        if (!error && !empty)
            error = make_round(ring_reader);
        if (empty > EMPTY_ROUNDS && !error && !end->revents)
            ring_reader->round.count = 0;
        else if (!hand_over(ring_reader, error, end->revents))
            return NULL;
    }
}

pk_error *ring_reader_start(struct ring_reader *ring_reader)
{
    const struct counters *counters = ring_reader->counters;
    TRY_ALLOC(ARRAY_RESERVE(&ring_reader->descriptors, counters->rings.count + 1));
    int end = eventfd(0, EFD_CLOEXEC);
    if (end < 0)
        return error_errno(errno, "eventfd");
    for (size_t i = 0; i <= counters->rings.count; i++) {
        int fd = i < counters->rings.count ? counters->rings.items[i].fd : end;
        ring_reader->descriptors.items[ring_reader->descriptors.count++] =
            (struct pollfd){fd, POLLIN};
    }
    ring_reader->monotonic_offset = procfs_clock_offset("monotonic");
    pthread_mutex_init(&ring_reader->lock, NULL);
    pthread_cond_init(&ring_reader->has_news, NULL);
    TRY(start_quiet_thread(&ring_reader->thread, run, ring_reader));
    ring_reader->is_running = true;
    return NULL;
}

void ring_reader_stop(struct ring_reader *ring_reader)
{
    if (!ring_reader->is_running)
        return;
    eventfd_write(ring_reader->descriptors.items[ring_reader->descriptors.count - 1].fd, 1);
    pthread_join(ring_reader->thread, NULL);
    ring_reader->is_running = false;
}

void ring_reader_deinit(struct ring_reader *ring_reader)
{
    ring_reader_stop(ring_reader);
    if (ring_reader->descriptors.count)
        close(ring_reader->descriptors.items[ring_reader->descriptors.count - 1].fd);
    ARRAY_DEINIT(&ring_reader->descriptors);
    record_list_deinit(&ring_reader->round);
    record_list_deinit(&ring_reader->queue);
    error_destroy(ring_reader->error);
}

pk_error *ring_reader_take(struct ring_reader *ring_reader, record_list *out, bool *is_last)
{
    pthread_mutex_lock(&ring_reader->lock);
    while (!ring_reader->queue.count && !ring_reader->has_ended)
        pthread_cond_wait(&ring_reader->has_news, &ring_reader->lock);
    record_list taken = ring_reader->queue;
    ring_reader->queue = *out;
    ring_reader->queue_size = 0;
    *out = taken;
    *is_last = ring_reader->has_ended;
    pk_error *error = ring_reader->error;
    ring_reader->error = NULL;
    pthread_mutex_unlock(&ring_reader->lock);
    return error;
}
