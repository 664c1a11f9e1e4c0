/* The map, the heap, buffers and the cursor, against plain arrays. */
#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/heap.h"
#include "base/map.h"
#include "base/spill.h"
#include "support/check.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

TEST(a_map_holds_what_an_array_holds)
{
    static char values[64];
    const char *expected[3000] = {0};
    AUTO_MAP struct map map = {0};
    uint64_t seed = 2;
    for (int i = 0; i < 20000; i++) {
        uint64_t key = random_below(&seed, COUNT_OF(expected));
        assert_ptr_equal(map_get(&map, MAP_KEY(key)), expected[key]);
        expected[key] = &values[random_below(&seed, sizeof values)];
        assert_true(map_put(&map, MAP_KEY(key), expected[key]));
    }
}

TEST(a_heap_sorts_and_keeps_equal_keys_in_rank_order)
{
    min_heap heap = {0};
    uint64_t seed = 3;
    for (uint64_t i = 0; i < 1000; i++)
        assert_true(
            heap_push(&heap, (struct heap_entry){(int64_t)random_below(&seed, 50), i, NULL}));
    for (struct heap_entry last = {-1}; heap.count; heap_pop(&heap)) {
        assert_true(heap_before(&last, &heap.items[0]));
        last = heap.items[0];
    }
    ARRAY_DEINIT(&heap);
}

TEST(varints_of_every_length_come_back)
{
    AUTO_BUFFER struct buffer out = {0};
    for (int shift = 0; shift < 64; shift++)
        buffer_append_varint(&out, zigzag_encode(INT64_MIN >> shift));
    struct cursor in = cursor_over(buffer_bytes(&out), "numbers", 0);
    for (int shift = 0; shift < 64; shift++) {
        uint64_t value;
        assert_ok(cursor_varint(&in, &value));
        assert_int_equal(zigzag_decode(value), INT64_MIN >> shift);
    }
    assert_int_equal(cursor_left(&in), 0);
}

TEST(a_cursor_names_the_file_and_offset)
{
    struct cursor in = cursor_over(bytes_of("abcde", 5), "a.pikes", 100);
    uint32_t number;
    const char *text;
    assert_ok(CURSOR_READ(&in, &number));
    assert_error(CURSOR_READ(&in, &number), "a.pikes: offset 104: 4 bytes are needed but 1 remain");
    assert_error(cursor_string(&in, &text), "does not end");
}

TEST(printing_grows_a_buffer)
{
    AUTO_BUFFER struct buffer out = {0};
    buffer_printf(&out, "%s%1000d", "x", 7);
    assert_int_equal(strlen(buffer_string(&out)), 1001);
    assert_int_equal(out.data[1000], '7');
}

/* `hinder` is called once part of the numbers are in the file. */
static void check_spill(void (*hinder)(const struct spill *spill))
{
    enum {
        COUNT = 200000
    };
    CLEANUP(spill_deinit) struct spill spill = {0};
    for (uint64_t i = 0; i < COUNT; i++) {
        if (i == COUNT / 2) {
            assert_true(spill.written);
            hinder(&spill);
        }
        assert_ok(spill_append(&spill, bytes_of(&i, sizeof i)));
    }
    assert_int_equal(spill.written, 0);
    for (uint64_t i = 0, got; i < COUNT; i++) {
        assert_ok(spill_read(&spill, i * sizeof i, &got, sizeof got));
        assert_int_equal(got, i);
    }
}

static void refuse_writes(const struct spill *spill)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", spill->fd);
    AUTO_CLOSE int read_only = open(path, O_RDONLY | O_CLOEXEC);
    assert_int_equal(dup2(read_only, spill->fd), spill->fd);
}

static void limit_file_size(const struct spill *spill)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = spill->written + 1000;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

TEST(a_spill_whose_file_cannot_grow_goes_on_in_memory)
{
    check_spill(refuse_writes);
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    check_spill(limit_file_size);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_holds_what_an_array_holds),
        cmocka_unit_test(a_heap_sorts_and_keeps_equal_keys_in_rank_order),
        cmocka_unit_test(varints_of_every_length_come_back),
        cmocka_unit_test(a_cursor_names_the_file_and_offset),
        cmocka_unit_test(printing_grows_a_buffer),
        cmocka_unit_test(a_spill_whose_file_cannot_grow_goes_on_in_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
