/* What `pikes verifier -- COMMAND` says on standard error at the end. */
#pragma once

#include "query/verdict/verdict.h"
#include "sources/verifier/output/verifier.h"

/* `totals` is NULL without --each-failure. */
void verifier_tell_outcome(const struct verdict *verdict, const struct failure_totals *totals);
