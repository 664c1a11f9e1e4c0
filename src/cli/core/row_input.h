/* The traces of a command that takes tables' rows: --where is then for the rows, not the events. */
#pragma once

#include "cli/core/input.h"
#include "query/table/presets.h"
#include "query/table/scan.h"

/* Start it zeroed. */
struct row_input {
    struct input *input;
    struct row_selection selection;
    struct arguments arguments;
    ARRAY(const char *) filters;
};

/* Copies all but --where: a table may need the events that it would drop. */
pk_error *row_input_arguments(const struct arguments *given, struct arguments *out);

/* Copies only the options that say how saved traces are read, as for the base of --diff. */
pk_error *input_copy_reading_options(const struct arguments *given, struct arguments *out);

/* Call row_input_deinit regardless. */
pk_error *row_input_init(struct row_input *input, const struct arguments *arguments);
void row_input_deinit(struct row_input *input);

/* Reads the built-in presets, the user's own, and those of --presets. */
pk_error *load_presets(const struct arguments *arguments, struct presets *presets);
