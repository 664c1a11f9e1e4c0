/* Puts in the trace what a verdict needs beside events: what was not checked, and how programs
 * ended. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct recorder;

/*
 * Call them on the recorder's thread, at the latest in a probe's `finish`. They print nothing:
 * every report names what they note. They fail only if memory runs out.
 */

/* `source` is "heap", "verifier", "refs", "cpu" or "waits". */
pk_error *recorder_note_source(struct recorder *recorder, const char *source);

/*
 * A process was not wholly checked by `source`, or by any source if that is "". It gives status 4.
 * `program` is a path or a name, and `pid` may be 0. Reports say "PROGRAM: REASON", so the reason
 * is a clause such as "it is linked statically". Keep the pid out of it: processes with the same
 * program and reason make one entry.
 */
pk_error *recorder_note_unobserved(struct recorder *recorder, const char *source, uint32_t pid,
                                   const char *program, const char *format, ...) PRINTF(5, 6);

/* The command itself has ended: by `signal` if that is not 0, or else with `status`. */
pk_error *recorder_note_ending(struct recorder *recorder, uint32_t pid, const char *program,
                               int status, int signal);
/* In place of that: --duration is over, and the command is being ended, which is no failure. */
pk_error *recorder_note_time_up(struct recorder *recorder, uint32_t pid, const char *program);
