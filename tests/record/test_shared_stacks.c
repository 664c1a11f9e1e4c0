/* The table of stacks that programs share with the recorder: when it is full, and when it lies. */
#include "support/check.h"

#include "record/pool.h"
#include "record/shared_stacks.h"
#include "runtime/stack_share.h"

struct rig {
    struct pool pool;
    struct shared_stacks stacks;
    struct dictionary dictionary;
};

static int rig_create(void **state)
{
    struct rig *rig = *state = calloc(1, sizeof *rig);
    return pool_init(&rig->pool, 1, 1 << 20, PK_ON_FULL_DROP, PK_CLOCK_MONOTONIC) != NULL;
}

static int rig_destroy(void **state)
{
    struct rig *rig = *state;
    shared_stacks_deinit(&rig->stacks);
    dictionary_deinit(&rig->dictionary);
    pool_deinit(&rig->pool);
    free(rig);
    return 0;
}

static uint32_t read_cell(struct rig *rig, uint32_t cell)
{
    uint32_t stack = 0;
    assert_null(shared_stacks_read(&rig->stacks, rig->pool.view->stacks, cell, 1, &rig->dictionary,
                                   &stack));
    assert_int_not_equal(stack, 0);
    return stack;
}

static NOINLINE pk_stack capture(void)
{
    return pk_stack_capture(PK_CALLER);
}

static void a_full_table_loses_only_new_stacks_and_counts_them(void **state)
{
    struct rig *rig = *state;
    pk_stack first = capture(), second = capture();
    uint32_t cell = pk_stack_share(rig->pool.view, first), stack = read_cell(rig, cell);
    rig->pool.view->memory->small_cells_used = PK_SMALL_CELLS;
    pk_stack_table_segment(rig->pool.view->stacks, PK_SMALL_STACK_SEGMENTS)->used =
        PK_SHARED_CELLS - 1;
    assert_int_equal(pk_stack_share(rig->pool.view, first), cell);
    assert_int_equal(pk_stack_share(rig->pool.view, second), 0);
    assert_int_equal(rig->stacks.lost, 0);
    assert_int_not_equal(read_cell(rig, 0), stack);
    assert_int_equal(rig->stacks.lost, 1);
}

static NOINLINE pk_stack capture_below(unsigned depth)
{
    pk_stack stack = depth ? capture_below(depth - 1) : capture();
    __asm__ volatile("" ::: "memory");
    return stack;
}

static void a_stack_may_have_frames_in_every_segment(void **state)
{
    struct rig *rig = *state;
    for (unsigned segment = 0; segment < PK_SMALL_STACK_SEGMENTS; segment++) {
        rig->pool.view->memory->small_cells_used = pk_stack_segment_end(segment) - 1;
        uint32_t cell = pk_stack_share(rig->pool.view, capture_below(10 * segment));
        assert_int_equal(pk_stack_segment_of(cell), segment + 1);
        read_cell(rig, cell);
    }
    assert_int_equal(rig->stacks.lost, 0);
}

static void random_cells_give_some_stack(void **state)
{
    enum {
        COUNT = 20000,
        FIRST = PK_SHARED_CELLS - COUNT
    };
    struct rig *rig = *state;
    unsigned seed = 1;
    for (uint32_t i = FIRST; i < PK_SHARED_CELLS; i++) {
        uint32_t noise = (uint32_t)rand_r(&seed), near = FIRST + noise % COUNT;
        const uint32_t callers[] = {0, i - 1, i - 1, i, near, noise};
        *pk_stack_table_cell(rig->pool.view->stacks, PK_SMALL_STACK_SEGMENTS, i) =
            (struct pk_shared_frame){
                noise % 2 ? noise % 32 : (uint64_t)noise << 20,
                i < FIRST + COUNT / 2 ? i - 1 : callers[rand_r(&seed) % COUNT_OF(callers)],
                noise % 3 ? near : 0, noise % 8};
    }
    for (uint32_t i = PK_SHARED_CELLS + 2; i >= FIRST; i -= i < FIRST + COUNT / 2 ? 1000 : 1)
        read_cell(rig, i);
    assert_in_range(rig->stacks.lost, 1000, COUNT - 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_full_table_loses_only_new_stacks_and_counts_them,
                                        rig_create, rig_destroy),
        cmocka_unit_test_setup_teardown(a_stack_may_have_frames_in_every_segment, rig_create,
                                        rig_destroy),
        cmocka_unit_test_setup_teardown(random_cells_give_some_stack, rig_create, rig_destroy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
