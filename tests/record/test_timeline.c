/* Converting ticks to time, while the timeline goes on taking points. */
#include "record/timeline.h"
#include "support/check.h"

enum {
    ROUNDS = 60,
    PER_ROUND = 50
};

TEST(a_tick_keeps_its_time_and_later_ticks_are_never_earlier)
{
    static struct timeline timeline;
    static struct time_point seen[ROUNDS * PER_ROUND];
    timeline_init(&timeline, timeline_best_clock());
    uint64_t seed = 1, before = timeline_advance(&timeline);
    for (size_t count = 0; count < COUNT_OF(seen);) {
        nanosleep(&(struct timespec){0, (long)random_below(&seed, 6000000)}, NULL);
        uint64_t now = timeline_advance(&timeline);
        for (uint64_t i = 1; i <= PER_ROUND; i++) {
            uint64_t ticks = before + (now - before) * i / PER_ROUND;
            seen[count++] = (struct time_point){ticks, timeline_convert(&timeline, ticks)};
        }
        before = now;
    }
    assert_true(timeline.count > 2);
    for (size_t i = 0; i < COUNT_OF(seen); i++) {
        assert_int_equal(timeline_convert(&timeline, seen[i].ticks), seen[i].time);
        assert_true(i == 0 || seen[i].time >= seen[i - 1].time);
    }
}

TEST(a_pinned_tick_keeps_its_time_when_the_points_are_thinned)
{
    static struct timeline timeline;
    struct time_point seen[ROUNDS];
    timeline_init(&timeline, timeline_best_clock());
    for (size_t i = 0; i < COUNT_OF(seen); i++) {
        /* An earlier last point makes the next one due. */
        timeline.last_steady.ticks -= timeline_ticks_in(&timeline, 20000000);
        timeline.last_steady.time -= 20000000;
        seen[i].ticks = timeline_advance(&timeline);
    }
    timeline_pin(&timeline);
    for (size_t i = 0; i < COUNT_OF(seen); i++)
        seen[i].time = timeline_convert(&timeline, seen[i].ticks);
    for (size_t i = 0; i < 3 * (size_t)TIMELINE_POINTS; i++) {
        timeline.last_steady.ticks -= timeline_ticks_in(&timeline, 20000000);
        timeline.last_steady.time -= 20000000;
        timeline_advance(&timeline);
    }
    for (size_t i = 0; i < COUNT_OF(seen); i++)
        assert_int_equal(timeline_convert(&timeline, seen[i].ticks), seen[i].time);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tick_keeps_its_time_and_later_ticks_are_never_earlier),
        cmocka_unit_test(a_pinned_tick_keeps_its_time_when_the_points_are_thinned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
