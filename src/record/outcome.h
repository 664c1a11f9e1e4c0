/* Puts in the trace what a source could not check, which a verdict needs beside the events. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct recorder;

/*
 * A process was not wholly checked by `source`, or by any source if that is "". It gives status 4.
 * `program` is a path or a name, and `pid` may be 0. Reports say "PROGRAM: REASON", so the reason
 * is a clause such as "it is linked statically". Keep the pid out of it: processes with the same
 * program and reason make one entry. Call it on the recorder's thread, at the latest in a probe's
 * `finish`. It prints nothing, and fails only if memory runs out.
 */
pk_error *recorder_note_unobserved(struct recorder *recorder, const char *source, uint32_t pid,
                                   const char *program, const char *format, ...) PRINTF(5, 6);
