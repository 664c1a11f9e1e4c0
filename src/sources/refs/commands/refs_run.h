/* What each subcommand of `pikes refs` does. */
#pragma once

#include "cli/core/command.h"

pk_error *refs_run_leakers(const struct arguments *arguments, int *status);
pk_error *refs_run_filter(const struct arguments *arguments, int *status);
pk_error *refs_run_tree(const struct arguments *arguments, int *status);
pk_error *refs_run_comptrs(const struct arguments *arguments, int *status);
pk_error *refs_run_bloat(const struct arguments *arguments, int *status);
pk_error *refs_run_blame(const struct arguments *arguments, int *status);
