/* The --where language, on one event built by hand. */
#include "base/buffer.h"
#include "base/glob.h"
#include "query/filter.h"
#include "support/check.h"
#include "support/sample.h"

#include <fnmatch.h>

static const struct schema_name entries[] = {{.message = "GET", .value = 1},
                                             {.message = "404", .value = 2}};
static const struct schema_map map = {.entries = {entries, 2}};
static const struct schema_field members[] = {{"x", IN_INT8}, {"kind", IN_UINT8, .map = &map}};
static const struct schema_field fields[] = {
    {"big", IN_UINT64},
    {"small", IN_INT16},
    {"status", IN_INT32, OUT_HRESULT},
    {"ratio", IN_FLOAT},
    {"path", IN_STRING},
    {"verb", IN_UINT8, .map = &map},
    {"odd name", IN_WIDE_STRING},
    {"at", IN_POINTER},
    {"from", IN_UINT32, OUT_IPV4},
    {"when", IN_FILETIME},
    {"points", IN_STRUCT, .count = {EXTENT_FIXED, 2}, .members = {members, 2}},
    {"data", IN_BINARY, .length = {EXTENT_FIXED, 2}},
    {"cut", IN_UINT32},
};

static const struct event *make_event(struct sample *sample)
{
    return sample_init(
        sample, (struct schema_fields){fields, COUNT_OF(fields)}, "%6 %5",
        BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x05\0\x07\x80\xcd\xcc\xcc\x3d"
              "/api/é\0\1h\0i\0\0\0\0\x10\0\0\0\0\0\0\x0a\0\0\1"
              "\0\x80\x3e\xd5\xde\xb1\x9d\1\5\1\xfb\2\xab\xcd\7"));
}

static void check_all(const char *const *texts, size_t count, bool expected)
{
    struct sample sample;
    for (size_t i = 0; i < count; i++) {
        struct filter *filter;
        bool passes;
        assert_ok(filter_create(texts[i], &filter));
        assert_ok(filter_test(filter, make_event(&sample), &passes));
        if (passes != expected)
            fail_msg("%s", texts[i]);
        filter_destroy(filter);
    }
}

TEST(these_are_true)
{
    static const char *const texts[] = {
        "pid == 100 && tid > 100 && cpu <= 2 && id == 7 && 100 == pid",
        "provider == 'Shop' && event ~ \"Req*\" && process == 'shop' && thread !~ 'm*'",
        "provider_guid == '{ABCDEF01-0000-0000-0000-000000000000}'",
        "keywords & 0x10 != 0 && keywords == '0x8000000000000010' && keywords ~ '0x8*10'",
        "level == 'warning' && level > 'Error' && level < 'info' && opcode == 'Start'",
        "time > '2026-01-02T03:04:05Z' && time == '2026-01-02T04:04:05.000000006+01:00'",
        "time ~ '2026-*' && pid ~ '1?0'",
        "fields.big == 18446744073709551615 && fields.big > fields.small && fields.big != -1",
        "fields.big + 1 > fields.big && fields.big < 1.8446744073709552e19",
        "fields.small == -1 && fields.small < 0 && fields.small != 0xffff",
        "fields.status == 0x80070005 && fields.status < 0 && fields.status == 'E_ACCESSDENIED'",
        "fields.ratio == 0.1 && fields.ratio < .2",
        "fields.path ~ '/api/?' && fields.path > '/a' && fields.path != 5",
        "fields.verb == 1 && fields.verb == 'GET' && labels.verb ~ 'G*' && fields.verb == '1'",
        "fields['odd name'] == 'hi' && message == 'GET /api/\\xc3\\xa9'",
        "fields.at == 4096 && fields.at == '0x1000' && fields.from ~ '10.*'",
        "fields.from == '10.0.0.1' && fields.when == '1970-01-01' && fields.when < time",
        "fields.points[1].x == -5 && fields.points[1].kind == '404' && labels.points[0].kind",
        "fields.data == '0xABCD' && payload == '07'",
        "fields.cut == null && fields.none == null && fields.path != null && !fields.none",
        "activity_id == null && !(fields.none == 1)",
        "1 + 2 * 3 == 7 && -7 / 2 == -3 && -7 % 2 == -1",
        "1 << 4 == 16 && ~0 == -1 && 7 / 2.0 == 3.5",
        "false || fields.none || fields.small",
    };
    check_all(texts, COUNT_OF(texts), true);
}

TEST(these_are_false)
{
    static const char *const texts[] = {
        "fields.none == 1",       "fields.none != 1",  "fields.none !~ 'x'",
        "fields.cut != 1",        "fields.cut + 1",    "fields.points[2].x != 0",
        "fields.points.x",        "fields.path[0]",    "labels.small",
        "fields.path ~ '/API/*'", "fields.path < 5",   "pid / 0 == pid / 0",
        "fields.verb == 'POST'",  "1 << 65",           "opcode == 'Stop'",
        "fields.path == '/api/'", "pid == 4294967396", "fields.none && true",
    };
    check_all(texts, COUNT_OF(texts), false);
}

