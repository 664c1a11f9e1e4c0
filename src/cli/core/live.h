/* --session, for the commands that read traces. */
#pragma once

#include "cli/core/command.h"
#include "trace/reader.h"

/* --session and --user. */
extern const struct option_spec live_input_options[];

/*
 * Opens the reader, and has Ctrl-C end its events. With --duration, *until is brought forward to
 * when that is over. Call live_close before the reader is destroyed.
 */
pk_error *live_open(const struct arguments *arguments, const struct reader_options *options,
                    struct reader **out, int64_t *until);
void live_close(void);
