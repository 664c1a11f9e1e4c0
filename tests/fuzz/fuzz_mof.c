/* The input is read as a .mof file. Its own bytes are then the payload of each of its events. */
#include "target.h"

#include "schema/compiled.h"
#include "schema/decode.h"
#include "schema/mof.h"
#include "support/schema_guarantees.h"

static void check_provider(const struct schema_provider *provider, struct bytes payload,
                           struct arena *arena)
{
    AUTO_BUFFER struct buffer stored = {0};
    AUTO_DECODED struct decoded decoded = {0};
    assert_provider_is_sound(provider);
    pk_error *too_large = compiled_schema_write(provider, &stored);
    struct cursor in = cursor_over(buffer_bytes(&stored), "compiled", 0);
    REQUIRE(too_large || !compiled_schema_read(&in, arena, &provider));
    error_destroy(too_large);
    for (size_t i = 0; i < MIN(provider->event_count, 16); i++) {
        const struct event_type type = {
            .schema = &provider->events[i], .pointer_size = 8, .wchar_size = 2};
        REQUIRE(!decode_event(&(struct event){.type = &type, .payload = payload}, &decoded));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifest manifest;
    REQUIRE(!mof_parse(bytes_of(data, size), "input", &arena, &manifest));
    for (size_t i = 0; i < manifest.provider_count; i++)
        check_provider(&manifest.providers[i], bytes_of(data, MIN(size, 256)), &arena);
    return 0;
}
