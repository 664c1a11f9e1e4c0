/* The input is events of --memory and of --heap for its tables: id, pid, size and payload. */
#include "base/cleanup.h"
#include "query/table/text_pool.h"
#include "sources/heap/events.h"
#include "sources/memory/tables/tracker.h"
#include "target.h"

enum {
    HEAP_BIT = 0x80
};

extern const struct table table_memory, table_mappings, table_pins, table_faults;

static pk_error *take(struct row_sink *sink, const union cell *row, const struct event *event)
{
    (void)sink;
    (void)event;
    REQUIRE(row[ROW_PROCESS].text);
    return NULL;
}

static void run_table(const struct table *table, struct bytes input)
{
    CLEANUP(text_pool_deinit) struct text_pool texts = {0};
    AUTO_FREE struct thread_names *names = calloc(RECENT_NAMES, sizeof *names);
    AUTO_FREE void *state = calloc(1, table->state_size);
    struct row_sink sink = {.emit = take, .texts = &texts, .recent_names = names};
    while (input.size >= 3) {
        struct bytes payload = bytes_of(input.data + 3, MIN(input.data[2], input.size - 3));
        struct event_type type = {.provider_name = input.data[0] & HEAP_BIT ? PK_HEAP_PROVIDER
                                                                            : PK_MEMORY_PROVIDER,
                                  .descriptor.id = input.data[0] % 32};
        struct event event = {.time = ++sink.end,
                              .type = &type,
                              .pid = input.data[1] % 4,
                              .process_name = input.data[1] & 4 ? "other" : "app",
                              .thread_name = "",
                              .payload = payload};
        REQUIRE(!table->wants(&type) || !table->add(state, &event, &sink));
        input = bytes_of(payload.data + payload.size, input.size - 3 - payload.size);
    }
    REQUIRE(!table->finish(state, &sink));
    table->deinit(state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct table *tables[] = {&table_memory, &table_mappings, &table_pins, &table_faults};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        run_table(tables[i], bytes_of(data, size));
    return 0;
}
