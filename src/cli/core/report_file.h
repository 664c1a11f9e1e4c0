/* Where a command's result goes: standard output, or the file that --report names. */
#pragma once

#include "base/buffer.h"
#include "cli/core/command.h"

extern const struct option_spec report_file_options[];

struct report_file {
    int fd;
    const char *name;
    bool is_named; /* by --report */
};

/* Whether the command reads the file at `path`, under any name. */
bool output_is_input(const char *path, const struct arguments *arguments);

/* Call it before anything long, so that a bad path fails at once. It leaves the content alone. */
pk_error *report_file_init(struct report_file *file, const struct arguments *arguments);
/* The same for a path that another option gives. */
pk_error *report_file_open(struct report_file *file, const char *option, const char *path,
                           const struct arguments *arguments);
/* Empties the file for the result. From here on a closed pipe is an error and not a signal. */
pk_error *report_file_begin(struct report_file *file);
/* Fails if the buffer has. */
pk_error *report_file_write(struct report_file *file, const struct buffer *content);
void report_file_deinit(struct report_file *file);
