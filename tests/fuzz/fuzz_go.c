/* The input is Go's table of functions. Addresses all over its code are looked up. */
#include "target.h"

#include "unwind/go_table.h"

static void check_text(const char *text, const uint8_t *end)
{
    REQUIRE(!text || (const uint8_t *)text + strlen(text) < end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pk_go_table table;
    if (!pk_go_table_init(&table, bytes_of(data, size)))
        return 0;
    for (uint64_t offset = 0; offset <= table.size; offset += table.size / 64 + 1) {
        struct pk_go_function function;
        uint64_t address = table.text + offset;
        if (!pk_go_find(&table, address, &function))
            continue;
        pk_go_value(&table, &function, function.frame_sizes, address);
        pk_go_value(&table, &function, function.lines, address);
        check_text(pk_go_name(&table, &function), data + size);
        check_text(pk_go_file(&table, &function, address), data + size);
    }
    return 0;
}
