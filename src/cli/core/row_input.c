/* Opens the traces without the --where options, which go in the selection. */
#include "cli/core/row_input.h"

#include <unistd.h>

pk_error *row_input_arguments(const struct arguments *given, struct arguments *out)
{
    for (size_t i = 0; i < given->options.count; i++) {
        if (strcmp(given->options.items[i].spec->name, "where") != 0)
            TRY_ALLOC(ARRAY_PUSH(&out->options, given->options.items[i]));
    }
    for (size_t i = 0; i < given->operands.count; i++)
        TRY_ALLOC(ARRAY_PUSH(&out->operands, given->operands.items[i]));
    out->program = given->program;
    out->joins = given->joins;
    return NULL;
}

pk_error *input_copy_reading_options(const struct arguments *given, struct arguments *out)
{
    static const char *const names[] = {"from",   "to",      "manifest",
                                        "strict", "symbols", "no-arguments"};
    for (size_t i = 0; i < given->options.count; i++) {
        for (size_t k = 0; k < COUNT_OF(names); k++) {
            if (strcmp(given->options.items[i].spec->name, names[k]) == 0)
                TRY_ALLOC(ARRAY_PUSH(&out->options, given->options.items[i]));
        }
    }
    return NULL;
}

pk_error *row_input_init(struct row_input *input, const struct arguments *arguments)
{
    size_t position = 0;
    for (const char *text; (text = arguments_next(arguments, "where", &position));)
        TRY_ALLOC(ARRAY_PUSH(&input->filters, text));
    TRY(row_input_arguments(arguments, &input->arguments));
    TRY(input_create(&input->arguments, &input->input));
    input->selection.filters = input->filters.items;
    input->selection.filter_count = input->filters.count;
    input_range(input->input, false, &input->selection.range.from, &input->selection.range.to);
    return NULL;
}

void row_input_deinit(struct row_input *input)
{
    input_destroy(&input->input);
    arguments_deinit(&input->arguments);
    ARRAY_DEINIT(&input->filters);
}

pk_error *load_presets(const struct arguments *arguments, struct presets *presets)
{
    TRY(presets_add_built_in(presets));
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    const char *path =
        config && *config
            ? arena_printf(&presets->arena, "%s/pikes/presets.ini", config)
            : arena_printf(&presets->arena, "%s/.config/pikes/presets.ini", home ? home : "");
    TRY_ALLOC(path);
    if (access(path, F_OK) == 0)
        TRY(presets_add_file(presets, path));
    for (size_t position = 0; (path = arguments_next(arguments, "presets", &position));)
        TRY(presets_add_file(presets, path));
    return NULL;
}
