/* Matches text against a pattern with *, ? and [a-z] or [!a-z]. */
#pragma once

#include "base/bytes.h"

/* The whole text, by UTF-8 characters. Letter case counts, and a backslash is a backslash. */
bool glob_matches(struct bytes pattern, struct bytes text);
/* The list ends with NULL. */
bool glob_matches_any(const char *const *patterns, struct bytes text);
