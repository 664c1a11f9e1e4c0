/* When readings of a running thread's outer frames are trusted. */
#include "sources/cpu/probe/deep.h"
#include "support/check.h"

enum {
    READINGS = 100000,
    AGREEING = 4
};

TEST(brief_callers_are_seldom_taken_for_the_usual_ones)
{
    uint64_t seed = 1;
    for (uint64_t rarity = 2; rarity < 10000; rarity *= 2) {
        struct deep_thread thread = {0};
        size_t wrong = 0, same = 0;
        bool was_brief = false;
        for (size_t reading = 1; reading < READINGS; reading++) {
            bool sample_is_brief = random_below(&seed, rarity) == 0;
            bool is_brief = random_below(&seed, rarity) == 0;
            same = is_brief == was_brief ? same + 1 : 1;
            if (is_brief != was_brief)
                deep_thread_note_change(&thread, reading);
            was_brief = is_brief;
            wrong += same >= AGREEING && !deep_thread_is_doubted(&thread, reading) &&
                     sample_is_brief != is_brief;
        }
        assert_in_range(wrong, 0, READINGS / 1000);
    }
}

TEST(callers_that_last_are_never_doubted)
{
    struct deep_thread thread = {0};
    for (size_t reading = 20; reading < READINGS; reading += 20) {
        deep_thread_note_change(&thread, reading);
        assert_false(deep_thread_is_doubted(&thread, reading + AGREEING));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(brief_callers_are_seldom_taken_for_the_usual_ones),
        cmocka_unit_test(callers_that_last_are_never_doubted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
