/* Made-up schedules, in which the true running, system and waiting times are known. */
#include "sources/cpu/probe/thread_times.h"
#include "support/check.h"

enum {
    PERIOD = 1000000,
    CPUS = 2,
};

struct totals {
    int64_t running;
    int64_t waiting;
    int64_t kernel_ticks;
};

struct schedule {
    struct thread_times times;
    struct account *account;
    int64_t now;
    int64_t ran[CPUS];
    struct totals truth;
    uint64_t seed;
};

/* A third of the ticks fall in the kernel, and give no sample. */
static void run_for(struct schedule *schedule, uint32_t cpu, int64_t length)
{
    assert_ok(thread_times_run(&schedule->times, schedule->account, schedule->now, cpu));
    for (int64_t at = PERIOD - schedule->ran[cpu] % PERIOD; at <= length; at += PERIOD) {
        if (!random_below(&schedule->seed, 3)) {
            schedule->truth.kernel_ticks++;
            continue;
        }
        perf_stack stack = {0};
        struct cpu_event sample = {PK_CPU_SAMPLE, schedule->now + at, cpu, PERIOD};
        assert_ok(thread_times_sample(&schedule->times, schedule->account, 1, sample, &stack));
        /* A thread that is counted twice gives each sample twice. */
        assert_ok(thread_times_sample(&schedule->times, schedule->account, 2, sample, &stack));
    }
    schedule->ran[cpu] += length;
    schedule->now += length;
    schedule->truth.running += length;
}

static void live(struct schedule *schedule, int slices, uint64_t longest)
{
    struct thread_times *times = &schedule->times;
    memset(schedule->ran, 0, sizeof schedule->ran);
    assert_ok(thread_times_start(times, schedule->account, schedule->now, 0));
    for (int i = 0; i < slices; i++) {
        uint32_t cpu = (uint32_t)random_below(&schedule->seed, CPUS);
        run_for(schedule, cpu, 1 + (int64_t)random_below(&schedule->seed, longest));
        assert_ok(thread_times_wait(times, schedule->account, schedule->now, cpu, PK_WAIT_BLOCKED));
        int64_t wait = PERIOD / 10 + (int64_t)random_below(&schedule->seed, PERIOD);
        schedule->now += wait;
        schedule->truth.waiting += wait;
    }
    assert_ok(thread_times_close(times, schedule->account, schedule->now));
}

static void check(int threads, int slices, uint64_t longest)
{
    struct event_queue queue = {0};
    struct perf_thread thread = {1, true, &(struct perf_process){1}};
    struct schedule schedule = {{&queue, PERIOD, true}, .now = PERIOD, .seed = 7};
    assert_ok(thread_times_account(&schedule.times, &thread, &schedule.account));
    for (int i = 0; i < threads; i++)
        live(&schedule, slices, longest);

    struct totals found = {0};
    for (size_t i = 0; i < queue.events.count; i++) {
        const struct cpu_event *event = &queue.events.items[i].event;
        *(event->id == PK_CPU_WAIT ? &found.waiting : &found.running) +=
            (int64_t)event->nanoseconds;
        found.kernel_ticks += event->id == PK_CPU_SAMPLE && event->detail == PK_CONTEXT_KERNEL;
    }
    assert_int_equal(found.waiting, schedule.truth.waiting);
    assert_true(llabs(found.running - schedule.truth.running) <= PERIOD / 2);
    assert_true(llabs(found.kernel_ticks - schedule.truth.kernel_ticks) <= CPUS);
    thread_times_deinit(&schedule.times);
    event_queue_deinit(&queue);
}

TEST(long_runs_add_up)
{
    check(1, 500, 20 * (uint64_t)PERIOD);
}

TEST(runs_shorter_than_a_period_add_up)
{
    check(1, 5000, PERIOD / 4);
}

TEST(lives_shorter_than_a_period_add_up)
{
    check(2000, 2, PERIOD / 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_runs_add_up),
        cmocka_unit_test(runs_shorter_than_a_period_add_up),
        cmocka_unit_test(lives_shorter_than_a_period_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
