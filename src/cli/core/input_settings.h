/* What the options of a command that reads traces say. */
#pragma once

#include "cli/core/command.h"
#include "cli/core/symbols.h"
#include "query/filter.h"
#include "schema/installed.h"

/* One end of the range. */
struct bound {
    int64_t value;
    bool is_offset;
};

/* Start it zeroed. */
struct input_settings {
    ARRAY(struct filter *) filters;
    struct manifest_set manifests;
    struct bound from;
    struct bound to;
    struct symbolizer_options symbols;
    struct arena arena;
    bool strict;
};

/* Call input_settings_deinit regardless. */
pk_error *input_settings_init(struct input_settings *settings, const struct arguments *arguments);
void input_settings_deinit(struct input_settings *settings);
/* Turns offsets into times, once the start of the traces is known. */
void input_settings_resolve(struct input_settings *settings, int64_t start);
