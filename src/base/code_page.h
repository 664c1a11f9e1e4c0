/* Text that Windows saved with no sign of its code page. */
#pragma once

#include "base/buffer.h"

/* Appends it as valid UTF-8. If it is not that already, it is taken for Windows-1252. */
void append_narrow_text(struct buffer *out, struct bytes text);
/* The same for a file, but one with a byte order mark of UTF-16 or UTF-32 is appended as it is. */
void append_narrow_file(struct buffer *out, struct bytes file);
