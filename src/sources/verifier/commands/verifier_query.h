/* The operands of `pikes verifier [FILE] FLAGS ARGUMENTS`. */
#pragma once

#include "cli/core/command.h"
#include "sources/verifier/tables/run.h"

extern const struct option_spec verifier_query_options[];
extern const char verifier_query_help[];

struct verifier_operands {
    ARRAY(const char *) files;
    struct verifier_query query;
    bool has_flags;
    bool wants_help;
    bool sets_hang;
    struct pk_hang_settings hang;
};

/* Start it zeroed, and call verifier_operands_deinit regardless. */
pk_error *verifier_operands_read(struct verifier_operands *out, const struct arguments *arguments);
void verifier_operands_deinit(struct verifier_operands *operands);
