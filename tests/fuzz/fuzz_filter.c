/* The input is read as a filter and as an XPath query. What compiles is tried on an event. */
#include "target.h"

#include "query/filter.h"
#include "query/xpath.h"
#include "support/sample.h"

static void try_filter(const char *text)
{
    struct filter *filter = NULL;
    pk_error *error = filter_create(text, &filter);
    if (error) {
        REQUIRE(error->kind == ERROR_KIND_USAGE);
        error_destroy(error);
        return;
    }
    struct sample sample;
    const struct event *event = sample_init(
        &sample, FIELDS({.name = "n", .in = IN_INT32}, {.name = "path", .in = IN_STRING}),
        "%2 gave %1", BYTES("\xff\xff\xff\xff/api\0"));
    /* The second time uses what the first compiled for the type. */
    bool passes, passes_again;
    struct filter_value value;
    REQUIRE(!filter_test(filter, event, &passes) && !filter_test(filter, event, &passes_again));
    REQUIRE(passes == passes_again && !filter_evaluate(filter, NULL, event, true, &value));
    filter_warn_of_unknown_fields(filter, NULL);
    filter_destroy(filter);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer translated = {0};
    buffer_append(&text, data, size);
    try_filter(buffer_string(&text));
    pk_error *error = xpath_to_filter(buffer_string(&text), INT64_C(1) << 60, true, &translated);
    if (!error && translated.size)
        try_filter(buffer_string(&translated));
    error_destroy(error);
    return 0;
}
