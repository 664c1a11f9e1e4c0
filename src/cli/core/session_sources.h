/* Gives a named session its sources. Their options go to its recorder as a command line. */
#pragma once

#include "base/arena.h"
#include "cli/core/command.h"

/* For `session start`. *out is NULL if neither a source nor --stop-when was asked for. */
pk_error *session_source_words(const struct arguments *arguments, struct arena *arena,
                               char *const **out);

/* The whole life of `pikes --recorder NAME`, with those words. */
int session_recorder_main(char **words);