TEST(mistakes_are_explained)
{
    static const char *const cases[][2] = {
        {"", "character 1: expected a column, a number or a string, but the expression ends"},
        {"pid = 3", "character 5: expected an operator before \"= 3\" (did you mean \"==\"?)"},
        {"pid and tid", "did you mean \"&&\""},
        {"'é' == levle", "character 8: unknown column \"levle\" (did you mean \"level\"?)"},
        {"status == 1", "write fields.status"},
        {"field.a", "did you mean \"fields\""},
        {"event == 'a", "character 10: this string has no closing quote"},
        {"(pid", "\")\""},
        {"1 < pid < 5", "two comparisons in a row"},
        {"time > 'noon'", "time is a time such as"},
        {"pid == 'x'", "pid is a number"},
        {"keywords & 'x'", "\"x\" is not a number"},
        {"event ~ 5", "a pattern needs quotes"},
        {"pid == 18446744073709551616", "does not fit in 64 bits"},
        {"fields.ip == 10.0.0.1", "text needs quotes"},
        {"event == 'A' || 'B'", "name event again"},
        {"pid == 1 || 2", "a number alone is no condition"},
        {"'event' == 'A'", "a column's name takes no quotes"},
        {"!event == 'A'", "\"A\" is not a number"},
        {"process != 5", "process is text"},
        {"time > 5s", "--from and --to"},
        {"level <= 'warn'", "did you mean \"Warning\""},
        {"level != 'Eror'", "did you mean \"Error\""},
        {"pid < null", "null takes only"},
        {"fields[0]", "expected a name in quotes"},
    };
    struct filter *filter;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(filter_create(cases[i][0], &filter), cases[i][1]);
}

static const char *repeat(struct buffer *text, const char *piece, int count)
{
    buffer_clear(text);
    while (count--)
        buffer_append_string(text, piece);
    buffer_append_string(text, "pid");
    return buffer_string(text);
}

TEST(long_lists_work_and_deep_nesting_is_refused)
{
    AUTO_BUFFER struct buffer text = {0};
    struct filter *filter;
    check_all(&(const char *){repeat(&text, "tid == 5 || ", 4000)}, 1, true);
    assert_error(filter_create(repeat(&text, "(", 100000), &filter), "nested more than 100 deep");
    assert_error(filter_create(repeat(&text, "!", 100000), &filter), "nested more than 100 deep");
    assert_error(filter_create(repeat(&text, "pid+", 100000), &filter), "operators in a row");
}

static void collect(void *context, const char *message)
{
    buffer_printf(context, "%s;", message);
}

TEST(a_field_that_no_event_has_is_reported_once)
{
    struct sample sample;
    struct filter *filter;
    bool passes;
    AUTO_BUFFER struct buffer warnings = {0};
    assert_ok(filter_create("false && fields.big && fields.paht && fields.paht", &filter));
    assert_ok(filter_test(filter, make_event(&sample), &passes));
    filter_warn_of_unknown_fields(filter, &(struct warning_sink){collect, &warnings});
    assert_string_equal(buffer_string(&warnings),
                        "no event has fields.paht (did you mean \"path\"?);");
    filter_destroy(filter);
}

TEST(random_text_is_refused_or_evaluated)
{
    static const char *const operands[] = {"fields.big",
                                           "fields.path",
                                           "fields.points",
                                           "labels.verb",
                                           "fields.ratio",
                                           "fields.when",
                                           "message",
                                           "level",
                                           "time",
                                           "null",
                                           "'1'",
                                           "''",
                                           "-1",
                                           "64",
                                           "1e308",
                                           "(pid",
                                           "id)",
                                           "!payload",
                                           "fields.data",
                                           "activity_id",
                                           "'GET'",
                                           "fields.verb",
                                           "fields.points[1]"};
    static const char *const operators[] = {"==", "!=", "<",  "~", "!~", "&&", "||", "*",
                                            "/",  "%",  "<<", "&", "-",  ">>", "[",  "'"};
    uint64_t seed = 4;
    int accepted = 0;
    for (int round = 0; round < 30000; round++) {
        AUTO_BUFFER struct buffer text = {0};
        for (uint64_t left = random_below(&seed, 5) + 1; left--;)
            buffer_printf(&text, "%s %s ", operands[random_below(&seed, COUNT_OF(operands))],
                          left ? operators[random_below(&seed, COUNT_OF(operators))] : "");
        struct sample sample;
        struct filter *filter = NULL;
        pk_error *error = filter_create(buffer_string(&text), &filter);
        if (error)
            assert_int_equal(error->kind, ERROR_KIND_USAGE);
        else
            assert_ok(filter_test(filter, make_event(&sample), &(bool){false}));
        accepted += !error;
        error_destroy(error);
        filter_destroy(filter);
    }
    assert_true(accepted > 5000);
}

TEST(globs_agree_with_the_c_library)
{
    static const char *const items[] = {"a", "b", "*", "?", "[ab]", "[!a]", "[a-c]", "[]a]", "\\"};
    uint64_t seed = 5;
    for (int round = 0; round < 50000; round++) {
        AUTO_BUFFER struct buffer pattern = {0}, text = {0};
        for (uint64_t left = random_below(&seed, 6); left--;)
            buffer_append_string(&pattern, items[random_below(&seed, COUNT_OF(items))]);
        for (uint64_t left = random_below(&seed, 6); left--;)
            buffer_append_byte(&text, "abc]\\"[random_below(&seed, 5)]);
        bool expected = fnmatch(buffer_string(&pattern), buffer_string(&text), FNM_NOESCAPE) == 0;
        assert_int_equal(glob_matches(buffer_bytes(&pattern), buffer_bytes(&text)), expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(these_are_true),
        cmocka_unit_test(these_are_false),
        cmocka_unit_test(mistakes_are_explained),
        cmocka_unit_test(long_lists_work_and_deep_nesting_is_refused),
        cmocka_unit_test(a_field_that_no_event_has_is_reported_once),
        cmocka_unit_test(random_text_is_refused_or_evaluated),
        cmocka_unit_test(globs_agree_with_the_c_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
