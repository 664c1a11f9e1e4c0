/* The input is read as a suppression file and as a baseline, and its stacks are then matched. */
#include "target.h"

#include "output/verdict/baseline.h"
#include "query/verdict/suppression_blocks.h"

static const char reference[] =
    "{\"stack\":[{\"module\":\"a\",\"function\":\"shop::Cart::Cart(int)\",\"file\":\"a.c\"},"
    "{\"module\":\"libc.so.6\"},{\"module\":\"a\",\"function\":\"main\",\"file\":\"/a.c\"}]}";

static void match(struct bytes input, const struct stack *stack)
{
    CLEANUP(suppressions_deinit) struct suppressions suppressions = {0};
    error_destroy(suppressions_parse(&suppressions, input, "input"));
    suppressions_match(&suppressions, "leak", stack);
    for (enum memcheck_kind kind = MEMCHECK_NONE; kind <= MEMCHECK_ADDRESS; kind++)
        suppressions_match_block(
            &suppressions,
            &(struct suppression_target){.kind = "leak", .stack = stack, .memcheck = kind});
}

/* Whatever its names, the block that is written for a defect can be read. */
static void write_and_read(const struct defect *defect)
{
    AUTO_BUFFER struct buffer text = {0};
    CLEANUP(suppressions_deinit) struct suppressions suppressions = {0};
    suppression_append_block(&text, "name", &defect->target);
    REQUIRE(!suppressions_parse(&suppressions, buffer_bytes(&text), "written"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(baseline_deinit) struct baseline baseline = {0};
    error_destroy(baseline_parse(&baseline, bytes_of(data, size), "input"));
    json_t *own = json_loads(reference, 0, NULL), *given = json_loadb((void *)data, size, 0, NULL);
    const json_t *rows[] = {own, json_array_get(json_object_get(given, "sites"), 0)};
    struct defect defects[COUNT_OF(rows)];
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        defects[i] = (struct defect){
            .rule = "leak",
            .target = {.kind = "leak", .stack = earlier_stack(&baseline, rows[i], "stack")}};
        write_and_read(&defects[i]);
    }
    match(bytes_of(data, size), defects->target.stack);
    error_destroy(baseline_mark(&baseline, defects, COUNT_OF(defects)));
    json_decref(own);
    json_decref(given);
    return 0;
}
