/* What `pikes verifier -- COMMAND` says on standard error at the end. */
#pragma once

#include "query/verdict/verdict.h"

void verifier_tell_outcome(const struct verdict *verdict);
