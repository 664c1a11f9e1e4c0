/* Shows what is wrong with a manifest, as a compiler would. */
#pragma once

#include "schema/manifest.h"

/* On standard error: "file:line: message", and "file:line: warning: message". */
void manifest_print_problems(const struct manifest *manifest);
