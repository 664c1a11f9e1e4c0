/*
 * name_addresses KIND PATH BUILD_ID STAMP [SYMBOL_PATH...] names the hex addresses on its input, as
 * JSON lines. KIND is a module_kind; for a JIT, STAMP is the process id. BUILD_ID may be empty.
 */
#include "base/escape.h"
#include "base/text.h"
#include "symbols/symbolizer.h"

#include <stdio.h>
#include <stdlib.h>

static void warn(void *context, const char *message)
{
    (void)context;
    fprintf(stderr, "%s\n", message);
}

static void print(const struct code_names *names)
{
    AUTO_BUFFER struct buffer out = {0};
    buffer_append_string(&out, "[");
    escape_json_string(&out, names->section);
    for (size_t i = 0; i < names->count; i++) {
        buffer_append_string(&out, ",[");
        escape_json_string(&out, names->places[i].function);
        buffer_append_string(&out, ",");
        escape_json_string(&out, names->places[i].file);
        buffer_printf(&out, ",%u]", names->places[i].line);
    }
    printf("%s]\n", buffer_string(&out));
    fflush(stdout);
}

static pk_error *run(int count, char **words)
{
    AUTO_BUFFER struct buffer id = {0};
    for (const char *at = words[3]; at[0] && at[1]; at += 2)
        buffer_append_byte(&id, (uint8_t)(hex_digit_value(at[0]) * 16 + hex_digit_value(at[1])));
    struct code_module module = {.kind = (enum module_kind)strtol(words[1], NULL, 10),
                                 .path = words[2],
                                 .build_id = buffer_bytes(&id),
                                 .stamp = strtoull(words[4], NULL, 10)};
    module.pid = module.kind == MODULE_JIT ? (uint32_t)module.stamp : 0;
    module.stamp = module.pid ? 0 : module.stamp;
    struct symbolizer_options options = {
        (const char *const *)words + 5, (size_t)count - 5, {warn}, .is_recording = true};
    AUTO_SYMBOLIZER struct symbolizer *symbolizer = NULL;
    TRY(symbolizer_create(&options, &symbolizer));
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        struct code_names names;
        TRY(symbolizer_name(symbolizer, &module, strtoull(line, NULL, 16), &names));
        print(&names);
    }
    return NULL;
}

int main(int count, char **words)
{
    pk_error *error = count < 5 ? error_usage("too few arguments") : run(count, words);
    if (error)
        warn(NULL, error->message);
    error_destroy(error);
    return error != NULL;
}
