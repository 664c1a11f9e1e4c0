/* The records of `pikes refs`: from text logs, from traces, or from a command that it records. */
#pragma once

#include "cli/core/judging.h"
#include "trace/late_names.h"
#include "trace/refs/log.h"

/* It owns the records' stacks. A zeroed one is ready to use. */
struct refs_input {
    bool is_query; /* set it for a command that finds no defects itself */
    struct judging judging;
    struct input *traces;
    struct log_stacks stacks;
    struct late_names names;
    ARRAY(struct refs_file) files;
    struct arena arena;
};

void refs_input_deinit(struct refs_input *input);
/* Reads the operands and --comptrs. It is an error if they have no records and no reason for that.
 */
pk_error *refs_input_read(struct refs_input *input, const struct arguments *arguments,
                          struct ref_sink *sink);
