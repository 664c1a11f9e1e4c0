/* What `pikes verifier -- COMMAND` says on standard error at the end. */
#pragma once

#include "analysis/verdict/verdict.h"
#include "export/verifier/verifier.h"

/* `totals` is NULL without --each-failure. */
void verifier_tell_outcome(const struct verdict *verdict, const struct failure_totals *totals);
