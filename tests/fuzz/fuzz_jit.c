/* The input is a jitdump file or a perf map, which comes in two parts. Its functions are looked up.
 */
#include "target.h"

#include "symbols/jit/formats.h"

static void read_in_parts(struct bytes input, jit_parser *parse)
{
    struct jit_listing listing = {0};
    struct jit_functions *functions = &listing.functions;
    struct bytes text = bytes_of(input.data, input.size / 2);
    error_destroy(parse(&listing, &text));
    text.size += input.size - input.size / 2;
    if (!listing.is_over)
        error_destroy(parse(&listing, &text));
    REQUIRE(text.data + text.size == input.data + input.size);
    for (size_t i = 0; i < MIN(functions->list.count, (size_t)64); i++) {
        const struct jit_function *function = &functions->list.items[i];
        REQUIRE(function->name && (!function->code.size || function->code.size == function->size));
        REQUIRE(!jit_functions_find(functions, function->start));
        REQUIRE(functions->found.count || function->start + function->size <= function->start);
    }
    jit_listing_deinit(&listing);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_in_parts(bytes_of(data, size), jit_parse_dump);
    read_in_parts(bytes_of(data, size), jit_parse_map);
    return 0;
}
