/* Ranges, the table of blocks and patterns against plain models, and the tracker's hard orders. */
#include "base/buffer.h"
#include "query/verdict/suppressions.h"
#include "sources/heap/tables/tracker.h"
#include "support/check.h"

#include <fnmatch.h>

TEST(a_range_set_holds_what_a_bitmap_holds)
{
    bool expected[200] = {0};
    CLEANUP(ranges_deinit) range_set set = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        uint64_t start = random_below(&seed, 180), end = start + random_below(&seed, 20);
        bool adds = random_below(&seed, 2);
        assert_true((adds ? ranges_add : ranges_remove)(&set, (struct range){start, end}));
        memset(expected + start, adds, end - start);
        for (uint64_t at = 0; at < COUNT_OF(expected); at++)
            assert_int_equal(ranges_hold(&set, at), expected[at]);
        for (size_t i = 1; i < set.count; i++)
            assert_true(set.items[i - 1].end < set.items[i].start);
    }
}

TEST(a_table_of_blocks_and_its_copy_hold_what_an_array_holds)
{
    uint64_t sizes[3000] = {0}, seed = 2;
    CLEANUP(blocks_deinit) struct block_table table = {0}, copy = {0};
    for (uint64_t round = 1; round < 50000; round++) {
        uint64_t index = random_below(&seed, COUNT_OF(sizes)), address = (index / 2 + 1) * 528;
        struct heap_block *block = blocks_find(&table, address, index % 2);
        assert_int_equal(block ? block->size : 0, sizes[index]);
        sizes[index] = block ? 0 : round;
        if (block)
            blocks_remove(&table, block);
        else
            assert_non_null(
                blocks_add(&table, &(struct heap_block){address, round,
                                                        .flags = index % 2 ? PK_BLOCK_POOLED : 0}));
    }
    assert_true(blocks_copy(&copy, &table));
    size_t position = 0, count = 0;
    for (const struct heap_block *block; (block = blocks_next(&table, &position)); count++) {
        const struct heap_block *twin = blocks_find(&copy, block->address, block->flags);
        assert_true(twin && twin->size == block->size);
    }
    assert_int_equal(count, copy.count);
}

static void random_text(uint64_t *seed, const char *letters, char text[8])
{
    memset(text, 0, 8);
    for (size_t i = random_below(seed, 8); i--;)
        text[i] = letters[random_below(seed, strlen(letters))];
}

TEST(a_pattern_matches_as_a_glob_with_loose_ends_does)
{
    uint64_t seed = 3;
    for (int round = 0; round < 20000; round++) {
        char middle[8], text[8];
        random_text(&seed, "aab*", middle);
        random_text(&seed, "ab", text);
        AUTO_BUFFER struct buffer pattern = {0}, glob = {0};
        buffer_printf(&pattern, "%s%s%s", round & 1 ? "^" : "", middle, round & 2 ? "$" : "");
        buffer_printf(&glob, "%s%s%s", round & 1 ? "" : "*", middle, round & 2 ? "" : "*");
        AUTO_BUFFER struct buffer own = {0};
        suppression_append_glob(&own, buffer_string(&pattern));
        assert_int_equal(
            suppression_matches(&(struct suppression){.glob = buffer_bytes(&own)}, text),
            fnmatch(buffer_string(&glob), text, 0) == 0);
    }
}

static void apply(struct heap_tracker *tracker, unsigned id, uint32_t tid, uint64_t address,
                  uint64_t size)
{
    struct pk_heap_allocate payload = {address, size};
    struct heap_event event = {id, 1, tid, .payload = MAP_KEY(payload), .process_name = "app"};
    assert_ok(heap_tracker_apply(tracker, &event));
}

TEST(another_thread_may_reuse_a_block_before_realloc_returns)
{
    CLEANUP(heap_tracker_deinit) struct heap_tracker tracker = {0};
    apply(&tracker, PK_HEAP_ALLOCATE, 1, 0x100, 10);
    apply(&tracker, PK_HEAP_ALLOCATE, 2, 0x200, 20);
    apply(&tracker, PK_HEAP_ALLOCATE, 3, 0x300, 30);
    apply(&tracker, PK_HEAP_RESIZING, 1, 0x100, 0);
    apply(&tracker, PK_HEAP_RESIZING, 3, 0x300, 0);
    apply(&tracker, PK_HEAP_FREE, 2, 0x200, 0);
    apply(&tracker, PK_HEAP_ALLOCATE, 2, 0x100, 5);
    apply(&tracker, PK_HEAP_RESIZED, 1, 0x200, 15);
    apply(&tracker, PK_HEAP_RESIZED, 3, 0, 999);

    const struct heap_process *process = heap_tracker_find(&tracker, 1);
    assert_non_null(process);
    assert_int_equal(process->blocks.count, 3);
    assert_int_equal(process->live_bytes, 5 + 15 + 30);
    assert_int_equal(process->counts.allocations, 5);
    assert_int_equal(process->counts.frees, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_range_set_holds_what_a_bitmap_holds),
        cmocka_unit_test(a_table_of_blocks_and_its_copy_hold_what_an_array_holds),
        cmocka_unit_test(a_pattern_matches_as_a_glob_with_loose_ends_does),
        cmocka_unit_test(another_thread_may_reuse_a_block_before_realloc_returns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
