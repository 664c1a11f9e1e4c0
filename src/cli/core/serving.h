/* What the commands that show a page share. */
#pragma once

#include "cli/core/command.h"
#include "viewer/server/viewer.h"

/* --port and --no-open. */
extern const struct option_spec serving_options[];

/*
 * Prints the address, opens a browser, loads the traces, and serves until a signal says to stop.
 * `fragment` follows the address: "#tab=live", or "". `readers` is as for viewer_load, or NULL.
 */
pk_error *serving_run(const struct arguments *arguments, struct viewer *viewer,
                      const char *fragment, struct reader *readers[2]);
