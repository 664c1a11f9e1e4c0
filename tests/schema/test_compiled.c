/* The stored form of a schema, against bytes written out from docs/reference/schema-format.md. */
#include "schema/compiled.h"
#include "schema/compiled/layout.h"
#include "schema/manifest.h"
#include "support/check.h"
#include "support/schema_guarantees.h"

#include <stdlib.h>

#define BYTES(literal) bytes_of(literal, sizeof(literal) - 1)

// clang-format off
#define EXAMPLE \
    "\x01" \
    "\x0a\x01" "P" \
    "\x52\x0a" "\x0a\x01" "T" "\x12\x05" "\x0a\x01" "n" "\x10\x08" \
    "\x5a\x0d" "\x0a\x01" "E" "\x10\x01" "\x28\x04" "\x4a\x02" "%1" "\x50\x01"
// clang-format on

/* Reads `body` behind its right id, from memory that ends where it does. */
static pk_error *read_body(struct bytes body, struct arena *arena,
                           const struct schema_provider **out)
{
    uint8_t *whole = malloc(COMPILED_ID_SIZE + body.size);
    assert_non_null(whole);
    store_u64(whole, compiled_schema_id(body));
    memcpy(whole + COMPILED_ID_SIZE, body.data, body.size);
    struct cursor in = cursor_over(bytes_of(whole, COMPILED_ID_SIZE + body.size), "schema", 0);
    pk_error *error = compiled_schema_read(&in, arena, out);
    free(whole);
    return error;
}

TEST(the_documented_example_never_changes)
{
    AUTO_ARENA struct arena arena = {0};
    const struct schema_provider *provider;
    assert_ok(read_body(BYTES(EXAMPLE), &arena, &provider));
    const struct schema_event *event = schema_find_event(provider, 1, 0);
    assert_non_null(event);
    assert_string_equal(event->message, "%1");
    assert_int_equal(event->descriptor.level, 4);
    assert_int_equal(event->template->fields.items[0].in, IN_UINT32);

    AUTO_BUFFER struct buffer out = {0};
    buffer_append_byte(&out, 0xff);
    assert_ok(compiled_schema_write(provider, &out));
    assert_true(bytes_equal(buffer_bytes(&out), BYTES("\xff"
                                                      "\xf4\xf6\xb5\x63\xa4\x84\x3d\x88" EXAMPLE)));

    out.data[out.size - 1] ^= 1;
    struct cursor in = cursor_over(bytes_of(out.data + 1, out.size - 1), "schema", 0);
    assert_error(compiled_schema_read(&in, &arena, &provider), "damaged");
}

TEST(what_a_later_version_adds_is_skipped)
{
    AUTO_ARENA struct arena arena = {0};
    const struct schema_provider *provider;
    assert_ok(read_body(BYTES(EXAMPLE "\xf8\x01\x05"
                                      "\xfa\x01\x02zz"
                                      "\xf9\x01zzzzzzzz"
                                      "\xfd\x01zzzz"),
                        &arena, &provider));
    assert_int_equal(provider->event_count, 1);
    assert_ok(read_body(BYTES("\x01\x52\x06\x12\x04\x10\x08\x18\x7f"), &arena, &provider));
    assert_int_equal(provider->templates[0].fields.items[0].out, OUT_DEFAULT);
}

TEST(what_a_decoder_could_not_trust_is_refused)
{
    const struct {
        struct bytes body;
        const char *error;
    } cases[] = {
        {BYTES("\x02"), "format version 2"},
        {BYTES("\x01\x08\x01"), "wire type 0"},
        {BYTES("\x01\x0a\x01\x00"), "holds a NUL"},
        {BYTES("\x01\x12\x01z"), "not 16 bytes"},
        {BYTES("\x01\x5a\x02\x50\x01"), "\"template\" cannot be 1"},
        {BYTES("\x01\x5a\x03\x28\x80\x02"), "cannot be 256"},
        {BYTES("\x01\x52\x04\x12\x02\x10\x1a"), "has an unknown type"},
        {BYTES("\x01\x52\x06\x12\x04\x10\x08\x20\x02"), "bad count"},
        {BYTES("\x01\x52\x0a\x12\x02\x10\x0b\x12\x04\x10\x02\x30\x02"), "bad length"},
        {BYTES("\x01\x52\x0a\x12\x02\x10\x08\x12\x04\x10\x02\x30\x03"), "bad length"},
        {BYTES("\x01\x4a\x00\x52\x06\x12\x04\x10\x02\x40\x01"), "no integer"},
        {BYTES("\x01\x52\x06\x12\x04\x10\x02\x4a\x00"), "no struct"},
    };
    AUTO_ARENA struct arena arena = {0};
    const struct schema_provider *provider;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(read_body(cases[i].body, &arena, &provider), cases[i].error);
}

static pk_error *read_nested(size_t depth, struct arena *arena)
{
    struct schema_field *fields = ARENA_NEW(arena, struct schema_field, depth);
    assert_non_null(fields);
    for (size_t i = 0; i + 1 < depth; i++)
        fields[i] = (struct schema_field){.in = IN_STRUCT, .members = {&fields[i + 1], 1}};
    struct schema_template template = {.fields = {fields, 1}};
    const struct schema_provider *provider =
        &(struct schema_provider){.templates = &template, .template_count = 1};
    AUTO_BUFFER struct buffer out = {0};
    assert_ok(compiled_schema_write(provider, &out));
    struct cursor in = cursor_over(buffer_bytes(&out), "schema", 0);
    return compiled_schema_read(&in, arena, &provider);
}

TEST(nesting_stops_at_the_limit)
{
    AUTO_ARENA struct arena arena = {0};
    assert_ok(read_nested(SCHEMA_MAX_DEPTH, &arena));
    assert_error(read_nested(SCHEMA_MAX_DEPTH + 1, &arena), "levels deep");
}

TEST(damaged_schemas_are_refused_or_sound)
{
    AUTO_ARENA struct arena sample_arena = {0};
    AUTO_BUFFER struct buffer sample = {0}, body = {0};
    struct manifest manifest;
    assert_ok(manifest_load(TESTS_DIR "/schema/sample.man", &sample_arena, &manifest));
    assert_ok(compiled_schema_write(manifest.providers, &sample));
    size_t accepted = 0;
    for (uint64_t round = 0, seed = 1; round < 30000; round++) {
        buffer_clear(&body);
        buffer_append(&body, sample.data + COMPILED_ID_SIZE, sample.size - COMPILED_ID_SIZE);
        mutate_bytes(&body, 1, &seed);
        AUTO_ARENA struct arena arena = {0};
        const struct schema_provider *provider;
        pk_error *error = read_body(buffer_bytes(&body), &arena, &provider);
        if (!error)
            assert_provider_is_sound(provider);
        accepted += !error;
        error_destroy(error);
    }
    assert_in_range(accepted, 1000, 29000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_documented_example_never_changes),
        cmocka_unit_test(what_a_later_version_adds_is_skipped),
        cmocka_unit_test(what_a_decoder_could_not_trust_is_refused),
        cmocka_unit_test(nesting_stops_at_the_limit),
        cmocka_unit_test(damaged_schemas_are_refused_or_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
