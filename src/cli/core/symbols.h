/* --symbols, and the warning that tells how to get the symbols that are missing. */
#pragma once

#include "cli/core/command.h"
#include "trace/late_names.h"

/* Every command that has recording_options has these too. */
extern const struct option_spec symbol_options[];

/* The list of paths is made in the arena. */
pk_error *symbol_options_read(const struct arguments *arguments, struct arena *arena,
                              struct symbolizer_options *out);

/* At most one line, about the modules that hold a good part of the locations that were read. */
void warn_of_missing_symbols(const struct late_names *names);
