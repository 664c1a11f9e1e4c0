/* The input is read as each kind of value that an option takes, and as each kind of list. */
#include "target.h"

#include "base/glob.h"
#include "base/guid.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "record/rule.h"
#include "sources/refs/tables/choice.h"
#include "sources/refs/tables/names.h"
#include "symbols/windows/symbol_path.h"
#include "symbols/windows/undecorate.h"

static void read_values(const char *text)
{
    uint64_t number;
    int64_t time, same_time;
    struct pikes_guid guid, same_guid;
    parse_unsigned(text, &number);
    parse_size(text, &number);
    REQUIRE(!parse_duration(text, &time) || time >= 0);
    if (timestamp_parse(text, &time))
        REQUIRE(
            timestamp_parse(timestamp_format(time, (char[TIMESTAMP_TEXT_SIZE]){0}), &same_time) &&
            time == same_time);
    if (guid_parse(text, &guid))
        REQUIRE(guid_parse(guid_format(&guid, (char[GUID_TEXT_SIZE]){0}), &same_guid) &&
                guid_equal(&guid, &same_guid));
    error_destroy(rule_parse(text, &(struct pk_rule){0}));
    error_destroy(object_choice_parse(text, &(struct object_choice){0}));
    CLEANUP(symbol_path_deinit) struct symbol_path path = {0};
    error_destroy(symbol_path_add(&path, text));
    AUTO_BUFFER struct buffer name = {0};
    REQUIRE(!undecorate(text, strlen(text) % 2, &name));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_append(&text, data, size);
    read_values(buffer_string(&text));
    glob_matches(bytes_of(data, size / 2), bytes_of(data + size / 2, size - size / 2));

    CLEANUP(function_list_deinit) struct function_list functions = {0};
    error_destroy(function_list_load(&functions, fuzz_file(bytes_of(data, size))));
    return 0;
}
