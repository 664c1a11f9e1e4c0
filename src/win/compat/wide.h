/* Between UTF-8 and wchar_t, whatever the locale. */
#pragma once

#include "base/buffer.h"

#include <wchar.h>

/* Stores the characters that fit in `room`, with no terminator, and returns how many there are. */
size_t wide_from_utf8(wchar_t *to, size_t room, struct bytes text);
/* Returns the text's length in the caller's form. It is stored, terminated, only if that fits. */
size_t text_give(void *to, size_t room, const struct buffer *text, bool is_wide);
/* From malloc, or NULL. */
wchar_t *wide_copy_of(const char *text);
