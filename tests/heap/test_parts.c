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

enum {
    PLACES = 6000
};

struct modelled_table {
    struct block_table table;
    uint64_t sizes[PLACES];
    uint64_t forked; /* a size is the round in which the block was added */
};

static void toggle(struct modelled_table *model, uint64_t index, uint64_t round)
{
    uint64_t address = (index / 2 + 1) * 528;
    struct heap_block block = {0};
    if (!blocks_remove(&model->table, address, index % 2, &block))
        assert_non_null(blocks_add(
            &model->table,
            &(struct heap_block){address, round, .flags = index % 2 ? PK_BLOCK_POOLED : 0}));
    assert_int_equal(block.size, model->sizes[index]);
    assert_int_equal(!!(block.flags & PK_BLOCK_INHERITED),
                     block.size && block.size < model->forked);
    model->sizes[index] = block.size ? 0 : round;
}

static void check_walk(const struct modelled_table *model)
{
    size_t count = 0;
    for (struct block_walk walk = {0}; blocks_next(&model->table, &walk); count++) {
        size_t index = (walk.block.address / 528 - 1) * 2 + !!(walk.block.flags & PK_BLOCK_POOLED);
        assert_int_equal(walk.block.size, model->sizes[index]);
        assert_int_equal(!!(walk.block.flags & PK_BLOCK_INHERITED),
                         walk.block.size < model->forked);
    }
    assert_int_equal(count, model->table.count);
}

TEST(tables_of_blocks_that_fork_from_each_other_hold_what_arrays_hold)
{
    static struct modelled_table models[3];
    uint64_t seed = 2;
    for (uint64_t round = 1; round < 50000; round++) {
        size_t chosen = random_below(&seed, COUNT_OF(models));
        struct modelled_table *model = &models[chosen];
        if (random_below(&seed, 500)) {
            toggle(model, random_below(&seed, PLACES), round);
            continue;
        }
        struct modelled_table *parent = &models[(chosen + 1) % COUNT_OF(models)];
        check_walk(model);
        assert_true(blocks_copy(&model->table, &parent->table));
        blocks_inherit(&model->table, PK_UNSORTED);
        memcpy(model->sizes, parent->sizes, sizeof model->sizes);
        model->forked = round;
    }
    for (size_t i = 0; i < COUNT_OF(models); i++)
        blocks_deinit(&models[i].table);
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
        cmocka_unit_test(tables_of_blocks_that_fork_from_each_other_hold_what_arrays_hold),
        cmocka_unit_test(a_pattern_matches_as_a_glob_with_loose_ends_does),
        cmocka_unit_test(another_thread_may_reuse_a_block_before_realloc_returns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
