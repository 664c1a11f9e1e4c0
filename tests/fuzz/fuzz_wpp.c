/*
 * The input is a PDB, or a .tmf file with a NUL and then a payload after it. Each of its formats
 * becomes a schema, which must survive being stored, and is shown with that payload in every way.
 */
#include "output/tracefmt.h"
#include "schema/compiled.h"
#include "schema/wpp/message_schema.h"
#include "symbols/windows/pdb.h"
#include "target.h"
#include "trace/wpp/annotations.h"

#include "base/text.h"

enum {
    MOST_FORMATS = 12
};

static void check_storing(const struct schema_provider *provider, struct arena *arena)
{
    AUTO_BUFFER struct buffer stored = {0};
    pk_error *error = compiled_schema_write(provider, &stored);
    struct cursor in = cursor_over(buffer_bytes(&stored), "stored", 0);
    const struct schema_provider *again;
    REQUIRE(error || (!compiled_schema_read(&in, arena, &again) &&
                      !strcmp(again->events->message, provider->events->message)));
    error_destroy(error);
}

static void show(const struct wpp_format *format, struct bytes arguments, size_t choice)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer payload = {0};
    AUTO_BUFFER struct buffer line = {0};
    const struct wpp_schema *schema;
    struct event_type type = {.provider_name = format->module,
                              .pointer_size = choice & 4 ? 4 : 8,
                              .wchar_size = 2,
                              .form = EVENT_FORM_WPP};
    REQUIRE(!wpp_schema_create(format, type.pointer_size, choice & 8, &arena, &schema));
    check_storing(&schema->provider, &arena);
    type.provider = &schema->provider;
    type.schema = type.provider->events;
    wpp_schema_payload(schema, &(struct wpp_header){.sequence = 7}, arguments, &payload);
    struct event event = {
        .type = &type, .process_name = "", .thread_name = "", .payload = buffer_bytes(&payload)};

    struct wpp_source source;
    REQUIRE(wpp_event_source(&event, &source) && !strcmp(source.function, format->function) &&
            source.line == format->line && (!(choice & 8) || source.sequence == 7));
    CLEANUP(printer_destroy) struct printer *printer = fuzz_printer(choice);
    REQUIRE(!printer_write(printer, &event) && !printer_finish(printer));
    CLEANUP(tracefmt_destroy) struct tracefmt *tracefmt = NULL;
    struct tracefmt_options options = {format->text, .is_csv = choice % 7 == 0, .is_utc = true};
    REQUIRE(!tracefmt_create(&options, &tracefmt) && !tracefmt_append(tracefmt, &event, &line));
    REQUIRE(options.is_csv || !line.size || !memchr(line.data, '\n', line.size - 1));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct wpp_formats formats = {0};
    struct bytes input = bytes_of(data, size), arguments = input;
    if (bytes_start_with(input, "Microsoft C")) {
        struct pdb pdb;
        error_destroy(pdb_init(&pdb, input, "input", 0) ?: wpp_formats_add_pdb(&formats, &pdb));
        pdb_deinit(&pdb);
        arguments.size = MIN(size, (size_t)64);
    } else if (size) {
        input.size = strnlen((const char *)data, size);
        arguments =
            input.size < size ? bytes_of(data + input.size + 1, size - input.size - 1) : input;
        error_destroy(wpp_formats_read(&formats, "input", input));
    }
    for (size_t i = 0; i < MIN(formats.all.count, (size_t)MOST_FORMATS); i++)
        show(formats.all.items[i], arguments, size + i);
    wpp_formats_deinit(&formats);
    return 0;
}
