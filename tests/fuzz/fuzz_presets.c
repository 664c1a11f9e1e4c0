/* The input is a file of presets. Each is resolved against every table, and its filters compiled.
 */
#include "query/table/pipeline.h"
#include "query/table/presets.h"
#include "target.h"

static pk_error *prepare(const struct table *table, const struct query *query)
{
    CLEANUP(plan_deinit) struct plan plan = {0};
    CLEANUP(pipeline_deinit) struct pipeline pipeline = {0};
    TRY(plan_init(&plan, table, query));
    REQUIRE(plan.measure < plan.aggregate_count && plan.sort_key < (int)plan.key_count);
    return pipeline_init(&pipeline, &plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(presets_deinit) struct presets presets = {0};
    error_destroy(presets_add_text(&presets, "input", bytes_of(data, size)));
    for (size_t i = 0; i < presets.list.count; i++) {
        for (const struct table *const *table = all_tables; *table; table++)
            error_destroy(prepare(*table, &presets.list.items[i].query));
    }
    return 0;
}
