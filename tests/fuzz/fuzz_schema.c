/* The input is read as a manifest, and as a compiled schema without its id. */
#include "target.h"

#include "schema/compiled.h"
#include "schema/compiled/layout.h"
#include "schema/header.h"
#include "support/schema_guarantees.h"

/* Whatever was read can be stored, and comes back the same. */
static void check_round_trip(const struct schema_provider *provider, struct arena *arena)
{
    AUTO_BUFFER struct buffer first = {0};
    AUTO_BUFFER struct buffer second = {0};
    REQUIRE(!compiled_schema_write(provider, &first));
    struct cursor in = cursor_over(buffer_bytes(&first), "compiled", 0);
    REQUIRE(!compiled_schema_read(&in, arena, &provider));
    REQUIRE(!compiled_schema_write(provider, &second));
    REQUIRE(first.data && second.data && bytes_equal(buffer_bytes(&first), buffer_bytes(&second)));
}

static void read_manifest(struct bytes input, struct arena *arena)
{
    struct manifest manifest;
    REQUIRE(!manifest_parse_to_decode(input, "input", arena, &manifest));
    for (size_t i = 0; i < manifest.provider_count; i++) {
        assert_provider_is_sound(&manifest.providers[i]);
        check_round_trip(&manifest.providers[i], arena);
    }
    AUTO_BUFFER struct buffer header = {0};
    if (!manifest.error_count && !(manifest.provider_count && manifest.providers->listed))
        error_destroy(header_generate(&manifest, (struct macro_naming){0}, NULL, &header));
}

static void read_compiled(struct bytes input, struct arena *arena)
{
    AUTO_BUFFER struct buffer sealed = {0};
    uint64_t id = compiled_schema_id(input);
    buffer_append(&sealed, &id, sizeof id);
    buffer_append(&sealed, input.data, input.size);
    struct cursor in = cursor_over(buffer_bytes(&sealed), "input", 0);
    const struct schema_provider *provider;
    pk_error *error = compiled_schema_read(&in, arena, &provider);
    if (!error) {
        assert_provider_is_sound(provider);
        check_round_trip(provider, arena);
    }
    error_destroy(error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    read_manifest(bytes_of(data, size), &arena);
    read_compiled(bytes_of(data, size), &arena);
    return 0;
}
