/* The input is read as a suppression file, and as heap events: id, pid, size and payload. */
#include "output/verdict.h"
#include "sources/heap/tables/leaks.h"
#include "target.h"
#include "trace/reader.h"

extern const struct check_output leak_output;

static void add_events(struct leak_report *report, struct bytes input)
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
        REQUIRE(!leak_check.add(report, &event, true));
        input = bytes_of(payload.data + payload.size, input.size - 3 - payload.size);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(suppressions_deinit) struct suppressions suppressions = {0};
    error_destroy(suppressions_parse(&suppressions, bytes_of(data, size), "input"));
    for (size_t i = 0; i < suppressions.list.count; i++) {
        const struct suppression *rule = &suppressions.list.items[i];
        const char *glob = (const char *)rule->glob.data;
        REQUIRE(suppression_matches(rule, glob) || strchr(glob, '['));
    }

    /* Any trace will do for the reader, since the check is given only the input's events. */
    const char *path = TESTS_DIR "/data/format-1.2.pikes";
    struct reader *reader;
    REQUIRE(!reader_create(&(struct reader_options){.paths = &path, .path_count = 1}, &reader));
    struct leak_report report = {
        .is_growth = size % 2,
        .layout = {.shows_reachable = true, .shows_unsorted = true, .shows_ages = true}};
    struct check_scope scope = {.suppressions = &suppressions, .range = ALL_TIME};
    REQUIRE(!leak_check.begin(&report, reader, scope));
    report.live.replays = true;
    report.live.baseline = size % 2 ? 4 : 0;
    add_events(&report, bytes_of(data, size));
    REQUIRE(!leak_check.finish(&(struct check_run){.state = &report}, false));
    AUTO_BUFFER struct buffer out = {0};
    leak_output.text(&out, &report, NULL);
    check_append_json(&out, &leak_output, &(struct check_run){.state = &report});
    leak_check.deinit(&report);
    reader_destroy(reader);
    return 0;
}
