/* Cuts SQL or JSON into strings, comments, words and single signs. */
#pragma once

#include "base/bytes.h"

/* Of the token at the start of a text that is not empty. A word includes its dots. */
size_t token_size(struct bytes text, bool is_json);
