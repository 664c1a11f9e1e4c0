/* Command lines as traces have them: quoted as for a shell, and ending in " …" if they are cut. */
#pragma once

#include "trace/pikes/encoder.h"

struct recorder;

/* `words` each end in a NUL, but for the last if they were cut short. *out is for free(). */
pk_error *command_from_words(const char *words, size_t size, char **out);
/* Leaves *out NULL if the process has none, as in the middle of an exec. `text` is for scratch. */
pk_error *command_of_process(struct buffer *text, uint32_t pid, char **out);
/* Repeats a running process's command, for readers that take only the events of that time. */
pk_error *recorder_repeat_command(struct recorder *recorder, const struct origin *origin,
                                  int64_t time);
