/* Each message is an annotation whose strings are "TMF:" and then the lines of a .tmf file. */
#include "trace/wpp/annotations.h"

#include "base/text_file.h"
#include "symbols/windows/pdb_annotations.h"

struct reading {
    struct wpp_parser parser;
    struct buffer line;
    struct wpp_enum *open_enum;
    pk_error *fault;
};

static pk_error *read_lines(struct reading *reading, struct annotation *annotation)
{
    for (size_t i = 1; i < annotation->count; i++) {
        const char *text;
        TRY(cursor_string(&annotation->strings, &text));
        buffer_clear(&reading->line);
        buffer_append(&reading->line, text, strlen(text) + 1);
        TRY(buffer_check(&reading->line));
        pk_error *error = wpp_parser_line(&reading->parser, text_trim((char *)reading->line.data));
        TRY(error_prefix(error, "%s: an annotation", annotation->strings.name));
    }
    return NULL;
}

static pk_error *read_annotation(void *context, struct annotation annotation)
{
    struct reading *reading = context;
    const char *kind = "";
    if (annotation.count)
        TRY(cursor_string(&annotation.strings, &kind));
    if (strcmp(kind, "TMF:") != 0)
        return NULL;
    reading->parser.function = annotation.function;
    pk_error *error = read_lines(reading, &annotation);
    error = error_first(error, error_prefix(wpp_parser_end(&reading->parser), "%s: an annotation",
                                            annotation.strings.name));
    if (error && error->kind == ERROR_KIND_NO_MEMORY)
        return error;
    reading->fault = error_first(reading->fault, error);
    return NULL;
}

static bool wants_enum(void *context, const char *name)
{
    struct reading *reading = context;
    reading->open_enum = map_get(&reading->parser.enums, bytes_of_string(name));
    return reading->open_enum && !reading->open_enum->entries.count;
}

static pk_error *add_enumerator(void *context, const char *name, uint64_t value)
{
    struct reading *reading = context;
    struct schema_name entry = {.message = arena_strdup(&reading->parser.formats->arena, name),
                                .value = (uint32_t)value};
    TRY_ALLOC(entry.message && ARRAY_PUSH(&reading->open_enum->entries, entry));
    return NULL;
}

pk_error *wpp_formats_add_pdb(struct wpp_formats *formats, struct pdb *pdb)
{
    struct reading reading = {{formats}};
    pk_error *error = pdb_annotations(pdb, read_annotation, &reading);
    if (reading.parser.enums.count) {
        struct enum_visitor visitor = {wants_enum, add_enumerator, &reading};
        error = error_first(error, pdb_types_enums(&pdb->types, &pdb->msf, &visitor));
    }
    wpp_parser_deinit(&reading.parser);
    buffer_deinit(&reading.line);
    return error_first(error, reading.fault);
}
