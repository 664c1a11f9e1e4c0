/* Whether the compiler may have copied an executable's own allocator into its callers. */
#pragma once

#include "agent/allocator/functions.h"
#include "agent/patch/symbols.h"

/* No hook would see such a copy. The functions must not have been patched yet. */
bool pk_may_be_inlined(const struct pk_function functions[PK_STANDARD_FUNCTIONS])
    __attribute__((visibility("hidden")));
