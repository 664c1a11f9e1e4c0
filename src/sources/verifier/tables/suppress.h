/* Keeps known findings out of a report. The files have lines of "KIND:PATTERN". */
#pragma once

#include "sources/heap/tables/suppressions.h"
#include "sources/verifier/tables/run.h"

/* Makes a zeroed list take the verifier's kinds, and "*" for any. "leak" means both of its leaks.
 */
void verifier_suppressions_init(struct leak_suppressions *suppressions);
/* Removes each finding that has a matching frame in one of its stacks. */
void verifier_run_suppress(struct verifier_run *run, const struct leak_suppressions *suppressions);
