/* The input is read as a suppression file, and as heap events: id, pid, size and payload. */
#include "sources/heap/output/leaks.h"
#include "target.h"

static void add_events(struct survivors *survivors, struct bytes input)
{
    for (int64_t time = 1; input.size >= 3; time++) {
        struct bytes payload = bytes_of(input.data + 3, MIN(input.data[2], input.size - 3));
        struct event_type type = {.provider_name = PK_HEAP_PROVIDER,
                                  .descriptor = {input.data[0] % 16}};
        struct event event = {time,
                              &type,
                              input.data[1] % 4,
                              input.data[1] / 4,
                              .process_name = "app",
                              .thread_name = "",
                              .payload = payload};
        REQUIRE(!survivors_add(survivors, &event, true));
        input = bytes_of(payload.data + payload.size, input.size - 3 - payload.size);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(leak_suppressions_deinit) struct leak_suppressions suppressions = {0};
    error_destroy(leak_suppressions_parse(&suppressions, bytes_of(data, size), "input"));
    for (size_t i = 0; i < suppressions.list.count; i++) {
        const char *pattern = suppressions.list.items[i].pattern;
        REQUIRE(leak_pattern_matches(pattern, pattern) || strpbrk(pattern, "^$"));
    }

    CLEANUP(survivors_deinit)
    struct survivors survivors = {.replays = true, .baseline = size % 2 ? 4 : 0};
    CLEANUP(leak_report_deinit)
    struct leak_report report = {&survivors, &suppressions, .is_growth = size % 2};
    add_events(&survivors, bytes_of(data, size));
    REQUIRE(!survivors_finish(&survivors, "cut") && !leak_report_build(&report));
    AUTO_BUFFER struct buffer out = {0};
    leaks_append_text(&out, &report, (struct leaks_layout){true, true, SIZE_MAX});
    leaks_append_json(&out, &report, SIZE_MAX);
    return 0;
}
